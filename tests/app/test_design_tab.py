"""The Design tab, in a real browser."""

import tomllib

import pytest
from playwright.sync_api import expect

import dosefind
from dosefind.planning.calibration.prior import POOR
from tests.app.support import DESIGN

UNCOVERED = DESIGN + '\n[columns]\ndlt = "Toxic?"   # The site\'s header.\nignore = ["Notes"]\n'


@pytest.fixture
def study(open_app, server):
    app = open_app(server.address, design=UNCOVERED, reuse=True)
    app.tab("Design")
    return app


def test_the_forms_change_only_what_is_edited(study):
    assert study.download("Download the design") == ("study.toml", UNCOVERED.encode())
    study.field("target").fill("30%")
    study.field("stop.max_patients").fill("24")
    expect(study.field("interval")).to_have_attribute("placeholder", "0.25, 0.35")
    expect(study.settled("checks")).to_contain_text("above 25% and at most 35%")
    expect(study.task("checks").locator("[data-slot=prior] svg")).to_be_visible()
    expected = UNCOVERED.replace("target = 0.25", "target = 0.3").replace("= 18", "= 24")
    assert study.saved_design() == expected


def test_a_bad_setting_is_explained_beside_its_field_and_withdraws_the_advice(study):
    study.field("model.skeleton").fill("0.05, 0.12, 0.25, 0.4")
    fault = study.page.locator('[data-key="model.skeleton"] .fault')
    expect(fault).to_contain_text("4 values for 5 doses")
    expect(study.field("model.skeleton")).to_have_value("0.05, 0.12, 0.25, 0.4")

    study.tab("Trial")
    expect(study.settled("advice")).to_contain_text("There is no advice")
    expect(study.advice).to_be_empty()
    study.button("Show me").click()
    expect(study.field("model.skeleton")).to_be_focused()
    study.page.keyboard.press("End")
    study.page.keyboard.type(", 0.6")
    expect(fault).to_be_empty()
    study.tab("Trial")
    assert study.headline() == "Start at 10 mg"


def test_a_prior_is_suggested_for_new_doses_and_all_else_stays(study):
    study.field("doses").fill("10, 20, 40")
    expect(study.settled("checks")).to_contain_text("5 values for 3 doses")
    study.button("Suggest a prior…").click()
    study.page.get_by_label("The dose most likely to be the MTD").select_option("40")
    study.button("Use this prior").click()
    expect(study.page.locator("#design-name")).to_have_text("Invented study")
    text = study.saved_design()
    assert tomllib.loads(text)["model"]["skeleton"][2] == 0.25
    assert text.endswith(UNCOVERED[UNCOVERED.index("[stop]") :])


def test_a_blrm_prior_has_the_rates_that_were_guessed(study):
    study.button("Suggest a prior…").click()
    study.page.get_by_label("Model", exact=True).select_option("blrm")
    guesses = {"Low dose": ("5%", "3%"), "High dose": ("0.35", "80%")}
    for row, (best, highest) in guesses.items():
        study.page.get_by_label(f"{row}, best guess").fill(best)
        study.page.get_by_label(f"{row}, highest plausible").fill(highest)
    study.button("Use this prior").click()
    expect(study.settled("suggest_prior")).to_contain_text("is not above")
    study.page.get_by_label("Low dose, highest plausible").fill("35%")
    study.page.keyboard.press("Enter")
    expect(study.field("model.type")).to_have_value("blrm")
    design = tomllib.loads(study.saved_design())
    low, *_, high = dosefind.recommend(design).doses
    found = [low.median, low.upper, high.median, high.upper]
    assert found == pytest.approx([0.05, 0.35, 0.35, 0.8], abs=POOR)


def test_the_text_and_the_forms_follow_each_other(study):
    text = study.page.get_by_label("The design as TOML")
    study.field("unit").fill("µg")
    study.button("Text, with every setting").click()
    expect(text).to_have_value(UNCOVERED.replace('"mg"', '"µg"'))
    text.fill("doses = [1, 2")
    expect(study.page.locator("#design-faults")).to_contain_text("not valid TOML")
    expect(text).to_have_value("doses = [1, 2")
    text.fill(DESIGN.replace("160", "120"))
    study.button("Forms").click()
    expect(study.field("doses")).to_have_value("10, 20, 40, 80, 120")


def test_models_can_be_added_retyped_and_removed(study):
    study.button("Add a model to average over").click()
    study.field("model[2].skeleton").fill("0.01 0.02 0.05 0.1 0.25")
    study.field("model[2].type").select_option("blrm")
    expect(study.page.locator('[data-key="model[2].mean"] .fault')).to_contain_text("is missing")
    study.field("model[2].type").select_option("crm")
    expect(study.field("model[2].skeleton")).to_have_value("0.01, 0.02, 0.05, 0.1, 0.25")
    study.button("Remove: Model 1").click()
    expect(study.field("model.skeleton")).to_be_visible()
    saved = tomllib.loads(study.saved_design())
    assert saved["model"] == [
        {"type": "crm", "skeleton": [0.01, 0.02, 0.05, 0.1, 0.25], "variance": 1.34}
    ]


def test_a_bad_file_replaces_nothing_and_a_template_can_be_undone(study):
    study.field("name").fill("Typed by hand")
    study.upload("design", "other.toml", DESIGN.replace("0.25\n", "25\n").encode())
    expect(study.task("open_design")).to_contain_text("For 25%, write 0.25")
    expect(study.field("name")).to_have_value("Typed by hand")

    study.button("Start from a template…").click()
    study.page.get_by_role("button", name="boin The").click()
    expect(study.field("model.type")).to_have_value("boin")
    study.button("Undo").click()
    expect(study.field("name")).to_have_value("Typed by hand")
