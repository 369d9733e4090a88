"""Tells which layout a folder or zip has."""

from studyapp.cases.layouts.columns import HEADINGS, guess_columns
from studyapp.cases.layouts.from_folders import plan_from_folders
from studyapp.cases.layouts.from_tables import Sheet, add_entries, shared_id
from studyapp.cases.layouts.plan import Plan
from studyapp.cases.layouts.published import PUBLISHED
from studyapp.cases.sources import Source, UnreadableFile, base_name, is_image_name
from studyapp.cases.tables import SUFFIXES, Table, read_table
from studyapp.common.errors import Refusal

PAPERWORK = (*SUFFIXES, ".txt", ".md", "thumbs.db", "desktop.ini")


def plan_import(source: Source, *, truth_heading: str = "") -> Plan:
    if not source.images:
        raise Refusal(f"{source.name} holds no JPEG, PNG, TIFF, HEIC, DICOM, WebP, BMP or GIF images.")
    tables, unreadable = _read_tables(source, [*HEADINGS, truth_heading] if truth_heading else HEADINGS)
    plan, modality = Plan(problems=unreadable), ""
    for published in PUBLISHED:
        if picked := published.pick(tables):
            tables, modality = picked, published.modality
            plan = Plan(class_names={} if truth_heading else published.class_names, credit=published.credit)
            break

    sheets = [Sheet(table, guess_columns(table, source, truth_heading=truth_heading)) for table in tables]
    listing = [sheet for sheet in sheets if sheet.columns.images]
    labelling = [sheet for sheet in sheets if sheet.columns.has_truth]
    if not listing:
        by_folder = plan_from_folders(source.images)
        if unreadable or labelling or (sheets and by_folder.class_names):
            advice = 'has no column that names the image files. Head one "image".'
            raise _refusal(source, unreadable + [_lacks(sheet, advice) for sheet in labelling or sheets])
        by_folder.notes += [f"{table.name} names no images, so it was not used." for table in tables]
        if others := [n for n in source.names if not is_image_name(n) and not n.lower().endswith(PAPERWORK)]:
            by_folder.notes.append(f"Left out {len(others):,} files of other formats, such as {others[0]}.")
        return by_folder

    # Several tables of the same kind, such as train.csv and test.csv, are read one after the other.
    mains = [sheet for sheet in listing if sheet.columns.has_truth and not _is_bare(sheet, listing)]
    mains = mains or [max(listing, key=lambda sheet: (not sheet.columns.has_truth, len(sheet.table.columns)))]
    used = []
    for main in mains:
        sides = [sheet for sheet in sheets if sheet not in mains and shared_id(main, sheet)]
        if not any(sheet.columns.has_truth for sheet in [main, *sides]):
            advice = (
                'has no column of diagnoses. Head it "diagnosis", or say which it is (--diagnosis-column).'
            )
            advice = f'has no column headed "{truth_heading}".' if truth_heading else advice
            raise _refusal(source, [*unreadable, _lacks(main, advice)])
        add_entries(plan, source, main, sides, modality=modality)
        used += [main, *sides]
    plan.notes += [
        f"{sheet.table.name} shares no id with the cases, so it was not used."
        for sheet in sheets
        if sheet not in used
    ]
    if left_out := sorted(set(source.images) - {entry.file for entry in plan.entries}):
        plan.notes.append(f"Left out {len(left_out):,} image files that no row uses, such as {left_out[0]}.")
    return plan


def _is_bare(sheet: Sheet, listing: list[Sheet]) -> bool:
    """A table of truth alone, beside one that describes the same images."""
    others = [other for other in listing if not other.columns.has_truth and shared_id(other, sheet)]
    return bool(sheet.columns.one_hot and others)


def _read_tables(source: Source, expected: list[str] | tuple[str, ...]) -> tuple[list[Table], list[str]]:
    prefixes = tuple(published.file_prefix for published in PUBLISHED)
    names = [name for name in source.names if not is_image_name(name)]
    # HAM10000's own table is downloaded as .tab, or with no ending at all.
    names = [name for name in names if base_name(name).lower().startswith(prefixes)] or [
        name for name in names if name.lower().endswith(SUFFIXES)
    ]
    tables, problems = [], []
    for name in names:
        try:
            tables.append(read_table(source.read(name), name=name, expected=expected))
        except UnreadableFile as error:
            problems.append(f"{name} {error}.")
        except Refusal as refusal:
            problems += refusal.problems or [refusal.summary]
    return tables, problems


def _lacks(sheet: Sheet, advice: str) -> str:
    return f"{sheet.table.name} {advice} Its headings are: {', '.join(sheet.table.columns)}."


def _refusal(source: Source, problems: list[str]) -> Refusal:
    return Refusal(f"Nothing was imported from {source.name}.", problems)
