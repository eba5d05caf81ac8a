"""A true trial, spoilt in one way or padded with harmless columns. All patients are invented."""

import tomllib
from datetime import date, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

import dosefind
from dosefind.files.listings.reader import read_trial
from tests.files.support import DOSES, counts, crm

quick = settings(derandomize=True, deadline=None, database=None, max_examples=150)

DESIGN = crm()
headers = st.text("bcfgjkqvwxz", min_size=4, max_size=9)
"""Without vowels, so that no header means anything."""


@st.composite
def trials(draw):
    """Three to six rising cohorts of three. Each has at most one DLT, in its first patient."""
    toxic = draw(st.lists(st.booleans(), min_size=3, max_size=6))
    return [
        {"patient": 101 + 3 * c + n, "cohort": c + 1, "dose": DOSES[c], "dlt": "NY"[dlt and not n]}
        for c, dlt in enumerate(toxic)
        for n in range(3)
    ]


def marked(usual, odd):
    """A column that says something else of the last patient, whose "N" is therefore untrue."""

    def corrupt(rows, header):
        return [row | {header: odd if row is rows[-1] else usual} for row in rows]

    return corrupt


def second_outcome(rows, header):
    said = ["DLT" if row["dlt"] == "Y" or row is rows[-1] else "No DLT" for row in rows]
    return [row | {header: text} for row, text in zip(rows, said, strict=True)]


def dose_given(rows, header):
    return [row | {header: f"{DOSES[0] if row is rows[-1] else row['dose']} mg"} for row in rows]


def visits(rows, header):
    return [{header if key == "patient" else key: row[key] for key in row} for row in rows * 2]


def running_totals(rows, header):
    return [
        {"cohort": row["cohort"], "dose": row["dose"], "N": n + 1, header: "",
         "DLTs": sum(earlier["dlt"] == "Y" for earlier in rows[:n])}
        for n, row in enumerate(rows)
        if n % 3 == 2
    ]  # fmt: skip


def first_dose_out_of_order(rows, header):
    days = [1000, *range(1, len(rows))]
    return [
        row | {header: date(2024, 1, 1) + timedelta(n)} for row, n in zip(rows, days, strict=True)
    ]


def empty_slot(rows, header):
    return [*rows, rows[-1] | {"patient": "", header: ""}]


def error_cell(rows, header):
    return [*rows[:-1], rows[-1] | {"dlt": "#REF!", header: ""}]


CORRUPTIONS = [
    marked("Y", "N"), marked("", "x"), marked("Completed", "Not evaluable"),
    marked("Treated", "Screen failure"), marked("Completed", "Ongoing"), marked(28, 4),
    marked("30 days", "2 days"), marked("QD", "BID"), marked("Arm A", "Arm B"),
    marked("mg", "mg/kg"),
    second_outcome, dose_given, visits, running_totals, first_dose_out_of_order,
    empty_slot, error_cell,
]  # fmt: skip


@settings(quick, max_examples=300)
@given(trials(), st.sampled_from(CORRUPTIONS), headers)
def test_a_corruption_is_a_question_that_each_answer_settles(rows, corrupt, header):
    data = corrupt(rows, header)
    questions = dosefind.read(DESIGN, data).questions
    assert questions
    for question in questions:
        for answer in question.answers:
            columns = tomllib.loads("\n".join(answer.lines()))
            after = dosefind.read(crm(columns=columns), data, **answer.options).questions
            assert (question.text, question.columns) not in [(q.text, q.columns) for q in after]


unknown_words = st.text("bcfgjkqvwxz", min_size=5, max_size=9)
usual_and_odd = st.one_of(
    st.lists(unknown_words, min_size=2, max_size=2, unique=True),
    st.tuples(st.just(""), unknown_words),
    st.sampled_from([("Y", "N"), ("N", "Y"), (1, 0), (0, 1), (1, 3), ("", "2026-01-05")]),
    st.tuples(st.integers(21, 100), st.integers(0, 15)),
)


@quick
@given(trials(), headers, usual_and_odd, st.data())
def test_an_odd_value_in_any_cohort_is_a_question_in_any_words(rows, header, values, data):
    odd = data.draw(st.sampled_from([row for row in rows if row["dlt"] == "N"]))
    spoilt = [row | {header: values[row is odd]} for row in rows]
    (question,) = dosefind.read(DESIGN, spoilt).questions
    assert question.columns == (header,)
    assert rows.index(odd) + 1 in question.rows


@quick
@given(trials(), headers, st.lists(unknown_words, min_size=3, max_size=3, unique=True))
def test_a_trait_or_a_measurement_needs_no_known_header(rows, header, words):
    for values in (words, [61.5, 88.2, 70.1, 104.9, 55.0, 79.3]):
        padded = [row | {header: values[n % len(values)]} for n, row in enumerate(rows)]
        assert read_trial(DESIGN, padded).records == read_trial(DESIGN, rows).records


HARMLESS = {
    "Age": st.integers(18, 90),
    "Sex": st.sampled_from("MF"),
    "Weight (kg)": st.floats(40, 120),
    "Site": st.sampled_from(["01", "02", "NE"]),
    "Prior therapy": st.sampled_from(["Y", "N", "", "Total gastrectomy", "Carboplatin Q3W"]),
    "Prior lines": st.integers(0, 5),
    "Smoking status": st.sampled_from(["Never", "Former", "Current", "Unknown"]),
    "ECOG": st.integers(0, 1),
    "Diagnosis": st.sampled_from(["ALL", "NSCLC", "NE tumour"]),
    "Date of birth": st.dates(date(1950, 1, 1), date(2000, 1, 1)),
    "Biopsy": st.sampled_from(["Done", "Failed", "NE", "pending"]),
    "Comments": st.sampled_from(
        ["", "No issues", "Scan pending", "Takes tablets with food", "G1 rash"]
    ),
}


@quick
@given(trials(), st.sets(st.sampled_from(sorted(HARMLESS))), st.data())
def test_harmless_columns_change_nothing(rows, names, data):
    padded = [{name: data.draw(HARMLESS[name]) for name in sorted(names)} | row for row in rows]
    plain, read = read_trial(DESIGN, rows), read_trial(DESIGN, padded)
    assert (read.records, read.current) == (plain.records, plain.current)
    assert sum(dlts for _, dlts, _, _ in counts(read).values()) == sum(
        r["dlt"] == "Y" for r in rows
    )
