"""Whatever the page asks for can be given on the page."""

import tomllib

from playwright.sync_api import expect

from dosefind.templates.starters import template_files
from tests.app.support import DESIGN, workbook

LATE = DESIGN + "\n[followup]\nwindow = 28\n"


def test_edited_scenarios_follow_the_doses(study):
    study.tab("Plan")
    study.cell("scenario", 2).fill("Mine")
    study.cell("20", 2).fill("0.31")
    study.tab("Design")
    study.field("doses").fill("10, 20, 45, 80, 160")
    study.tab("Plan")
    expect(study.cell("45", 2)).to_have_attribute("aria-invalid", "true")
    expect(study.page.locator("#scenarios-name")).to_contain_text("so without 40")
    study.cell("45", 2).fill("0.4")
    assert (
        b"scenario,10,20,45,80,160\r\nMine,0.25,0.31,0.4,"
        in (study.download("Download the scenarios")[1])
    )


def test_a_cohort_is_added_above_the_footnotes_with_the_next_label(study):
    rows = "".join(f"{n},Cohort A,10,no\n" for n in (1, 2, 3))
    study.open_listing(f"patient,cohort,dose,dlt\n{rows},,,\nSource: invented for this test,,,\n")
    study.button("Add a cohort at 20 mg").click()
    expect(study.cell("cohort", 5)).to_have_value("Cohort B")
    expect(study.cell("patient", 9)).to_have_value("Source: invented for this test")
    expect(study.advice).to_contain_text("Now at 20 mg, Cohort B", ignore_case=True)


def test_a_new_cohort_never_repeats_a_number(study):
    rows = "1,10,no,no\n" * 3 + "2,20,no,no\n" * 3 + "3,10,no,yes\n"
    study.open_listing("cohort,dose,dlt,backfill\n" + rows)
    study.button("Add a cohort at 40 mg").click()
    expect(study.cell("cohort", 9)).to_have_value("4")


def test_a_file_that_asks_for_a_date_or_a_dose_opens_and_takes_it(app):
    app.open_design(LATE).open_listing("dose,dlt,start_date\n10,pending,2026-01-05\n", "a.csv")
    assert "“As of”" in app.headline()
    app.page.get_by_label("As of").fill("2026-01-12")
    expect(app.advice).to_contain_text("1 pending")

    app.open_listing("dose,dlt,followup\n" + "10,no,28\n" * 3 + "20,yes,9\n20,no,28\n", "b.csv")
    app.button("The trial is at 20 mg").click()
    expect(app.page.get_by_label("Current dose")).to_have_value("20")
    expect(app.advice).to_contain_text("Now at 20 mg")


def test_a_date_can_be_typed_in_full_among_others(study):
    rows = [["dose", "dlt", "start_date"], *([10, "no", f"{day}/03/2026"] for day in (13, 14, 15))]
    study.open_listing(workbook(rows), "dates.xlsx")
    study.cell("start_date", 4).fill("2026-04-10")
    assert study.headline() == "Escalate to 20 mg"


def test_a_wide_listing_keeps_the_id_and_the_last_row_in_view(study):
    header = ["Site", "patient", *(f"Comment {n}" for n in range(7)), "cohort", "dose", "dlt"]
    rows = [["A", f"P{n}", *["some words"] * 7, 1 + n // 3, 10, "no"] for n in range(30)]
    study.open_listing(workbook([header, *rows]), "wide.xlsx")
    study.headline()

    def is_uncovered(cell):
        return cell.evaluate(
            """cell => {
                const { left, right, top, bottom } = cell.getBoundingClientRect();
                const at = (y) => document.elementFromPoint((left + right) / 2, y);
                return at(top + 2) === cell && at(bottom - 2) === cell;
            }"""
        )

    assert is_uncovered(study.cell("patient", 31))
    study.cell("dlt", 31).click()
    assert is_uncovered(study.cell("patient", 31))


def test_a_fault_withdraws_the_grey_defaults_and_is_told_in_the_forms_words(study):
    study.tab("Design")
    expect(study.field("interval")).to_have_attribute("placeholder", "0.2, 0.3")
    study.field("limits.max_step_up").fill("on")
    study.field("doses").fill("20, 10")
    expect(study.field("interval")).to_have_attribute("placeholder", "")
    checks = study.settled("checks")
    expect(checks).to_contain_text("“Doses, lowest first”: 20, 10 is not increasing")
    expect(checks).to_contain_text("“Most levels up in one step”: on does not say how much")

    study.button("Undo").click()
    study.button("Undo").click()
    expect(study.field("limits.max_step_up")).to_have_value("")
    study.field("interval").fill("16% to 33%")
    assert tomllib.loads(study.saved_design())["interval"] == [0.16, 0.33]


def test_a_first_dose_that_the_prior_bars_is_marked(app):
    app.open_design(template_files("blrm")["design.toml"]).tab("Design")
    app.field("start").fill(app.field("doses").input_value().rpartition(" ")[2])
    expect(app.field("start")).to_have_attribute("aria-invalid", "true")
    fault = app.page.locator("[data-key=start] .fault")
    expect(fault).to_contain_text("“Bar a dose if P(overdosing) is above” is 0.25")
    expect(fault).not_to_contain_text("limits.")
