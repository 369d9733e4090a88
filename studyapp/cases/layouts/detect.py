"""Tells which layout a folder or zip has."""

from collections import Counter

from studyapp.cases.layouts import look_alikes
from studyapp.cases.layouts.columns import HEADINGS, ROLES, are_mostly_marks, guess_columns, with_roles
from studyapp.cases.layouts.from_folders import UNLABELLED, UNLABELLED_NOTE, plan_from_folders
from studyapp.cases.layouts.from_tables import add_entries, shared_id
from studyapp.cases.layouts.plan import Choices, Plan, Sheet
from studyapp.cases.layouts.published import PUBLISHED, PUBLISHED_WITHOUT_TRUTH, Published
from studyapp.cases.sources import Source, UnreadableFile, base_name, is_image_name
from studyapp.cases.tables import SUFFIXES, Table, read_table
from studyapp.cases.vocabulary import diagnosis_name
from studyapp.common.errors import Refusal

PAPERWORK = (*SUFFIXES, ".txt", ".md", "thumbs.db", "desktop.ini")
SHARED_ROLES = ("image", "diagnosis", "other", "withheld")  # which several columns may have


def plan_import(source: Source, choices: Choices) -> Plan:
    """Faults go into the plan, so that a page can show them beside the columns."""
    if not source.images:
        return Plan(
            problems=[f"{source.name} holds no JPEG, PNG, TIFF, HEIC, DICOM, WebP, BMP or GIF images."]
        )
    tables, unreadable = _read_tables(source, [*HEADINGS, *choices.roles])
    plan = _recognised(source, tables, choices)
    if not plan.published:
        plan.problems += unreadable
    if faults := _faults_in(choices, plan):
        plan.problems += faults
    elif any(sheet.columns.images for sheet in plan.sheets):
        _read_rows(plan, source, choices)
    else:
        by_folder = plan_from_folders(source.images)
        labelling = [sheet for sheet in plan.sheets if sheet.columns.has_truth]
        if not (unreadable or labelling or (tables and by_folder.class_names)):
            by_folder.sheets = plan.sheets
            by_folder.notes += [f"{table.name} names no images, so it was not used." for table in tables]
            if others := [
                n for n in source.names if not is_image_name(n) and not n.lower().endswith(PAPERWORK)
            ]:
                by_folder.notes.append(
                    f"Left out {len(others):,} files of other formats, such as {others[0]}."
                )
            return by_folder
        plan.problems += [
            _lacks(sheet, "names the image files", "image") for sheet in labelling or plan.sheets
        ]
    return plan


def _recognised(source: Source, tables: list[Table], choices: Choices) -> Plan:
    def picked_by(candidates: tuple[Published, ...]) -> Published | None:
        return next((published for published in candidates if published.pick(tables)), None)

    published = picked_by(PUBLISHED)
    if published:
        tables = published.repair(published.pick(tables), source)
    known = published.roles if published else {}
    usual = [with_roles(guess_columns(table, source), table, known) for table in tables]
    sheets = [
        Sheet(t, with_roles(columns, t, choices.roles)) for t, columns in zip(tables, usual, strict=True)
    ]
    if not any(sheet.columns.has_truth for sheet in sheets):
        published = published or picked_by(PUBLISHED_WITHOUT_TRUTH)
    plan = Plan(sheets=sheets, published=published, roles=known | choices.roles)
    if published:
        plan.labels_are_typed = False
        plan.credit = published.credit or _credit_in_rows(published, tables)
        if choices.look_alikes:
            plan.class_names = look_alikes.CLASS_NAMES
        elif [(c.truth, c.one_hot) for c in usual] == [(s.columns.truth, s.columns.one_hot) for s in sheets]:
            plan.class_names = published.class_names
    return plan


def _faults_in(choices: Choices, plan: Plan) -> list[str]:
    tables = [sheet.table for sheet in plan.sheets]
    faults = [
        f'No table has a column headed "{heading}".'
        for heading in choices.roles
        if not any(table.find(heading) for table in tables)
    ]
    unknown = set(choices.roles.values()) - set(ROLES)
    faults += [f'A column cannot be "{role}". It can be: {", ".join(ROLES)}.' for role in sorted(unknown)]
    for table in tables:
        counts = Counter(role for heading, role in choices.roles.items() if table.find(heading))
        twice = [role for role in ROLES if counts[role] > 1 and role not in SHARED_ROLES]
        faults += [f'{table.name}: only one column can be "{ROLES[role]}".' for role in twice]
    faults += [
        f"{sheet.table.name}: only one of {', '.join(sheet.columns.one_hot)} can be the true diagnosis."
        for sheet in plan.sheets
        if sheet.columns.one_hot and not are_mostly_marks(sheet.table, sheet.columns.one_hot)
    ]
    if choices.look_alikes and not (plan.published and plan.published.look_alike_filter):
        names = ", ".join(published.name for published in PUBLISHED if published.look_alike_filter)
        faults.append(f"The melanoma and look-alike subset is defined only for {names}.")
    return faults


def _read_rows(plan: Plan, source: Source, choices: Choices) -> None:
    listing = [sheet for sheet in plan.sheets if sheet.columns.images]
    # Several tables of the same kind, such as train.csv and test.csv, are read one after the other.
    mains = [sheet for sheet in listing if sheet.columns.has_truth and not _is_bare(sheet, listing)]
    mains = mains or [max(listing, key=lambda sheet: (not sheet.columns.has_truth, len(sheet.table.columns)))]
    used = []
    for main in mains:
        sides = [sheet for sheet in plan.sheets if sheet not in mains and shared_id(main, sheet)]
        add_entries(plan, source, main, sides, choices)
        used += [main, *sides]
    if not any(sheet.columns.has_truth for sheet in used):
        _label_without_table(plan, mains[0])
    unused = [sheet.table.name for sheet in plan.sheets if sheet not in used]
    plan.notes += [f"{name} shares no id with the cases, so it was not used." for name in unused]
    if left_out := sorted(set(source.images) - {entry.file for entry in plan.entries}):
        plan.notes.append(f"Left out {len(left_out):,} image files that no row uses, such as {left_out[0]}.")
    if not plan.entries and not plan.problems:
        plan.problems.append("No row is left. " + " ".join(plan.notes))


def _label_without_table(plan: Plan, main: Sheet) -> None:
    """Beside a table, folders count as diagnoses only where their names are: they may be clinics."""
    folders = plan_from_folders([entry.file for entry in plan.entries if entry.file])
    labels = {entry.file: entry.label for entry in folders.entries}
    if labels and not folders.problems and all(map(diagnosis_name, labels.values())):
        for entry in plan.entries:
            entry.label, entry.label_where = labels.get(entry.file, ""), entry.file or ""
    elif plan.published:
        plan.class_names = UNLABELLED
        plan.notes.append(UNLABELLED_NOTE)
        for entry in plan.entries:
            entry.label = next(iter(UNLABELLED))
    else:
        plan.problems.insert(0, _lacks(main, "holds the diagnosis", "diagnosis"))
        for entry in plan.entries:
            entry.label_where = ""


def _credit_in_rows(published: Published, tables: list[Table]) -> str:
    columns = [
        [table.cells(table.find(h) or "") for h in ("attribution", "copyright_license")] for table in tables
    ]
    credits = Counter(pair for makers, licences in columns for pair in zip(makers, licences, strict=True))
    listed = "; ".join(f"{maker} ({licence})" for (maker, licence), _ in credits.most_common())
    return f"{published.name}, contributed and labelled by: {listed}. Each case's page has its own credit."


def _is_bare(sheet: Sheet, listing: list[Sheet]) -> bool:
    """A table of truth alone, beside one that describes the same images."""
    others = [other for other in listing if not other.columns.has_truth and shared_id(other, sheet)]
    return bool(sheet.columns.one_hot and others)


def _read_tables(source: Source, expected: list[str]) -> tuple[list[Table], list[str]]:
    prefixes = tuple(published.file_prefix for published in PUBLISHED if published.file_prefix)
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


def _lacks(sheet: Sheet, what: str, role: str) -> str:
    return (
        f"{sheet.table.name} has no column that {what}, as far as its headings tell. Say which it is (on the "
        f"command line, --column HEADING={role}). Its headings are: {', '.join(sheet.table.columns)}."
    )
