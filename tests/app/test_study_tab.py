"""The Study tab: a whole study in a real browser, and what it refuses."""

from collections import Counter
from io import BytesIO
from itertools import product

import pytest
from docx import Document
from openpyxl import load_workbook
from playwright.sync_api import expect

import dosefind
from dosefind.app.opening import opening
from dosefind.files.tables.source import Upload
from dosefind.study.history import History
from tests.app.driver import serving
from tests.app.support import DESIGN, Answer, file

FIRST = "patient,cohort,dose,Limiting?\n" + "".join(f"P{n},1,10,no\n" for n in (1, 2, 3))


def words(content):
    return "".join(Document(BytesIO(content)).element.itertext())


def test_a_study_from_its_design_to_its_final_report(open_app, tmp_path):
    (tmp_path / "design.toml").write_text(DESIGN)
    with serving(tmp_path) as server:
        app = open_app(server.address)
        page, log = app.page, app.task("study")
        app.button("Start the record with this design").click()
        expect(log).to_contain_text("version 1")

        app.tab("Trial")
        app.open_listing(FIRST)
        app.button('"Limiting?" holds it').click()
        app.button("Record the meeting…").click()
        page.get_by_label("Data cut-off").fill("2026-02-01")
        app.button("Hold meeting 1").click()
        expect(app.task("study_meet")).to_contain_text("Escalate to 20 mg")
        expect(page.locator("#unsaved")).to_be_empty()
        page.get_by_label("The next dose").select_option("10 mg")
        app.button("Record the decision").click()
        expect(app.task("study_decide")).to_contain_text("Say why under “Reason”")
        page.locator("#decision-reason").fill("Exposure was higher than expected")
        app.button("Record the decision").dblclick()
        expect(log).to_contain_text("Exposure was higher")

        app.tab("Design")
        app.field("stop.max_patients").fill("6")
        app.tab("Trial")
        expect(page.locator("#not-in-force")).to_be_visible()
        app.button("Add a cohort at 20 mg").click()
        app.fill("dose", (5, 6, 7), "10")
        app.fill("Limiting?", (5, 6, 7), "no")
        for row in (5, 6, 7):
            app.cell("patient", row).fill(f"P{row}")
        app.tab("Study")
        expect(page.locator("#changes")).to_contain_text("was 18 patients, and is now 6 patients")
        expect(app.button("Hold meeting 2")).to_be_disabled()
        page.get_by_label("Reason for the amendment").fill("Little drug is left")
        app.button("Amend the design").click()
        assert "Little drug" in words(app.download("Download what is shown for Word")[1])
        app.button("Hold meeting 2").click()
        expect(page.get_by_label("Close, and carry")).to_be_checked()
        app.button("Record the decision").click()
        expect(log).to_contain_text("The trial is closed")

        name, final = app.download("Download this report for Word")
        assert name == "study report.docx"
        assert "Exposure was higher" in words(final)
        page.get_by_label("The report to download").select_option("Meeting 1")
        stored = app.download("Download this report as HTML")[1]
        assert "Escalate to 20 mg" in words(app.download("Download this report for Word")[1])

        again = open_app(server.address)  # A new page opens on the record as it now is.
        again.tab("Trial")
        expect(again.advice).to_contain_text("6 treated")
    study = dosefind.Study(tmp_path)
    first, second = study.log().meetings
    assert (first["as_of"], first["decision"]["dose"], first["departure"]) == (
        "2026-02-01",
        10,
        True,
    )
    assert (second["design_version"], second["decision"]["carried_forward"]) == (2, [10])
    assert stored == (tmp_path / first["report"]).read_bytes()
    assert study.verify().passed


@pytest.fixture
def record(tmp_path):
    study = dosefind.Study.start(tmp_path / "study", Upload("design.toml", DESIGN.encode()))
    return study, {"checksum": History.of(study.folder).record.checksum}


@pytest.mark.parametrize("task", ["study", "study_start", "study_meet", "save_study"])
def test_a_page_cannot_name_a_folder(record, tmp_path, task):
    study, seen = record
    before = sorted(tmp_path.rglob("*"))
    answer = Answer(task, folder=str(study.folder), action=seen)
    assert answer.problems == ["No study is open. Start the app with: dosefind serve DIR"]
    assert sorted(tmp_path.rglob("*")) == before


def test_nothing_is_recorded_under_another_design_or_on_a_record_that_has_moved_on(record):
    study, seen = record
    other = DESIGN.replace("target = 0.25", "target = 0.3")
    assert (
        "not the one in force" in Answer("study_meet", other, study.folder, action=seen).problems[0]
    )
    study.meet("1NNN")
    stale = Answer(
        "study_decide", study=study.folder, action=seen | {"decisions": [{"kind": "pause"}]}
    )
    assert "The record has changed" in stale.problems[0]
    assert [meeting["decision"] for meeting in study.log().meetings] == [None]


def shown_in(study, listing, design=None):
    """The Trial tab of a page that has just opened the study, and then this listing."""
    draft = opening(study.folder)()["inputs"]["draft"]
    patients = {"name": "l.csv", "header": [], "file": file("l.csv", listing.encode())}
    draft = {"name": "design.toml", "text": design} if design else draft
    return Answer("advice", study=study.folder, draft=draft, patients=patients)


@pytest.mark.parametrize("design", [None, DESIGN], ids=["stored", "as first written"])
def test_the_tab_has_the_committees_cohort_size_and_the_designs_limits(record, design):
    study, _ = record
    study.meet("1NNN")
    study.decide(20, cohort_size=4)
    # Three known outcomes still suffice: limits.min_complete does not follow the committee.
    listing = "cohort,dose,patients,dlts,not_evaluable\n1,10,3,0,0\n2,20,3,0,1\n"
    shown = shown_in(study, listing, design)
    meeting = study.meet(Upload("l.csv", listing.encode())).recommendation
    assert (meeting.dose, meeting.cohort_size) == (40, 4)
    assert "Escalate to 40 mg" in shown.html
    assert "The next cohort has 4 patients" in shown.html
    assert {each["size"] for each in shown.data["whatif"]["doses"]} == {4}


def test_the_tab_takes_the_current_dose_from_the_last_decision(record):
    study, _ = record
    study.meet("1NNN 2NNT")
    study.decide(10, reason="An invented reason.")
    shown = shown_in(study, "dose,patients,dlts\n10,6,0\n20,3,1\n")
    assert (shown.problems, shown.data["faults"]) == ([], [])
    assert "Now at 10 mg" in shown.html
    assert "had 6 patients, and this listing has 3" in shown_in(study, "dose,n,dlts\n10,3,0").html


ARMS = """\
doses = [10, 20, 40, 80]
unit = "mg"
target = 0.25
arm = [{ name = "A" }, { name = "B" }]
stop = { max_patients = 6 }
backfill = {}
expansion = { patients = 4 }

[model]
type = "blrm"
reference_dose = 80
mean = [-2, 0]
sd = [1, 0.5]
shift = { B = { sd = 0.5 } }
"""


def in_arms(*cohorts):
    rows = (f"{arm},{n},{dose},no,no,escalation" for n, (arm, dose) in enumerate(cohorts, 1))
    lines = (f"P{n}{k},{row}\n" for n, row in enumerate(rows) for k in "abc")
    return "patient,arm,cohort,dose,dlt,backfill,part\n" + "".join(lines)


def test_arms_backfill_expand_and_close_in_the_browser(open_app, tmp_path):
    study = dosefind.Study.start(tmp_path, Upload("design.toml", ARMS.encode()))
    with serving(tmp_path) as server:
        app = open_app(server.address)
        page, log = app.page, app.task("study")

        def decide(reason=""):
            page.locator("#decision-reason").fill(reason)
            app.button("Record the decision").click()
            expect(page.locator("#decided")).to_be_visible()

        app.tab("Trial")
        app.open_listing(in_arms(("A", 10), ("B", 10), ("A", 20)))
        page.get_by_label("from the seed").fill("7")
        page.get_by_label("Strata").fill("EU, US")
        name, content = app.download("Download the randomisation list for Excel")
        rows = [*load_workbook(BytesIO(content)).active.values][1:]
        assert name == "randomisation list in A.xlsx"
        assert Counter((row[0], row[3]) for row in rows) == dict.fromkeys(
            product(("EU", "US"), (10, 20)), 4
        )
        app.tab("Study")
        app.button("Hold meeting 1").click()
        page.get_by_label("The next dose in B").select_option("another amount")
        page.get_by_label("The amount in B").fill("15 mg")
        decide("A smaller step")
        expect(log).to_contain_text("3 patients at 15 mg")

        app.tab("Trial")
        app.button("Add an expansion patient at 20 mg in A").click()
        expect(app.advice).to_contain_text("In the expansion: 1")
        app.cell("patient", 11).fill("E1")
        app.tab("Study")
        app.button("Hold meeting 2").click()
        expect(page.locator("#decision-title")).to_contain_text("meeting 2")
        page.get_by_role("group", name="B", exact=True).get_by_label("Close the arm").check()
        decide("B is given up")
        app.tab("Trial")
        expect(app.advice).to_contain_text("closed")
        expect(app.button("Add a cohort at 20 mg in B")).to_have_count(0)
    first, second = (meeting["decision"]["arms"] for meeting in study.log().meetings)
    assert [(arm["expansion"], arm["dose"]) for arm in first] == [([10, 20], None), ([], 15)]
    assert [arm["action"] for arm in second] == ["expand", "close"]
    assert study.verify().passed


def test_a_complete_expansion_is_offered_its_closure(tmp_path):
    design = DESIGN.replace("max_patients = 18", "max_patients = 3\n[expansion]\npatients = 3")
    study = dosefind.Study.start(tmp_path, Upload("design.toml", design.encode()))
    listing = "part,dose,patients,dlts\nescalation,10,3,0\nexpansion,10,3,0"
    study.meet(Upload("l.csv", listing.encode()))
    assert shown_in(study, listing).data["additions"] == []
    (arm,) = Answer("study", design, tmp_path).data["arms"]
    assert (arm["kind"], arm["treats"]) == ("close", False)


def test_a_listing_from_before_the_arms_can_gain_their_column(tmp_path):
    study = dosefind.Study.start(tmp_path, Upload("design.toml", ARMS.encode()))
    shown = shown_in(study, "cohort,dose,dlt\n1,10,no\n")
    assert "arm" in shown.problems[0]
    assert "arm" in shown.data["columns"]["absent"]


def test_a_page_names_a_warning_in_words(record):
    assert (
        "Warning: blank outcome" in shown_in(record[0], "patient,dose,dlt\nP1,10,no\nP2,10,").html
    )
