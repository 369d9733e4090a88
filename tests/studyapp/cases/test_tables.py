import io

import openpyxl
import pytest

from studyapp.cases.tables import read_table
from studyapp.common.errors import Refusal

CLEAN = [["a1", "naevus", "0.25"], ["a2", "kératose", "12.5"]]
EXPECTED = ["case", "diagnosis"]


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def refusal_of(data, **options):
    with pytest.raises(Refusal) as caught:
        read_table(data, name="t.csv").frame(**options)
    return " ".join([caught.value.summary, *caught.value.problems])


@pytest.mark.parametrize("expected", [[], EXPECTED])
@pytest.mark.parametrize(
    ("text", "row_numbers"),
    [
        ("case,diagnosis,size\na1,naevus,0.25\na2,kératose,12.5", [2, 3]),
        ("\ufeffCase;Diagnosis;Size\r\na1;naevus;0,25\r\na2;kératose;12,5\r\n", [2, 3]),
        ("CASE\tDIAGNOSIS\tSIZE\ra1\tnaevus\t0.25\ra2\tke\u0301ratose\t12.5\r", [2, 3]),
        ('case, diagnosis, size\na1, "naevus", "0,25"\n a2 ,kératose,"12,5"\n', [2, 3]),
        ("Our cases,,\n,,\ncase,diagnosis,size\na1,naevus,.25\n\n,,\na2,kératose,1.25e1\n,,\n", [4, 7]),
        ("Cases, as exported\n\ncase;diagnosis;size\na1;naevus;25%\na2;kératose;12,5", [4, 5]),
        ("sep=;\ncase;diagnosis;size;;\na1;naevus;0,25;;\na2;kératose;12,5;;\n", [3, 4]),
        (",case,diagnosis,size\n0,a1,naevus,0.25\n1,a2,kératose,12.5", [2, 3]),
        ("case,diagnosis,size\na1,naevus,0.25\ncase,diagnosis,size\na2,kératose,12.5", [2, 4]),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, row_numbers, expected):
    table = read_table(text.encode(), expected=expected)
    case, diagnosis, size = (table.find(name) for name in ("case", "diagnosis", "size"))
    frame = table.frame(numeric=[size])
    assert frame[[case, diagnosis, size]].to_numpy().tolist() == [[*row[:2], float(row[2])] for row in CLEAN]
    assert frame.index.tolist() == row_numbers


def test_a_workbook_is_read_from_the_sheet_with_the_headings():
    data = workbook(
        [["Read me"], ["Collected in 2024"]],
        [["Our cases"], [], [None, "Case", "Diagnosis", "size"], [None, 7, "naevus", 0.1 + 0.2]],
    )
    table = read_table(data, expected=EXPECTED)
    assert list(table.records()) == [(4, {"Case": "7", "Diagnosis": "naevus", "size": "0.3"})]


def test_ids_stay_text():
    frame = read_table(b"case,arm\n007,NA\n1e3,\n").frame()
    assert frame.fillna("empty").to_numpy().tolist() == [["007", "NA"], ["1e3", "empty"]]


def test_one_column_is_a_table():
    assert read_table(b"case\na1\na2\n").rows == [["a1"], ["a2"]]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "7"], [1.234, 7]),
        (["1.234,5", "1 234,5", "1,234.5", "1,234,567", "−2"], [1234.5, 1234.5, 1234.5, 1234567, -2]),
    ],
)
def test_separators_in_numbers(cells, numbers):
    table = read_table("\n".join(["case;x", *(f"a;{cell}" for cell in cells)]).encode())
    assert table.frame(numeric=["x"])["x"].tolist() == numbers


def test_every_value_that_is_not_a_number_is_named():
    message = refusal_of(b"case;x\na;1,234\nb;high\nc;inf\nd;NA\n", numeric=["x"])
    assert 'row 2: x is "1,234", which could mean' in message
    assert 'row 3: x is "high"' in message
    assert "row 4" in message
    assert "row 5" not in message


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("case,dx\na,kératose".encode("cp1252"), "CSV UTF-8"),
        ("case,dx\na,b".encode("utf-16-le"), "CSV UTF-8"),
        (b"\xd0\xcf\x11\xe0old", "Save it as .xlsx"),
        (b"PK\x03\x04broken", "cannot be read as a workbook"),
        (b"\n\n", "is empty"),
        (b"case,dx\n", "no rows"),
        (b"case,dx,DX\na,b,c", 'more than one column is headed "dx"'),
        (b'case,dx\na,b\nc,"d\ne,f', "row 3: a quotation mark"),
        (b"case,x\na,1\nb,0,5\nc,2", "row 3: there are 3 values under 2 headings"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(data, cause):
    assert cause in refusal_of(data)


@pytest.mark.parametrize(("more", "expected"), [([], []), (["size"], EXPECTED)])
def test_rows_on_a_further_sheet_are_not_lost(more, expected):
    data = workbook(
        [EXPECTED, ["a1", "nv"]], [["Site two"], ["Diagnosis", "Case", *more], ["mel", "b1", *more]]
    )
    with pytest.raises(Refusal, match='sheets "Sheet", "Sheet1"'):
        read_table(data, expected=expected)


def test_a_short_row_is_named():
    text = b"image,diagnosis,patient_id,age\na.jpg,nv,p1,\nb.jpg,mel,41\nc.jpg,nv,p3,50"
    assert "row 3: there are values under only 3 of the 4 headings" in refusal_of(text)
    assert "row 2" not in refusal_of(text)
