"""Launch freezes a study, so a process asks the database for its parts once."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import TypeVar

from studyapp.studies.models import Study

Result = TypeVar("Result")


def kept_once_launched(lookup: Callable[[Study], Result]) -> Callable[[Study], Result]:
    @lru_cache(maxsize=64)
    def kept(study: Study, launched_at: datetime) -> Result:
        return lookup(study)

    return lambda study: kept(study, study.launched_at) if study.launched_at else lookup(study)
