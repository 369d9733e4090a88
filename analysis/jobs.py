"""Longer analyses and archives, which run in a worker so that readers never wait on them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.http import Http404

from analysis.archive import archive_files, zipped
from analysis.editions import ARCHIVE, COMPLETE, Edition, code_version
from analysis.sources import StudySource, source_for
from analysis.stats.errors import AnalysisError
from analysis.stats.report import SECTIONS
from analysis.stats.report.options import Options
from studyapp.common.errors import Refusal
from studyapp.jobs.registry import Outcome
from studyapp.jobs.runner import JobContext


def analyse(context: JobContext, *, url: str, **subject: Any) -> Outcome:
    with _edition(context, **subject) as edition:
        context.progress(0, "Reading the data")
        keys = edition.outline()["sections"]
        for number, key in enumerate(keys, start=1):
            context.progress(number / (len(keys) + 1), SECTIONS[key][0])
            for chart in edition.section(key).charts:
                edition.figure(chart, "svg")
        edition.store(COMPLETE, b"")
    return Outcome("The results are ready.", url, "Open the results")


def archive(context: JobContext, *, url: str, **subject: Any) -> Outcome:
    with _edition(context, **subject) as edition:
        edition.store(ARCHIVE, zipped(archive_files(edition.source, edition.options, context.progress)))
    return Outcome("The archive is ready.", url, "Download the archive")


@contextmanager
def _edition(
    context: JobContext, *, kind: str, pk: str, options: dict[str, Any], code: str = ""
) -> Iterator[Edition]:
    # The page would never find what other code had made, and would ask for it again without end.
    if code != code_version():
        raise Refusal(
            "DermStudy has been updated since this was asked for. Open the results again. If you then get the "
            "same message, the server and its workers need a restart."
        )
    try:
        source = source_for(context.user, kind, pk)
    except Http404:
        raise Refusal("What was to be analysed is gone, or you no longer have access to it.") from None
    if isinstance(source, StudySource) and source.study.results_covered:
        raise Refusal("This study's results are covered.")
    edition, settled = Edition(source, Options(**options)), source.settled()
    try:
        yield edition
    except AnalysisError as error:
        raise Refusal(str(error)) from None
    finally:
        if source.settled() != settled:  # An amendment meanwhile may have deleted some of these answers.
            shutil.rmtree(edition.folder, ignore_errors=True)
