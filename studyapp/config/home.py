"""The folder that holds an installation's state."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

OUR_PACKAGES = ("studyapp", "annotation", "inference", "analysis")


def home_path(default: str = "~/.dermstudy") -> Path:
    return Path(os.environ.get("DERMSTUDY_HOME") or default).expanduser().resolve()


def home_secret(home: Path) -> str:
    """Create the home on first use, private to its owner, and return its signing key."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / "secret_key"
    with FileLock(home / "secret_key.lock"):
        if not path.exists():
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
