"""Advice is for the data on the screen, and for nothing left over from others."""

from playwright.sync_api import expect

from dosefind.templates.starters import template_files

DATED = "patient,cohort,dose,dlt,start_date,dlt_date\n" + "".join(
    f"A{n},1,10,no,2026-01-0{n},\n" for n in (1, 2, 3)
)
LATER = DATED + "".join(f"B{n},2,20,yes,2026-03-0{n},2026-03-1{n}\n" for n in (1, 2, 3))


def test_a_new_cohort_states_no_follow_up_of_its_own(app):
    app.open_design(template_files("tite-crm")["design.toml"])
    app.button("Add a cohort at 5 mg").click()
    expect(app.cell("followup", 2)).to_have_value("")
    assert "needs the days followed" in app.headline()
    app.button("Add column").click()
    app.button("start_date").click()
    app.fill("start_date", (2, 3, 4), "2026-01-05")
    app.fill("dlt", (2, 3, 4), "no")
    app.page.get_by_label("As of").fill("2026-04-01")
    assert app.headline() == "Escalate to 10 mg"


def test_what_was_stated_about_one_listing_leaves_with_it(study):
    study.open_listing(DATED, "february.csv")
    study.page.get_by_label("As of").fill("2026-02-15")
    study.upload("previous", "january.csv", DATED.encode())
    expect(study.button("Stop comparing with january.csv")).to_be_visible()
    assert study.headline() == "Escalate to 20 mg"

    study.open_listing(LATER, "april.csv")
    assert study.headline() == "De-escalate to 10 mg"
    expect(study.page.locator("#cleared")).to_contain_text("As of, the comparison")
    expect(study.page.locator("#drop-previous")).to_be_hidden()


def test_rows_that_a_date_leaves_out_look_left_out_and_the_records_say_so(study):
    study.open_listing(LATER)
    study.page.get_by_label("As of").fill("2026-02-15")
    study.page.get_by_label("Current dose").fill("20")
    expect(study.cell("dlt", 5)).to_have_css("text-decoration-line", "line-through")
    expect(study.cell("dlt", 4)).to_have_css("text-decoration-line", "none")
    expect(study.page.locator("#patients .notice")).to_contain_text("after the cut-off (3)")
    report = study.download("Download the meeting report as HTML")[1].decode()
    assert "The date leaves out 3 rows" in report.partition('<div class="df-callout')[0]

    study.tab("Verify")
    study.button("Check this analysis").click()
    record = study.download("Download the record of this analysis as HTML")[1].decode()
    repeat = record.partition("How to repeat")[2]
    assert "<dt>Current dose</dt><dd>20 mg</dd><dt>As of</dt><dd>2026-02-15</dd>" in repeat


def test_an_extra_cell_is_a_fault_until_that_cell_is_corrected(study):
    study.upload("patients", "a.csv", b"patient,dose,dlt\n1,10,no\n2,10,no,yes\n3,10,no\n")
    study.button("Open it, to correct it here").click()
    study.cell("patient", 2).fill("one")
    assert "more cells than the 3 headers" in study.headline()
    study.cell("dlt", 3).fill("yes")
    study.cell("no header", 3).fill("")
    assert study.headline() == "Stay at 10 mg"


def test_the_undo_key_takes_back_the_last_step_whatever_was_typed_before(app):
    current, keys = app.page.get_by_label("Current dose"), app.page.keyboard
    current.press_sequentially("10")
    current.fill("")
    app.button("Remove row 12").click()
    expect(app.advice).to_contain_text("11 evaluated (0 DLTs)")
    keys.press("Control+z")
    expect(app.cell("patient", 12)).to_have_value("invented-11")
    expect(current).to_have_value("")
    assert app.headline() == "Stay at 35 mg"

    app.tab("Verify")
    keys.press("Control+Shift+z")  # The step is shown where it happens.
    expect(app.cell("patient", 12)).to_be_visible()
    expect(app.cell("patient", 12)).to_have_value("invented-12")
