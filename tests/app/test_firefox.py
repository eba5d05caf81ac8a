"""A trial in Firefox, whose keys, files and styles are not Chromium's."""

import time

from tests.app.bidi import CONTROL, firefox_page
from tests.app.driver import PATIENCE
from tests.app.support import DESIGN, LISTING, workbook

ADVICE = "[data-task=advice][data-state=done] > [data-slot=advice]"


def downloaded(path):
    """The browser keeps an empty file in its place until it is whole."""
    deadline = time.monotonic() + PATIENCE
    while not (path.exists() and path.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.02)
    return path.read_text("utf-8")


def test_a_listing_is_opened_corrected_and_reported_in_firefox(firefox, server, tmp_path):
    (design := tmp_path / "study.toml").write_text(DESIGN)
    (listing := tmp_path / "listing.xlsx").write_bytes(workbook(LISTING))
    with firefox_page(firefox, tmp_path) as page:
        page.open(server.address)
        assert "Stay at 35 mg" in page.text(ADVICE)
        page.upload("#design-file", design)
        page.text("#design-name", "Invented study")
        page.upload("#patients-file", listing)
        assert "Stay at 20 mg" in page.text(ADVICE, "listing.xlsx")

        page.click('[aria-label="DLTYN, row 7"]')
        page.press(CONTROL + "a", "N")
        assert "Escalate to 40 mg" in page.text(ADVICE)
        page.press(CONTROL + "z")
        assert "Stay at 20 mg" in page.text(ADVICE)
        page.click('[aria-label="Remove row 3"]', times=2)
        assert "5 treated" in page.text(ADVICE)

        page.click("#tab-design")
        page.click("#field-target")
        page.press(CONTROL + "a", *"40%")
        assert "above 35% and at most 45%" in page.text("[data-task=checks][data-state=done]")
        page.click("#tab-trial")
        page.text(ADVICE)
        page.click('#reports [data-suffix=".html"]')
        report = downloaded(tmp_path / "listing (edited) - meeting report.html")
        assert "5 treated" in report
        assert "target = 0.4" in report
        assert page.errors == []
