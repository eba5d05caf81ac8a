import hashlib
import io
import subprocess
import sys
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest

from dosefind import InputError
from dosefind.files.listings.reader import Upload, read_trial
from dosefind.files.tables.source import MAX_BYTES, MAX_ROWS
from tests.files.support import blrm, counts, crm, csv, read, refusal, workbook

HEADER = ["cohort", "dose", "dlt"]
ROWS = [[1, 1, "no"], [1, 1, "no"], [2, 2.5, "yes"], [2, 2.5, None]]
CLEAN = "cohort,dose,dlt\n1,1,no\n1,1,no\n2,2.5,yes\n2,2.5,\n"
MEANT = ({1: (2, 0, 0, 0), 2.5: (1, 1, 1, 0)}, 2.5)


def meaning(data, design=None, **options):
    trial = read_trial(design or crm(), data, **options)
    return counts(trial), trial.current


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_separators(encoding, separator, newline):
    text = CLEAN.replace("2.5", "2.5 µg").replace(",", separator).replace("\n", newline)
    assert meaning(csv(text, encoding), crm(unit="µg")) == MEANT


@pytest.mark.parametrize(
    "text",
    [
        "Study 101: DLTs by dose, cohort 2\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("\n", "\n\n") + ",,\n,,\n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN + "Total,,1\n",
        CLEAN + "Total (N=4),2.5,1\n",
        CLEAN + "\nSource: the site's listing\n",
        CLEAN.replace("\n2,2.5,yes", "\ncohort,dose,dlt\n2,2.5,yes"),
        CLEAN.replace(",", ";").replace(".", ","),
    ],
)
def test_clutter_changes_nothing(text):
    assert meaning(csv(text)) == MEANT


def test_rows_passed_over_are_reported():
    assert "1 row passed over as totals: 6." in read(CLEAN + "Total,,1\n").reading.notes


@pytest.mark.parametrize("total", ["Total,,9,1", ",All,9,1", "Subtotal,5,9,1"])
def test_a_total_is_never_a_cohort(total):
    trial = read(f"site,dose,patients,dlts\nA,5,3,0\nB,5,6,1\n{total}")
    assert counts(trial) == {5: (9, 1, 0, 0)}


def test_a_patient_is_never_a_total():
    assert counts(read("history,dose,dlt\nTotal gastrectomy,5,yes\nALL,5,no")) == {5: (2, 1, 0, 0)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dose,patients,dlts\n1,3,0\n5,3,0\n10,3,1\n16,9,1", "sum of the other rows"),
        ("dose,patients,dlts\n1,3,0\n,3,0", "where a dose is needed"),
        ("5,yes\n5,no\ndose,dlt", "row 1: this looks like data"),
        ("dlt,dose\nno,2,5", "more cells than the 2 headers"),
        ('dose,dlt,note\n5,no,"rash\n5,yes,\n', "row 2: a quotation mark"),
        ("cohort,dose,dlt\n1,5,no\n,5,no", "merged cells"),
        ("", "empty"),
    ],
)
def test_damage_is_named(text, cause):
    assert cause in refusal(text, blrm())


@pytest.mark.parametrize("data", [None, "", [], csv("patient,cohort,dose,dlt\n"), pd.DataFrame()])
def test_no_patients(data):
    assert meaning(data) == ({}, None)


def test_frames_and_dicts_are_read_and_left_alone():
    dicts = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    frame = pd.DataFrame(dicts)
    forms = [frame, frame.convert_dtypes(), frame.set_index("dose"), frame.astype("category")]
    for data in (dicts, *forms, frame.to_dict("list"), pl.DataFrame(dicts)):
        assert meaning(data) == MEANT
    assert frame.equals(pd.DataFrame(dicts))


@pytest.mark.parametrize("data", [3, b"1NNN", [[1, 0]], {"dose": 5, "dlt": 0}, pd.Series([1])])
def test_other_objects_are_refused(data):
    assert refusal(data).startswith("data: ")


def test_a_path_carries_its_checksum(tmp_path):
    path = tmp_path / "1NNN.csv"
    path.write_bytes(CLEAN.encode())
    assert meaning(path) == meaning(str(path)) == MEANT
    assert read_trial(crm(), path).reading.sha256 == hashlib.sha256(CLEAN.encode()).hexdigest()
    assert "cannot be read" in refusal(tmp_path)


def test_sheets():
    book = workbook({"Notes": [["Read me"]], "Data": [["Title"], [], HEADER, *ROWS]})
    assert meaning(book) == MEANT
    both = workbook({"Old": [HEADER, ROWS[0]], "New": [HEADER, *ROWS]})
    assert 'sheet = "New"' in refusal(both)
    assert meaning(both, sheet="New") == meaning(both, crm(columns={"sheet": "new"})) == MEANT
    assert 'no sheet "Newer"' in refusal(both, sheet="Newer")


def test_workbook_rows_keep_their_numbers():
    book = workbook({"Data": [[], [], [None, *HEADER], [None, 1, 5, "UNK"]]})
    assert 'sheet "Data", row 4, column "dlt": "UNK"' in refusal(book)


def test_merged_cells():
    rows = [HEADER, *([None, None, row[2]] for row in ROWS)]
    merged = [(1, 0, 2, 0, 1), (3, 0, 4, 0, 2), (1, 1, 2, 1, 1), (3, 1, 4, 1, 2.5)]
    assert meaning(workbook({"Data": rows}, merged)) == MEANT
    rows = [HEADER, [1, 1], [1, 1]]
    assert "merged over" in refusal(workbook({"Data": rows}, [(1, 2, 2, 2, "yes")]))


def test_sas_transport(tmp_path):
    frame = pd.DataFrame(
        {"SUBJID": ["002", "003"], "DOSE": [0.1, 0.2], "DLTFN": [0.0, None],
         "TRTSDT": [date(2026, 3, 4), date(2026, 3, 5)]}
    )  # fmt: skip
    pyreadstat.write_xport(frame, tmp_path / "adsl.xpt", file_format_version=5)
    upload = Upload("ADSL.XPT", (tmp_path / "adsl.xpt").read_bytes())
    first, second = read_trial(crm((0.1, 0.2)), upload).records
    assert (first.patient, first[:4], first.start) == ("002", (0.1, 1, 0, 0), date(2026, 3, 4))
    assert second[:4] == (0.2, 0, 0, 1)


def test_sas_data_set():
    """Three invented patients, written by R's haven: SUBJID, DOSE, DLTFL (N, blank, Y), TRTSDT."""
    trial = read_trial(crm((0.1, 0.2)), Path(__file__).with_name("invented.sas7bdat"))
    assert {(r.patient, *r[:4], r.start) for r in trial.records} == {
        ("002", 0.1, 1, 0, 0, date(2026, 3, 4)),
        ("003", 0.2, 0, 0, 1, date(2026, 3, 5)),
        ("004", 0.2, 1, 1, 0, date(2026, 3, 6)),
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.xlsx", b"PK\x03\x04broken"), ("a.xls", b"\xd0\xcf\x11\xe0" * 9), ("a.xpt", b"dose"),
     ("a.sas7bdat", b"dose"), ("a.csv", bytes(range(256)))],
)  # fmt: skip
def test_a_corrupt_file(name, content):
    assert "that can be read" in refusal(Upload(name, content))


def test_size_limits():
    assert "20 MB" in refusal(Upload("a.csv", b" " * (MAX_BYTES + 1)))
    assert "100,000 rows" in refusal("dose,dlt\n" + "5,no\n" * (MAX_ROWS + 1))
    assert "100,000 rows" in refusal([{"dose": 5, "dlt": 0}] * (MAX_ROWS + 1))
    assert "cells" in refusal("," * 3_000_000 + "dose,dlt")
    assert "2,000 columns" in refusal("dose,dlt" + ",x" * 1_999)
    assert "cells" in refusal("dose,dlt" + ",x" * 1_000 + "\n5,no" * 3_000)
    assert "1,000,000 patients" in refusal("dose,n,dlts\n" + "5,600000,0\n" * 2)


def test_a_sparse_sheet_is_refused_before_it_is_filled_in():
    rows = [HEADER, *[[]] * 50_000, [None] * 16_000 + ["stray"]]
    assert "row 50,002 and column 16,001" in refusal(workbook({"Data": rows}))


def test_a_zip_bomb_is_refused_unopened():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("xl/workbook.xml", bytes(61_000_000))
    assert "unpacked" in refusal(Upload("a.xlsx", buffer.getvalue()))


@pytest.mark.parametrize("name", ["patients.cvs", "patients", "2026 trial.csv", "1NNN.csv"])
def test_a_mistyped_name_is_not_an_outcome_string(name):
    with pytest.raises(InputError, match="file not found"):
        read_trial(crm(), name)


def test_a_csv_needs_no_heavy_library():
    script = (
        "import sys; from dosefind.files.tables.grid import read_grid;"
        "import dosefind.files.listings.reader as p;"
        "read_grid(p.Upload('a.csv', b'dose,dlt'), lambda header: 1);"
        "assert not {'pandas', 'pyreadstat', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def transport(tmp_path, columns, **options):
    frame = pd.DataFrame({"SUBJID": ["P1", "P2"], "DOSE": [5.0, 5.0], "DLT": ["N", "Y"]} | columns)
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", file_format_version=5, **options)
    return (tmp_path / "a.xpt").read_bytes()


@pytest.mark.parametrize(
    ("form", "per_day"),
    [("WORDDATE18.", 1), ("NLDATE20.", 1), ("EURDFDE9.", 1), ("DTDATE9.", 86_400)],
)
def test_sas_date_formats(tmp_path, form, per_day):
    number = float((date(2026, 3, 4) - date(1960, 1, 1)).days * per_day)
    content = transport(tmp_path, {"TRTSDT": [number] * 2}, variable_format={"TRTSDT": form})
    assert read_trial(crm(), Upload("a.xpt", content)).records[0].start == date(2026, 3, 4)


def test_a_transport_file_from_windows(tmp_path):
    content = transport(tmp_path, {"SITE": ["cafe", ""]}).replace(b"cafe", b"caf\xe9")
    assert meaning(Upload("a.xpt", content)) == ({5: (2, 1, 0, 0)}, 5)


def test_transport_files_that_would_lose_patients(tmp_path):
    content = transport(tmp_path, {"NOTE": ["x" * 100] * 2})
    for damaged, cause in (
        (content[:-7], "ends too soon"),
        (content[:-80], "ends too soon"),
        (content + content[240:], "2 data sets"),
        (b"**COMPRESSED** " * 9, "PROC CPORT"),
        (transport(tmp_path, {}, column_labels={"DOSE": "Dose (mg/kg)"}), "never converted"),
    ):
        assert cause in refusal(Upload("a.xpt", damaged))


def test_a_package_with_backslashes_in_its_names():
    buffer = io.BytesIO()
    original = zipfile.ZipFile(io.BytesIO(workbook({"Data": [HEADER, *ROWS]}).content))
    with zipfile.ZipFile(buffer, "w") as package:
        for name in original.namelist():
            package.writestr(name.replace("/", "\\"), original.read(name))
    assert meaning(Upload("a.xlsx", buffer.getvalue())) == MEANT
