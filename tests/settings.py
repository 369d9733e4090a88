import atexit
import os
import shutil
import tempfile

os.environ.setdefault("OMP_NUM_THREADS", "1")  # The tests run side by side already.
# Never a real installation's home.
os.environ["DERMSTUDY_HOME"] = tempfile.mkdtemp(prefix="dermstudy-test-")
atexit.register(shutil.rmtree, os.environ["DERMSTUDY_HOME"], ignore_errors=True)

from studyapp.config.settings import *  # noqa: E402, F403
from studyapp.config.settings import DATABASES, HOME  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, as in production, so that threads and the live server really share it.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
MEDIA_URL = "/no-media/"
JOBS_SEND = "tests.support.jobs.run_at_once"
