from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.utils.text import slugify
from tqdm import tqdm

from analysis.downloads import read_file
from analysis.sources import StudySource
from analysis.stats.errors import AnalysisError
from analysis.stats.report.options import Options
from studyapp.common.errors import Refusal
from studyapp.studies.models import Study
from studyapp.studies.names import study_named
from studyapp.studies.services.lifecycle import results_uncover


class Command(BaseCommand):
    help = "Write a study's report, tables, figures, data and R script."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--study", required=True, help="its name or number")
        parser.add_argument(
            "--out",
            type=Path,
            metavar="PATH",
            help="a .zip (the default) or a folder for everything; a .csv or .dta for the reads alone",
        )
        parser.add_argument(
            "--uncover", action="store_true", help="export a study that is not closed; this is logged"
        )
        parser.add_argument("--without-slips", action="store_true", help="leave out answers marked as slips")
        parser.add_argument(
            "--finished-only", action="store_true", help="leave out readers who did not finish"
        )
        parser.add_argument(
            "--with-leavers", action="store_true", help="count readers who withdrew or were replaced"
        )

    def handle(self, *, study: str, out: Path | None, uncover: bool, **given: Any) -> None:
        found = study_named(study)
        if found.is_draft:
            raise Refusal(f'"{found}" has not been launched, so it has no results.')
        if found.results_covered and not uncover:
            raise Refusal(
                f'"{found}" is not closed, so its results are covered. --uncover shows them, and is logged.'
            )
        out = (out or Path(f"{slugify(found.name) or 'study'}-results.zip")).expanduser()
        out.parent.mkdir(parents=True, exist_ok=True)
        results_uncover(found, user=None)
        options = Options(
            **{name: given[name] for name in ("without_slips", "finished_only", "with_leavers")}
        )
        try:
            self.stdout.write(_write(found, options, out))
        except AnalysisError as error:
            raise Refusal(str(error)) from None


def _write(study: Study, options: Options, out: Path) -> str:
    from analysis.material.study import study_reads

    if (ending := out.suffix.lower()) in (".csv", ".dta"):
        every = study_reads(study, options)
        codebook = out.with_name(f"{out.stem}-codebook.csv")
        for path, name in [(out, f"reads{ending}"), (codebook, "codebook.csv")]:
            path.write_bytes(b"".join(read_file(name, study, every)))
        return f"Wrote {len(every):,} reads to {out}, and {codebook}."

    from analysis.archive import archive_files, write_folder, zipped

    with tqdm(total=1.0, bar_format="{percentage:3.0f}% |{bar:24}| {elapsed} {desc}", leave=False) as bar:

        def progress(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(fraction - bar.n)

        files = archive_files(StudySource(study), options, progress)
        if ending == ".zip":
            out.write_bytes(zipped(files))
        else:
            write_folder(files, out)
    return f"Wrote {out}. Start with report.html in it."
