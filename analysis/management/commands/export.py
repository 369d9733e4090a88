from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.utils.text import slugify

from analysis.audits.files import data_file
from analysis.downloads import read_file
from analysis.sources import AuditSource, StudySource
from analysis.stats.errors import AnalysisError
from analysis.stats.report.options import Options
from annotation.models import Audit
from studyapp.common.errors import Refusal
from studyapp.common.terminal import progress_bar
from studyapp.studies.models import Study
from studyapp.studies.names import one_named, study_named
from studyapp.studies.services.lifecycle import results_uncover


class Command(BaseCommand):
    help = "Write a study's or an audit's report, tables, figures and data."

    def add_arguments(self, parser: CommandParser) -> None:
        subject = parser.add_mutually_exclusive_group(required=True)
        subject.add_argument("--study", help="its name or number")
        subject.add_argument("--audit", help="its name or number")
        parser.add_argument(
            "--out",
            type=Path,
            metavar="PATH",
            help="a .zip (the default) or a folder for everything; a .csv or .dta for the data alone",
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

    def handle(self, *, study: str | None, audit: str | None, out: Path | None, **given: Any) -> None:
        source: StudySource | AuditSource
        if audit is not None:
            source = AuditSource(one_named(Audit.objects.all(), audit))
        else:
            source = StudySource(_exportable(study or "", uncover=given["uncover"]))
        out = (out or Path(f"{slugify(source.title) or source.kind}-results.zip")).expanduser()
        out.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, StudySource):
            results_uncover(source.study, user=None)
        options = Options(
            **{name: given[name] for name in ("without_slips", "finished_only", "with_leavers")}
        )
        try:
            self.stdout.write(_write(source, options, out))
        except AnalysisError as error:
            raise Refusal(str(error)) from None


def _exportable(name: str, *, uncover: bool) -> Study:
    study = study_named(name)
    if study.is_draft:
        raise Refusal(f'"{study}" has not been launched, so it has no results.')
    if study.results_covered and not uncover:
        raise Refusal(
            f'"{study}" is not closed, so its results are covered. --uncover shows them, and is logged.'
        )
    return study


def _write(source: StudySource | AuditSource, options: Options, out: Path) -> str:
    from analysis.material.study import study_reads

    if (ending := out.suffix.lower()) in (".csv", ".dta"):
        codebook = out.with_name(f"{out.stem}-codebook.csv")
        if isinstance(source, AuditSource):
            frames, marks = source.frames(options), out.with_name(f"{out.stem}-marks{ending}")
            for path, name in [
                (out, f"labels{ending}"),
                (marks, f"marks{ending}"),
                (codebook, "codebook.csv"),
            ]:
                path.write_bytes(b"".join(data_file(name, frames)))
            return f"Wrote {len(frames.labels):,} labels to {out}, {marks} and {codebook}."
        every = study_reads(source.study, options)
        for path, name in [(out, f"reads{ending}"), (codebook, "codebook.csv")]:
            path.write_bytes(b"".join(read_file(name, source.study, every)))
        return f"Wrote {len(every):,} reads to {out}, and {codebook}."

    from analysis.archive import archive_files, write_folder, zipped

    with progress_bar() as progress:
        files = archive_files(source, options, progress)
        if ending == ".zip":
            out.write_bytes(zipped(files))
        else:
            write_folder(files, out)
    return f"Wrote {out}. Start with report.html in it."
