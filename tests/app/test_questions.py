"""The reader's questions, as choices in the grid."""

import tomllib
from hashlib import sha256

from playwright.sync_api import expect

ADSL = "USUBJID,COHORT,DOSE\n" + "".join(
    f"S{n},{1 + n // 3},{10 + n // 3 * 10}\n" for n in range(6)
)
ADAE = b"USUBJID,AEDECOD,DLTFL\nS1,Nausea,\nS4,Rash,\nS4,ALT increased,Y\n"


def test_an_answer_is_written_in_the_design_and_can_be_taken_back(study):
    rows = "".join(f"{n},1,10,{toxic}\n" for n, toxic in enumerate(["no", "no", "yes"]))
    study.open_listing(f"patient,cohort,Amount,Limiting?\n{rows}")
    study.button('"Amount" holds it').click()
    study.button('"Limiting?" holds it').click()
    assert study.headline() == "Stay at 10 mg"
    expect(study.page.locator("#unsaved")).to_contain_text("design")

    study.tab("Design")
    assert tomllib.loads(study.saved_design())["columns"] == {"dose": "Amount", "dlt": "Limiting?"}
    study.field("columns.dlt").fill("")
    study.tab("Trial")
    assert "no column for dlt" in study.headline()


def test_a_question_marks_its_column_and_rows_left_out_are_struck(study):
    rows = [f"{n},{arm},1,10,{'yes' if arm == 'B' else 'no'}" for n, arm in enumerate("AAABBB")]
    study.open_listing("\n".join(["patient,Arm,cohort,dose,dlt", *rows]))
    expect(study.page.locator("#patients [aria-invalid]").first).to_be_visible()
    study.button('Read only the rows with "A"').click()
    assert study.headline() == "Escalate to 20 mg"
    expect(study.page.locator("#patients .left-out")).to_have_count(3)
    study.button("Add a cohort at 20 mg").click()
    expect(study.advice).to_contain_text("6 treated")


def test_adverse_events_come_from_a_second_file(study):
    study.open_listing(ADSL, "adsl.csv")
    assert "no column for dlt" in study.headline()
    study.upload("events", "adae.csv", ADAE)
    expect(study.button("Stop using adae.csv")).to_be_visible()
    assert study.headline() == "Stay at 20 mg"
    expect(study.cell("USUBJID", 6)).to_have_attribute("data-mark", "dlt")
    expect(study.button("Add the next cohort")).to_be_disabled()
    report = study.download("Download the meeting report as HTML")[1].decode()
    assert sha256(ADAE).hexdigest() in report
    assert sha256(ADSL.encode()).hexdigest() in report
