"""A real installation in a folder, driven through the `dermstudy` command. The benchmarks use it too."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s")
        time.sleep(0.05)
    return result


def new_database():
    """The URL of an empty database on the server in DATABASE_URL; without one, SQLite's empty setting."""
    if not (server := os.environ.get("DATABASE_URL")):
        return ""
    import psycopg

    name = f"scratch_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server.rpartition('/')[0]}/{name}"


class Installation:
    def __init__(self, home, **environment):
        self.home, self.port, self.processes = Path(home), free_port(), []
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {
            "DERMSTUDY_HOME": str(home),
            "PYTHONPATH": str(ROOT),
            "DJANGO_SETTINGS_MODULE": "studyapp.config.settings",
            "DATABASE_URL": environment["DATABASE_URL"] if "DATABASE_URL" in environment else new_database(),
            "CELERY_BROKER_URL": "",
            "DJANGO_ALLOW_ASYNC_UNSAFE": "",
            **environment,
        }

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes:
            self.kill(process)

    def run(self, *arguments, check=True, cwd=ROOT):
        done = subprocess.run(
            self._command(arguments), env=self.environment, cwd=cwd, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done

    def python(self, code):
        return self.run("shell", "--no-imports", "-c", code).stdout.strip()

    def start(self, *arguments, cwd=ROOT, **options):
        command = self._command(arguments)
        self.processes.append(
            subprocess.Popen(command, env=self.environment, cwd=cwd, start_new_session=True, **options)
        )
        return self.processes[-1]

    def serve(self, **options):
        server = self.start("serve", "--port", self.port, **{"stdout": subprocess.DEVNULL, **options})
        wait_for(self.is_up)
        return server

    def is_up(self):
        try:
            return urllib.request.urlopen(f"{self.url}/health/", timeout=5).status == 200
        except OSError:
            return False

    def kill(self, process):
        """The process and its children, with no chance to tidy up."""
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _command(self, arguments):
        # With -P, as the installed program, it imports nothing from the working folder.
        return [sys.executable, "-P", "-m", "studyapp", *map(str, arguments)]
