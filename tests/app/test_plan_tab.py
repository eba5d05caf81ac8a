"""The Plan tab, in a real browser."""

from io import BytesIO

import pytest
from docx import Document
from playwright.sync_api import expect

from tests.app.support import DESIGN, SLOW

# Every patient has a DLT, so each design stops after its first cohort of three, with no dose.
CERTAIN = b"scenario,10,20,40,80,160\nCertain,1,1,1,1,1\n"


def plan(app, design):
    app.open_design(design).tab("Plan")
    return app


@pytest.fixture
def study(app):
    return plan(app, DESIGN)


def test_scenarios_are_generated_edited_and_compared(study):
    expect(study.cell("scenario", 2)).to_have_value("MTD at 10 mg")
    study.upload("scenarios", "certain.csv", CERTAIN)
    expect(study.cell("scenario", 2)).to_have_value("Certain")
    means = study.settled("characteristics").locator("table").first
    for name in ("Invented study", "BOIN", "3+3"):
        cells = means.get_by_role("row", name=name).get_by_role("cell")
        expect(cells).to_contain_text([name, "3.0", "3.0", "100"])

    study.cell("40", 2).fill("1.5")
    assert not means.is_visible()
    expect(study.cell("40", 2)).to_have_attribute("aria-invalid", "true")
    expect(study.settled("characteristics").locator("table")).to_have_count(0)
    study.cell("40", 2).fill("0.9")
    assert b"Certain,1,1,0.9,1,1" in study.download("Download the scenarios")[1]

    name, appendix = study.download("Download the protocol appendix for Word")
    assert name == "protocol appendix.docx"
    assert "Certain" in "".join(Document(BytesIO(appendix)).element.itertext())
    study.button("Generate").click()
    expect(study.cell("scenario", 2)).to_have_value("MTD at 10 mg")


def test_pathways_start_from_the_beginning_or_from_the_patients(app):
    app.tab("Plan")
    app.button("Pathways").click()
    app.page.get_by_label("Every outcome of the next").select_option("1")
    paths = app.task("pathways").locator("tbody tr")
    expect(paths).to_have_count(4)
    expect(paths.first).to_contain_text("Escalate to 10 mg")
    app.page.get_by_label("Where the pathways begin").select_option("patients")
    expect(app.task("pathways")).to_contain_text("Today: stay at 35 mg")


def test_long_work_shows_progress_blocks_nothing_and_can_be_cancelled(app):
    work = plan(app, SLOW).task("characteristics")
    expect(work.locator("progress[value]")).to_be_visible()
    app.tab("Trial")
    app.cell("dose", 2).fill("10")
    app.cell("dlt", 2).fill("no")
    app.cell("followup", 2).fill("90")
    assert app.headline() == "Escalate to 20 mg"

    app.tab("Plan")
    expect(work).to_have_attribute("data-state", "running")
    app.button("Cancel").click()
    expect(work).to_contain_text("Cancelled")
    expect(app.button("Start again")).to_be_focused()
