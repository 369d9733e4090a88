"""Times each feature, on a small input and on ten times the usual one, and ends with one table."""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import peers
from benchmarks.table import Run, as_markdown, perform, read_rows

PARTS = {
    "label-studio": "label_studio",  # First, because other parts are compared with it.
    "start": "start_speed",
    "reading": "reading_speed",
    "load": "load",
    "import": "import_speed",
    "studies": "scale",
    "results": "results_speed",
    "statistics": "statistics_speed",
    "audit": "audit_speed",
    "models": "model_speed",
    "prediction": "prediction",
    "saliency": "saliency",
    "counterfactuals": "counterfactuals",
    "probes": "probes",
}
COMPARED_WITH_LABEL_STUDIO = {"start", "reading", "results", "audit"}


def make_parser() -> argparse.ArgumentParser:
    def part(name: str) -> str:
        if name not in PARTS:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(PARTS)}")
        return name

    def path(text: str) -> Path:
        return Path(text).expanduser().absolute()

    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", type=part, metavar="PART", help=f"default: {', '.join(PARTS)}")
    effort = parser.add_mutually_exclusive_group()
    for name, text in (("quick", "fewer repeats, and some smaller inputs"), ("smoke", "only that it runs")):
        effort.add_argument(f"--{name}", dest="effort", action="store_const", const=name, help=text)
    parser.add_argument("--data", type=path, metavar="DIR", help="real images: see docs/benchmarks.md")
    parser.add_argument("--label-studio", type=path, metavar="PROGRAM", help="default: its recorded figures")
    parser.add_argument("--out", type=path, metavar="FILE.md", help="write the table here too")
    parser.set_defaults(effort="full")
    return parser


def main() -> None:
    options = make_parser().parse_args()
    chosen = set(options.parts or PARTS)
    if options.label_studio and chosen & COMPARED_WITH_LABEL_STUDIO:
        chosen.add("label-studio")
    rows, notes, failed = {}, [], False
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        os.environ[peers.MEASURED_FILE] = str(Path(folder, "label-studio.json"))
        for name in filter(chosen.__contains__, PARTS):
            print(f"{name} (after {(time.monotonic() - started) / 60:.1f} minutes)", flush=True)
            rows_file = Path(folder, f"{name}.jsonl")
            with tempfile.TemporaryDirectory(dir=folder) as work:
                given = {"data": options.data, "label_studio": options.label_studio}
                run = Run(effort=options.effort, work=Path(work), **given)
                process = multiprocessing.get_context("spawn").Process(
                    target=perform, args=(PARTS[name], run, rows_file)
                )
                process.start()
                process.join()
            rows[name] = read_rows(rows_file)
            if process.exitcode:
                failed = True
                notes.append(f"- {name} **failed**, and its rows are incomplete.")
            elif (reason := rows_file.with_suffix(".skipped")).exists():
                notes.append(f"- {name} was left out: {reason.read_text()}")
    database = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
    minutes = (time.monotonic() - started) / 60
    about = f"A {options.effort} run on {os.cpu_count()} cores, with {database}, in {minutes:.0f} minutes."
    report = "\n".join([about, "", as_markdown(rows), "", *notes])
    print(f"\n{report}")
    if options.out:
        options.out.write_text(report)
    sys.exit(failed)


if __name__ == "__main__":
    main()
