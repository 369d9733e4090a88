"""Where an installation's code and state are."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

OUR_PACKAGES = ("studyapp", "annotation", "inference", "analysis")
PACKAGES_FOLDER = Path(__file__).resolve().parents[2]


def home_path() -> Path:
    return Path(os.environ.get("DERMSTUDY_HOME") or "~/.dermstudy").expanduser().resolve()


def home_secret(home: Path) -> str:
    """Create the home on first use, private to its owner, and return its signing key."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / "secret_key"
    with FileLock(home / "secret_key.lock"):
        if not path.exists() or not path.stat().st_size:  # Empty if the disk was full the first time.
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
