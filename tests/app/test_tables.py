"""A table that has been through the grid is read just as its file was."""

from datetime import date

import pytest

import dosefind
from dosefind.app.cohorts import next_label
from dosefind.app.listing import PageListing, unread
from dosefind.app.request import Draft, PageTable, Request
from dosefind.app.tables import MAX_ROWS, file_of
from dosefind.files.listings.reader import Upload, read_trial
from tests.app.support import DESIGN, LISTING, Answer, file, workbook

DRAFT = Draft(name="design.toml", text=DESIGN.replace("[10,", "[2.5,"))
STUDY = DRAFT.load()
MERGED = [["cohort", "dose", "dlt"], [1, 2.5, "no"], [None, None, "no"], [2, 20, "yes"]]
DATED = [
    ["dose", "dlt", "start_date"],
    [2.5, False, date(2026, 3, 4)],
    [20, True, date(2026, 4, 3)],
]
FILES = [
    Upload(
        "semicolons.csv", "Study µ\n\nSUBJID;DOSE;DLTYN\n002;2,5;N\n;;\n003;20;N\n".encode("cp1252")
    ),
    Upload("tabs.txt", b'cohort\tdose\tn\tdlts\tnote\n1\t2.5\t3\t1\t"a\tb"\nTotal\t\t3\t1\n'),
    Upload("merged.xlsx", workbook(MERGED, ["A2:A3", "B2:B3"])),
    Upload("dated.xlsx", workbook(DATED)),
]


def opened(upload):
    return PageListing(Request(draft=DRAFT, patients=unread(upload))).table


def edited(table):
    return file_of(table.model_copy(update={"file": None}))


@pytest.mark.parametrize("upload", FILES, ids=lambda upload: upload.name)
def test_the_grid_keeps_the_meaning_of_a_file(upload):
    table = opened(upload)
    assert file_of(table) == upload
    before, after = read_trial(STUDY, upload), read_trial(STUDY, edited(table))
    assert before.records
    assert (after.records, after.current) == (before.records, before.current)


def test_an_edit_does_not_get_round_the_readers_refusals():
    swapped = [*DATED, [20, False, "25/04/2026"]]
    table = opened(Upload("swapped.xlsx", workbook(swapped)))
    with pytest.raises(dosefind.InputError, match="swapped day and month"):
        read_trial(STUDY, edited(table))


def test_downloaded_text_is_never_a_formula():
    table = PageTable(name="a.csv", header=("a", "b", "c", "d"), rows=(("=1+1", "@x", "-1", "-"),))
    assert file_of(table).content.splitlines()[1] == b"'=1+1,'@x,-1,-"


def test_faults_are_placed_by_the_rows_of_the_file():
    rows = [*LISTING, ["007", "B", "C2", 20, "?"], ["008", "B", "C2", 20, "?"]]
    opened = Answer("open_patients", file=file("listing.xlsx", workbook(rows)))
    assert "row 9" in opened.problems[0]
    (fault,) = Answer("advice", patients=opened.data["opened"]).data["faults"]
    assert (fault["rows"], fault["column"]) == ([6, 7], 4)


def test_a_table_too_long_for_the_grid_is_refused():
    listing = b"dose,dlt\n" + b"10,no\n" * (MAX_ROWS + 1)
    assert "at most 2,000 rows" in Answer("open_patients", file=file("a.csv", listing)).problems[0]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("cohort,dose,dlt\nC9,2.5,no\nC9,2.5,no\nC9,2.5,no", [["C10", "20", "pending"]] * 3),
        ("cohort,dose,patients,dlts,pending\n1,2.5,3,0,0", [["2", "20", "0", "0", "3"]]),
        ("dose,patients,dlts\n2.5,3,0", [["20", "", ""]]),
        ("cohort,dose,patients,dlts\n1,2.5,3,3", []),
    ],
)
def test_the_next_cohort_is_added_without_an_outcome(text, rows):
    upload = Upload("a.csv", text.encode())
    patients = opened(upload).model_dump(mode="json")
    additions = Answer("advice", DRAFT.text, patients=patients).data["additions"]
    assert [row for each in additions for row in each["rows"]] == rows


@pytest.mark.parametrize(
    ("used", "label"),
    [
        ([], "1"),
        (["1", "2", "3 backfill"], "4"),
        (["C08", "C09"], "C10"),
        (["1", "2a", "2b"], "3"),
        (["Cohort A"], "Cohort B"),
        (["a", "b", "c"], "d"),
        (["I", "II", "III"], "IV"),
        (["sentinel", "main"], "3"),
    ],
)
def test_the_next_label_follows_all_that_are_used(used, label):
    assert next_label(used[:1], used) == label


@pytest.mark.parametrize(
    "upload",
    [
        Upload("cut.csv", b"patient,dose,dlt,site\n1,20,no,A\n2,20,no,A\n3,20,no"),
        Upload("two.xlsx", workbook(MERGED[:2], more=[MERGED[0], [2, 20, "yes"]])),
    ],
    ids=lambda upload: upload.name,
)
def test_a_table_is_locked_while_an_edit_would_hide_a_question(upload):
    assert "cannot be edited" in opened(upload).locked
    assert not opened(FILES[0]).locked
