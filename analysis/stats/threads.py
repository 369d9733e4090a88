"""Keeps linear algebra on one thread. The matrices are small, and on a busy machine the threads of
NumPy's and SciPy's two BLAS libraries wait on each other for ten times as long as the work takes.
"""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import scipy.linalg  # noqa: F401 (the controller finds only libraries that are loaded)
from threadpoolctl import ThreadpoolController

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_controller = ThreadpoolController()


def on_one_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(function)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with _controller.limit(limits=1, user_api="blas"):
            return function(*args, **kwargs)

    return limited
