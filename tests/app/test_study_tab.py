"""The Study tab: a whole study in a real browser, and what it refuses."""

from io import BytesIO

import pytest
from docx import Document
from playwright.sync_api import expect

import dosefind
from dosefind.files.tables.source import Upload
from dosefind.study.history import History
from tests.app.driver import serving
from tests.app.support import DESIGN, Answer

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
