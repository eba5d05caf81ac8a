"""Grades, backfill, arms, efficacy and expansion, each from the form to the advice."""

from io import BytesIO
from pathlib import Path

import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect

import dosefind
from dosefind.app.opening import opening
from dosefind.study.history import History
from tests.app.support import DESIGN, Answer, file

EXAMPLES = Path(__file__).parents[2] / "examples"
TWO_COHORTS = "patient,cohort,dose,dlt\n" + "".join(
    f"P{n},{1 + n // 3},{10 + n // 3 * 10},no\n" for n in range(6)
)


def add(app, feature, field):
    app.tab("Design")
    app.button(feature).click()
    expect(app.field(field)).to_be_focused()
    app.tab("Trial")


def test_a_plain_design_shows_nothing_of_what_it_does_not_use(study):
    study.headline()
    headers = study.page.locator("#patients thead th")
    expect(headers).to_have_text(["patient", "cohort", "dose", "dlt"])
    for unused in ("backfill", "arm", "response", "moderate", "expansion", "evidence"):
        assert unused not in study.page.locator("#trial").inner_text().lower()


def test_a_moderate_event_ends_a_titration(study):
    add(study, "Accelerated titration", "run_in.size")
    study.button("Add a cohort at 10 mg").click()
    study.cell("dlt", 2).fill("no")
    study.cell("grade", 2).fill("2")
    assert study.headline() == "Escalate to 20 mg"
    study.page.get_by_label("Moderate events", exact=True).select_option("1")
    # The second such event: the cohort of one is filled to three at the same dose.
    expect(study.page.locator("#hypothetical")).to_contain_text("would be: Stay at 20 mg")


def test_a_backfill_patient_leaves_the_current_dose_alone(study):
    add(study, "Backfill", "backfill.cap")
    study.open_listing(TWO_COHORTS)
    study.button("Add a backfill patient at 10 mg").click()
    expect(study.advice).to_contain_text("1 pending")
    expect(study.advice).to_contain_text("Now at 20 mg")
    assert study.headline() == "Escalate to 40 mg"


def test_each_arm_has_its_own_advice_and_its_own_cohorts(study):
    add(study, "Arms", "arm[2].name")
    study.button("Add a cohort at 10 mg in B").click()
    expect(study.cell("arm", 4)).to_have_value("B")
    study.fill("dlt", (2, 3, 4), "no")
    titles = study.advice.locator(".df-advice .df-title")
    expect(titles).to_contain_text(["tart at 10 mg", "scalate to 20 mg"])
    study.page.get_by_label("What if the next cohort, at").select_option("20 mg in B")
    study.button("What if 3 of 3 have a DLT").click()
    expect(study.page.locator("#hypothetical")).to_contain_text("e-escalate to 10 mg")


def test_responses_are_entered_and_supposed(study):
    add(study, "Efficacy", "efficacy.at_least")
    study.button("Add a cohort at 10 mg").click()
    expect(study.cell("response", 2)).to_have_value("pending")
    study.fill("dlt", (2, 3, 4), "no")
    study.fill("response", (2, 3, 4), "no")
    study.page.get_by_label("Responses", exact=True).select_option("2")
    expect(study.settled("whatif").locator("[data-slot=tables]")).to_contain_text("2/3")
    assert study.download("Download the evidence by dose for Word")[1].startswith(b"PK")


def test_an_expansion_is_randomised_and_takes_its_patients(app):
    folder = EXAMPLES / "expansion"
    app.open_design((folder / "design.toml").read_text("utf-8"))
    app.open_listing((folder / "escalation.csv").read_bytes())
    app.page.get_by_label("from the seed").fill("5821")
    _, allocations = app.download("Download the randomisation list for Excel")
    expected = dosefind.randomise(folder / "design.toml", folder / "escalation.csv", seed=5821)
    rows = [*load_workbook(BytesIO(allocations)).active.values]
    assert [row[-1] for row in rows[1:]] == [*expected.to_frame()["dose"]]
    app.page.get_by_role("button", name="Add an expansion patient").first.click()
    expect(app.advice).to_contain_text("1 pending")
    assert "xpan" in app.headline()


def test_the_decision_to_expand_is_offered_and_recorded(tmp_path):
    study = dosefind.Study.start(tmp_path, EXAMPLES / "expansion/design.toml")
    advised = study.meet(EXAMPLES / "expansion/escalation.csv").recommendation.advice.expansion
    shown = Answer("study", study=tmp_path, **opening(tmp_path)()["inputs"]).data
    (arm,) = shown["arms"]
    doses = [each["amounts"] for each in arm["doses"] if each["advised"]]
    action = {"checksum": shown["checksum"], "decisions": [{"kind": arm["kind"], "doses": doses}]}
    assert Answer("study_decide", study=tmp_path, action=action).problems == []
    (meeting,) = study.log().meetings
    assert (meeting["decision"]["expansion"], meeting["departure"]) == ([*advised], False)


def test_each_arm_has_its_own_decision_and_one_that_is_closed_stays_closed(tmp_path):
    study = dosefind.Study.start(tmp_path, EXAMPLES / "two-schedules/design.toml")

    def decide(reason="", **changes):
        """What the page begins with, but for these kinds of decision."""
        shown = Answer("study", study=tmp_path, **opening(tmp_path)()["inputs"]).data
        decisions = [
            {
                "arm": arm["name"],
                "kind": changes.get(arm["name"], arm["kind"]),
                "doses": [each["amounts"] for each in arm["doses"] if each["advised"]],
                "cohort_size": str(arm["size"]),
            }
            for arm in shown["arms"]
        ]
        action = {"checksum": shown["checksum"], "decisions": decisions, "reason": reason}
        assert Answer("study_decide", study=tmp_path, action=action).problems == []
        decided = History.of(tmp_path).meetings[-1].decision.decided
        return [(each.action, each.dose) for each in decided]

    study.meet("QD: 1NNN")
    assert decide("Twice daily is given up", BID="close") == [("dose", 20), ("close", None)]
    study.meet("QD: 1NNN 2NNN")
    assert decide() == [("dose", 40), ("close", None)]


def test_a_rule_that_each_arm_states_is_edited_in_the_arm(tmp_path):
    dosefind.Study.start(tmp_path, EXAMPLES / "two-schedules/design.toml")
    draft = opening(tmp_path)()["inputs"]["draft"]
    form = Answer("design", draft=draft).data["sections"]
    fields = {field["key"]: field["typed"] for section in form for field in section["fields"]}
    assert fields["arm[2].stop.max_patients"] == "24"
    assert "stop.max_patients" not in fields
    draft |= {"file": None, "edits": [["arm[2].stop.max_patients", "value", "21"]]}
    (change,) = Answer("study", study=tmp_path, draft=draft).data["changes"]
    assert "was 24 patients, and is now 21 patients" in change


@pytest.mark.parametrize(
    ("table", "header"), [("[efficacy]", "outcome"), ('[[arm]]\nname = "A"', "arm")]
)
def test_scenarios_gain_the_columns_that_the_design_comes_to_need(table, header):
    content = b"scenario,10,20,40,80,160\nMine,0.1,0.2,0.3,0.4,0.5\n"
    mine = Answer("open_scenarios", file=file("mine.csv", content)).data["opened"]
    shown = Answer("scenarios", DESIGN + table, scenarios=mine).data["table"]
    assert shown["header"][:3] == ["scenario", header, "10"]
    assert shown["rows"][0][2:] == ["0.1", "0.2", "0.3", "0.4", "0.5"]
