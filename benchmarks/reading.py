"""Reading trial data, from a few cohorts to a listing at the size limit. The data are invented."""

import csv
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import xlsxwriter

import dosefind
from benchmarks.harness import Row, process, timed
from dosefind.files.listings.reader import Upload, read_trial
from dosefind.files.tables.source import MAX_ROWS

DOSES = [1, 2.5, 5, 10, 25]
DESIGN = {
    "doses": DOSES,
    "unit": "mg",
    "target": 0.25,
    "model": {"type": "crm", "skeleton": [0.05, 0.12, 0.25, 0.4, 0.55], "variance": 1.34},
}
_READ = f"""
import sys, dosefind
from dosefind.files.listings.reader import read_trial
read_trial(dosefind.load_design({DESIGN}), sys.argv[1])
"""


def listing(patients: int) -> Iterator[list[object]]:
    yield ["USUBJID", "Cohort", "Dose (mg)", "DLT?", "TRTSDT", "Site", "Age", "Sex", "LDH", "Notes"]
    for number in range(patients):
        cohort, start = number // 3, date(2020, 1, 1) + timedelta(number // 100)
        dlt = "N" if number % 7 else "Y"
        others = [30 + number % 50, "MF"[number % 2], 150 + number % 301, f"Seen in room {number}"]
        yield [f"P{number:06}", cohort + 1, DOSES[cohort % 5], dlt, str(start), "Zürich", *others]


def measure() -> Iterator[Row]:
    design = dosefind.load_design(DESIGN)
    counts = [{"cohort": c, "dose": d, "patients": 3, "dlts": 0} for c, d in enumerate(DOSES, 1)]
    small = Upload("a.csv", "\n".join(",".join(map(str, row)) for row in listing(30)).encode())
    outcomes = "1NNN 2NNN 3NTN 3NNN 4TNT 3NNN 3NTN 3NNN 4NNT 4NTN"
    yield Row("Read an outcome string, 10 cohorts", timed(lambda: read_trial(design, outcomes)))
    yield Row("Read a list of 5 dicts", timed(lambda: read_trial(design, counts)))
    yield Row("Read a CSV file, 30 patients", timed(lambda: read_trial(design, small)))
    yield Row("Replay 10 cohorts of a CRM", timed(lambda: dosefind.replay(design, outcomes)))

    with TemporaryDirectory() as folder:
        text, book = Path(folder, "listing.csv"), Path(folder, "listing.xlsx")
        with text.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(listing(MAX_ROWS))
        with xlsxwriter.Workbook(book) as workbook:
            sheet = workbook.add_worksheet()
            for number, row in enumerate(listing(MAX_ROWS)):
                sheet.write_row(number, 0, row)
        for kind, path in (("a CSV file", text), ("a workbook", book)):
            seconds = timed(lambda path=path: read_trial(design, path))
            _, megabytes = process("-c", _READ, path, repeats=1)
            yield Row(f"Read {kind}, {MAX_ROWS:,} patients", seconds, 2, megabytes)
