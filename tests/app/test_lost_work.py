"""Nothing that was typed or opened is lost, or changed unasked."""

import tomllib

from playwright.sync_api import expect

from tests.app.support import DESIGN, LISTING, workbook

BORROWING = """\
doses = [10, 20]
target = 0.25

[model]
type = "hierarchical"
reference_dose = 20
mean = [-1, 0]   # From the toxicology report.
sd = [1, 0.5]
tau = { scale = [0.5, 0.25] }
history = [{ trial = "Invented", dose = 10, patients = 3, dlts = 0 }]
nonexchangeable = { mean = [0, 0], sd = [2, 1] }
"""


def test_undo_returns_to_what_was_entered_at_the_last_visit_to_a_field(study):
    entered = "0.04, 0.1, 0.2, 0.3, 0.5"
    study.tab("Design")
    study.field("model.skeleton").fill(entered)
    study.tab("Verify")
    study.tab("Design")
    study.field("model.skeleton").press("End")
    study.page.keyboard.type("x")
    study.button("Undo").click()
    expect(study.field("model.skeleton")).to_have_value(entered)


def test_closing_asks_first_while_only_undo_holds_the_patients(study):
    for replace in (study.button("Clear").click, lambda: study.open_listing("dose,dlt\n20,no\n")):
        study.cell("dose", 2).fill("10")
        replace()
        assert study.objects_to_closing()
        expect(study.page.locator("#unsaved")).to_contain_text("Undo brings them back")
        study.button("Undo").click()
        study.download("Download the data")
        expect(study.page.locator("#unsaved")).to_be_empty()
        assert not study.objects_to_closing()
        study.button("Undo").click()


def test_a_double_click_removes_one_row(app):
    app.button("Remove row 3").dblclick()
    expect(app.advice).to_contain_text("11 treated")
    expect(app.cell("patient", 3)).to_have_value("invented-03")


def test_adding_a_model_and_suggesting_a_prior_keep_the_comments(app):
    text = DESIGN.replace("[model]\n", "[model]  # Agreed.\n# By the committee.\n")
    text = text.replace("1.34\n", "1.34  # As published.\n")
    app.open_design(text).tab("Design")
    app.button("Add a model to average over").click()
    expect(app.field("model[2].skeleton")).to_be_visible()
    added = app.saved_design()
    app.button("Suggest a prior…").click()
    app.page.get_by_label("Model", exact=True).select_option("crm")
    app.button("Use this prior").click()
    expect(app.field("model.skeleton")).to_be_visible()
    for saved in (added, app.saved_design()):
        for comment in ("Agreed", "By the committee", "As published"):
            assert saved.partition("[stop]")[0].count(f"# {comment}.") == 1


def test_a_type_that_is_chosen_again_has_all_its_settings(app):
    app.tab("Design")
    app.open_design(BORROWING)
    app.field("model.type").select_option("crm")
    expect(app.field("model.skeleton")).to_be_visible()
    app.field("model.type").select_option("hierarchical")
    expect(app.field("model.reference_dose")).to_have_value("20")
    saved = app.saved_design()
    assert tomllib.loads(saved) == tomllib.loads(BORROWING)
    assert "# From the toxicology report." in saved


def test_an_edit_changes_no_other_cell_of_the_download(study):
    lines = ["patient,dose,dlt,comment", "001,10,no,- rash ", "002,10,no,=", '003,10,no,"a, b"']
    study.open_listing("\r\n".join(lines))
    study.cell("comment", 3).fill("=1+1")
    lines[2] = "002,10,no,'=1+1"
    assert study.download("Download the data")[1].decode("utf-8-sig").splitlines() == lines


def test_a_table_that_stands_for_several_sheets_is_edited_only_once_they_are_chosen(study):
    study.open_listing(workbook(LISTING[1:5], more=[LISTING[1], *LISTING[5:]]), "sites.xlsx")
    expect(study.cell("DLTYN", 2)).not_to_be_editable()
    study.button("Remove row 2").click()
    assert "Which are to be read?" in study.headline()
    study.button("Read them as one listing").click()
    assert study.headline() == "Stay at 20 mg"
    study.cell("DLTYN", 6).fill("N")
    assert study.headline() == "Escalate to 40 mg"
