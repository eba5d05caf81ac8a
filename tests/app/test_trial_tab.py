"""The Trial tab, in a real browser."""

from hashlib import sha256
from io import BytesIO

from docx import Document
from openpyxl import load_workbook
from playwright.sync_api import expect

from tests.app.support import LISTING, workbook


def test_upload_a_workbook_correct_a_patient_and_download_the_report(study, server):
    original = workbook(LISTING)
    study.upload("patients", "listing.xlsx", original)
    expect(study.cell("USUBJID", 7)).to_have_value("005")
    assert study.headline() == "Stay at 20 mg"
    study.settled("advice").locator("summary").scroll_into_view_if_needed()
    expect(study.task("advice").locator("svg")).to_have_count(2)
    _, report = study.download("Download the meeting report as HTML")
    assert sha256(original).hexdigest() in report.decode()

    study.cell("DLTYN", 7).fill("N")
    assert study.headline() == "Escalate to 40 mg"
    name, data = study.download("Download the data")
    assert name == "listing (edited).xlsx"
    rows = list(load_workbook(BytesIO(data))["DLTs"].values)
    assert rows[0][0] == "Invented listing"
    assert rows[6] == ("005", "B", "C2", 20, "N")

    name, report = study.download("Download the meeting report for Word")
    words = "".join(Document(BytesIO(report)).element.itertext())
    assert name == "listing (edited) - meeting report.docx"
    assert "Escalate to 40 mg" in words
    assert sha256(data).hexdigest() in words
    assert [path for path in server.folder.rglob("*") if path.is_file()] == []
    assert study.page.evaluate("[localStorage.length, sessionStorage.length]") == [0, 0]


def test_the_previous_listing_shows_what_was_corrected(study):
    study.upload("patients", "may.xlsx", workbook(LISTING))
    expect(study.cell("USUBJID", 7)).to_have_value("005")
    study.upload("previous", "bad.csv", b"dose,dlt\n10,maybe\n")
    expect(study.page.locator("#previous-fault")).to_contain_text('"maybe" is not an outcome')
    expect(study.page.locator("#patients .fault-row")).to_have_count(0)

    april = workbook([*LISTING[:6], ["005", "B", "C2", 20, "N"]])
    study.upload("previous", "april.xlsx", april)
    expect(study.advice).to_contain_text("corrects or drops what the previous one said of 005")
    assert study.headline() == "Stay at 20 mg"
    _, report = study.download("Download the meeting report as HTML")
    assert sha256(april).hexdigest() in report.decode()
    _, tables = study.download("Download the meeting report's tables for Excel")
    changes = [row[:2] for row in load_workbook(BytesIO(tables))["changes"].values]
    assert changes[1:] == [("005", "corrected"), ("006", "new")]

    study.button("Stop comparing with april.xlsx").click()
    expect(study.settled("advice")).not_to_contain_text("previous")


def test_a_trial_can_be_run_from_the_keyboard(study):
    keys = study.page.keyboard
    study.button("Add a cohort at 10 mg").press("Enter")
    assert study.headline() == "Wait for the pending outcomes"
    for name in ("P1", "P2", "P3"):
        keys.type(name)
        keys.press("ArrowDown" if name != "P3" else "ArrowUp")
    keys.press("ArrowUp")
    for _ in range(3):
        keys.press("Tab")
    for _ in range(3):
        keys.type("no")
        keys.press("Enter")
    assert study.headline() == "Escalate to 20 mg"
    keys.press("Escape")
    expect(study.button("Add a cohort at 20 mg")).to_be_focused()
    keys.press("Enter")
    expect(study.cell("cohort", 5)).to_have_value("2")
    for _ in range(4):
        keys.press("ArrowRight")
    keys.press("Enter")
    expect(study.cell("dlt", 7)).to_have_count(0)
    expect(study.cell("patient", 2)).to_have_value("P1")

    study.page.get_by_role("tab", name="Trial").press("ArrowLeft")
    expect(study.field("doses")).to_be_visible()


def test_cells_can_be_pasted_and_columns_added(study):
    study.cell("patient", 2).evaluate(
        """(cell, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            cell.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
        }""",
        "a\t1\t10\tno\r\nb\t1\t10\tno\r\n<b>c</b>\t1\t10\tNE\r\n",
    )
    expect(study.advice).to_contain_text("1 not evaluable (<b>c</b>)")
    study.button("Add column").click()
    study.button("backfill").click()
    expect(study.task("advice")).to_contain_text("dlt, backfill")


def test_a_bad_value_is_explained_beside_its_cell_and_nothing_typed_is_lost(app):
    app.cell("patient", 3).fill("typed by hand")
    app.cell("dlt", 5).fill("maybe")
    expect(app.cell("dlt", 5)).to_have_attribute("aria-invalid", "true")
    note = app.page.locator("tr:has([aria-invalid]) + tr")
    expect(note).to_contain_text('"maybe" is not an outcome')
    expect(app.cell("dlt", 5)).to_have_value("maybe")
    expect(app.cell("dlt", 5)).to_be_focused()
    expect(app.advice).to_be_empty()
    expect(app.page.locator("#reports button").first).to_be_disabled()

    app.button("no").click()
    assert app.headline() == "Stay at 35 mg"
    expect(app.cell("patient", 3)).to_have_value("typed by hand")
    expect(app.page.locator("#patients [aria-invalid]")).to_have_count(0)

    app.page.get_by_label("As of").fill("soon")
    expect(app.page.locator("#as_of-fault")).to_contain_text('"soon"')


def test_a_bad_file_is_explained_and_replaces_nothing(app):
    app.cell("patient", 3).fill("typed by hand")
    for name, content, message in [
        ("photo.png", b"\x89PNG\0\0\0", "not a table"),
        ("labs.csv", b"patient,sodium\n1,140\n", "no column for dose"),
        ("huge.csv", b"0" * 5_000_001, "larger than the limit of 5 MB"),
        ("faulty.csv", b"dose,dlt\n5,UNK\n", '"UNK" is not an outcome'),
    ]:
        app.upload("patients", name, content)
        expect(app.task("open_patients")).to_contain_text(message)
        expect(app.cell("patient", 3)).to_have_value("typed by hand")

    app.button("Open it, to correct it here").click()
    expect(app.cell("dlt", 2)).to_have_attribute("aria-invalid", "true")
    expect(app.page.locator("#unsaved")).to_contain_text("Undo brings them back")
    app.button("Undo").click()
    expect(app.cell("patient", 3)).to_have_value("typed by hand")


def test_advice_for_earlier_inputs_is_never_shown_as_current(open_app, server):
    """The server's answers are held back here, so that they arrive after the next edit."""
    held, holding, ends = [], [], []

    def relay(socket):
        ends.append(socket)
        socket.connect_to_server().on_message(
            lambda message: held.append(message) if holding else socket.send(message)
        )

    app = open_app(server.address, lambda page: page.route_web_socket("**/websocket/", relay))
    readable = app.task("advice").locator("[data-slot]:not([inert]):not(:empty)")
    expect(readable).to_have_count(3)
    holding.append(True)
    app.cell("dlt", 12).fill("no")
    assert readable.count() == 0
    assert "Stay" not in app.page.locator("body").inner_text()
    assert app.button("Download the meeting report as HTML").is_disabled()
    assert app.button("Add the next cohort").is_disabled()

    while not any("Escalate to 50 mg" in message for message in held):
        app.page.evaluate("new Promise(requestAnimationFrame)")
    app.advice.evaluate(
        """slot => {
            window.shown = [];
            new MutationObserver(() => shown.push(slot.textContent))
                .observe(slot, { childList: true });
        }"""
    )
    app.cell("dlt", 12).fill("yes")
    while held:
        ends[0].send(held.pop(0))
    holding.clear()
    assert app.headline() == "Stay at 35 mg"
    shown = app.page.evaluate("shown")
    assert shown
    assert not any("Escalate" in text for text in shown)


def test_a_hypothetical_cohort_is_marked_and_stays_out_of_the_data(app):
    app.button("What if 3 of 3 have a DLT").click()
    box = app.page.locator("#hypothetical")
    expect(box).to_contain_text("Hypothetical: if 3 of 3 more patients at 35 mg had a DLT")
    # Four DLTs in six patients eliminate the dose.
    expect(box).to_contain_text("The advice would be: De-escalate")
    assert app.headline() == "Stay at 35 mg"
    expect(app.page.locator("#unsaved")).to_be_empty()
    assert len(app.download("Download the data")[1].splitlines()) == 13
    report = app.download("Download the meeting report as HTML")[1].decode()
    assert "12 treated" in report
    assert "Hypothetical" not in report

    app.cell("dlt", 12).fill("no")
    assert not box.is_visible()


def test_a_stated_current_dose_does_not_outlast_the_next_cohort(app):
    current = app.page.get_by_label("Current dose")
    current.fill("10")
    assert app.headline() == "Escalate to 20 mg"
    app.button("Add a cohort at 20 mg").click()
    expect(current).to_have_value("")
    expect(app.advice).to_contain_text("Now at 20 mg, cohort 5")


def test_the_rest_of_the_report_follows_the_data(app):
    app.page.locator("summary").click()
    expect(app.settled("meeting")).to_contain_text("invented-11")
    app.cell("patient", 12).fill("renamed")
    expect(app.settled("meeting")).to_contain_text("renamed")


def test_browser_tabs_are_kept_apart(app, open_app, server):
    app.cell("dlt", 12).fill("no")
    assert app.headline() == "Escalate to 50 mg"
    other = open_app(server.address, lambda page: None)
    assert other.headline() == "Stay at 35 mg"
    other.button("Clear").click()
    assert other.headline() == "Start at 5 mg"
    assert app.headline() == "Escalate to 50 mg"


def test_closing_asks_first_only_while_edits_are_unsaved(open_app, server):
    app = open_app(server.address, lambda page: None)
    assert not app.objects_to_closing()
    app.cell("dlt", 12).fill("no")
    app.download("Download the data")
    expect(app.page.locator("#unsaved")).to_be_empty()
    assert not app.objects_to_closing()

    app.cell("dlt", 12).click()
    app.page.keyboard.type("!")
    with app.page.expect_event("dialog") as asked:
        app.page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    expect(app.cell("dlt", 12)).to_have_value("no!")
