"""Designs and files for the reader's tests. All the patients are invented."""

import io
from textwrap import dedent

import pytest
import xlsxwriter

from dosefind import InputError, load_design
from dosefind.files.listings.reader import Upload, read_trial

DOSES = (1, 2.5, 5, 10, 25, 50)


def blrm(doses=DOSES, **settings):
    model = {"type": "blrm", "reference_dose": doses[-1], "mean": [-2, 0], "sd": [1, 0.3]}
    return load_design(
        {"doses": list(doses), "unit": "mg", "target": 0.25, "model": model, **settings}
    )


def crm(doses=DOSES, **settings):
    skeleton = [(level + 1) / (2 * len(doses)) for level in range(len(doses))]
    return blrm(doses, model={"type": "crm", "skeleton": skeleton, "sd": 1}, **settings)


def csv(text, encoding="utf-8"):
    return Upload("patients.csv", dedent(text).lstrip("\n").encode(encoding))


def workbook(sheets, merged=()):
    """Sheets as {name: rows}; `merged` ranges are (top, left, bottom, right, value)."""
    buffer = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "dd/mm/yyyy"}
    with xlsxwriter.Workbook(buffer, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            for cells in merged:
                sheet.merge_range(*cells)
    return Upload("patients.xlsx", buffer.getvalue())


def read(text, design=None, **options):
    return read_trial(design or crm(), csv(text), **options)


def refusal(data, design=None, **options):
    with pytest.raises(InputError) as caught:
        read_trial(design or crm(), csv(data) if isinstance(data, str) else data, **options)
    return str(caught.value)


def counts(trial):
    """{dose: (evaluated, dlts, pending, not evaluable)}"""
    totals = {}
    for record in trial.records:
        before = totals.get(record.dose, (0, 0, 0, 0))
        totals[record.dose] = tuple(a + b for a, b in zip(before, record[1:5], strict=True))
    return totals


def codes(trial):
    return [warning.code for warning in trial.warnings]
