"""Label Studio, from its own environment, by the methods that the other parts use on DermStudy.

It is the stock `label-studio start` with SQLite, on loopback, with all that would call home turned off.
"""

import http.client
import json
import os
import secrets
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page

from benchmarks import harness
from benchmarks.browser import CASES_TIMED, answer_cases, chromium, reader_page
from benchmarks.peers import EXPORTED_ANSWERS, label_studio_measured
from benchmarks.table import Run, Skip
from tests.support.installation import free_port, wait_for

QUIET = {"COLLECT_ANALYTICS": "0", "LATEST_VERSION_CHECK": "0", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
EMAIL = "benchmark@example.org"
QUESTIONS = {
    "diagnosis": dict(zip("12345", harness.CLASSES, strict=True)),
    "confidence": dict(zip("qwert", "12345", strict=True)),
}
ANSWER = [
    {"from_name": name, "to_name": "image", "type": "choices", "value": {"choices": [str(said)]}}
    for name, said in harness.DIAGNOSIS.items()
]
# It draws on canvases, of which Chromium reports nothing. So a new image counts as painted at the start of the
# frame after the next drawing on the page, which is a little early, and favours it.
OBSERVE_CANVAS = """{
const images = new Set(), {drawImage} = CanvasRenderingContext2D.prototype;
let shown = 0;
CanvasRenderingContext2D.prototype.drawImage = function (image, ...where) {
  if (image.naturalWidth) images.add(image.src);
  if (shown < images.size && this.canvas.isConnected) {
    shown += 1;
    requestAnimationFrame(() => painted.push(performance.now()));
  }
  return drawImage.call(this, image, ...where);
};}"""


class LabelStudio:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder, self.port, self.secret = (
            program,
            folder,
            free_port(),
            secrets.token_hex(20),
        )
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self) -> float:
        """The seconds until its first response."""
        command = [
            self.program,
            "start",
            "--no-browser",
            "--internal-host",
            "127.0.0.1",
            "--port",
            str(self.port),
        ]
        if not (self.folder / "label_studio.sqlite3").exists():
            command += ["--username", EMAIL, "--password", self.secret, "--user-token", self.secret]
        settings = QUIET | {"BASE_DATA_DIR": str(self.folder)}
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        environment |= {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
        started = time.perf_counter()
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--enable-legacy-api-token"],
                env=environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        wait_for(self._is_up, 600)
        return time.perf_counter() - started

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def request(self, path: str, body: Any = None) -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        headers = {"Authorization": f"Token {self.secret}", "Content-Type": "application/json"}
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        response = connection.getresponse()
        content = response.read()
        assert response.status < 400, f"{path}: HTTP {response.status}, {content[:300]!r}"
        return content

    def json(self, path: str, body: Any = None) -> Any:
        return json.loads(self.request(path, body))

    def new_project(self, tasks: int = 0, **task: Any) -> int:
        """With the questions of our own study, and so many tasks that nobody opens."""
        form = "".join(
            f'<Choices name="{name}" toName="image" showInline="true">'
            + "".join(f'<Choice value="{value}" hotkey="{key}"/>' for key, value in choices.items())
            + "</Choices>"
            for name, choices in QUESTIONS.items()
        )
        config = f'<View><Image name="image" value="$image"/>{form}</View>'
        project = self.json("/api/projects/", {"title": "Benchmark", "label_config": config})["id"]
        if tasks:
            rows = [{"data": {"image": f"/data/{number}.jpg"}, **task} for number in range(tasks)]
            self.request(f"/api/projects/{project}/import", rows)
        return project

    def sign_in(self, page: Page) -> None:
        # The page asks the server for tips, which it would fetch from the internet.
        devtools = page.context.new_cdp_session(page)
        devtools.send("Network.enable")
        devtools.send("Network.setBlockedURLs", {"urls": ["*heidi-tips*"]})
        page.request.get(f"{self.url}/user/login/")
        token = next(one["value"] for one in page.context.cookies() if one["name"] == "csrftoken")
        form = {"email": EMAIL, "password": self.secret, "csrfmiddlewaretoken": token}
        page.request.post(f"{self.url}/user/login/", form=form, max_redirects=0)

    def _is_up(self) -> bool:
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return bool(self.request("/health/"))
        except ConnectionError:
            return False


def time_sitting(peer: LabelStudio, browser: Browser, images: list[Path], *, slow: bool) -> None:
    page, project = reader_page(browser, slow=slow), peer.new_project()
    page.add_init_script(OBSERVE_CANVAS)
    peer.sign_in(page)
    for image in images:
        file: Any = {"name": image.name, "mimeType": "image/jpeg", "buffer": image.read_bytes()}
        headers = {"Authorization": f"Token {peer.secret}"}
        assert page.request.post(
            f"{peer.url}/api/projects/{project}/import", headers=headers, multipart={"f": file}
        ).ok
    page.goto(f"{peer.url}/projects/{project}/data?labeling=1")
    sitting = answer_cases(page, len(images) - 1, keys="1e", submit="Control+Enter")
    label_studio_measured("paint on a slow network, ms" if slow else "paint, ms", harness.p95(sitting.waits))
    if not slow:
        tasks = sorted(
            peer.json(f"/api/projects/{project}/export?exportType=JSON"), key=lambda task: task["id"]
        )
        stored = [1000 * task["annotations"][0]["lead_time"] for task in tasks]
        label_studio_measured("clock error, ms", sitting.clock_error(stored))
        label_studio_measured("script and style, KB", sitting.code_kilobytes)


def time_api(peer: LabelStudio, count: int) -> None:
    project = peer.new_project(1000)

    def answer() -> None:
        task = peer.json(f"/api/projects/{project}/next/")["id"]
        peer.request(f"/api/tasks/{task}/annotations/", {"result": ANSWER, "lead_time": 5})

    spent = harness.cpu_ms_each(harness.family(peer.process), [answer], count)
    label_studio_measured("CPU per answer, ms", spent)


def time_export(peer: LabelStudio) -> None:
    project = peer.new_project(EXPORTED_ANSWERS, annotations=[{"result": ANSWER, "lead_time": 5}])
    started = time.perf_counter()
    content = peer.request(f"/api/projects/{project}/export?exportType=CSV")
    label_studio_measured("CSV export, s", time.perf_counter() - started)
    assert content.count(b"\n") == EXPORTED_ANSWERS + 1


def measure(run: Run) -> None:
    if not (run.label_studio and run.label_studio.exists()):
        raise Skip("--label-studio names no program, so its figures are the recorded ones.")
    peer = LabelStudio(run.label_studio, run.work)
    images = sorted(harness.write_cases(run.work / "cases", run.pick(*CASES_TIMED) + 1).rglob("*.jpg"))
    try:
        peer.start()
        starts = []
        for _ in range(run.pick(1, 3, 5)):
            peer.stop()
            starts.append(peer.start())
        label_studio_measured("start, s", statistics.median(starts))
        label_studio_measured("idle memory, MiB", sum(harness.memory_mib(harness.family(peer.process))))
        with chromium() as browser:
            for slow in (False, True):
                time_sitting(peer, browser, images, slow=slow)
        time_api(peer, run.pick(5, 50, 300))
        time_export(peer)
    finally:
        peer.stop()
