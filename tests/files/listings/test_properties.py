from contextlib import suppress
from datetime import date, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from dosefind import InputError
from dosefind.files.listings.reader import Upload, read_trial
from tests.files.support import DOSES, blrm, counts, crm

quick = settings(derandomize=True, deadline=None, database=None, max_examples=100)

DESIGN = blrm()
LATE = crm(followup={"window": 28})
DAY_0 = date(2026, 1, 1)

outcomes = st.sampled_from(["yes", "no", "pending", "", "NE"])
cohorts = st.lists(
    st.tuples(st.sampled_from(DOSES), st.lists(outcomes, min_size=1, max_size=5)),
    min_size=1,
    max_size=12,
)


def patients(trial):
    return [
        {"patient": f"{c}-{p}", "cohort": f"C{c}", "dose": dose, "dlt": dlt,
         "start_date": DAY_0 + timedelta(10 * c + p // 2)}
        for c, (dose, dlts) in enumerate(trial, 1)
        for p, dlt in enumerate(dlts)
    ]  # fmt: skip


@quick
@given(cohorts, st.sampled_from(["cohort", "start_date", "neither"]), st.randoms())
def test_shuffling_changes_nothing(trial, without, random):
    rows = [{key: row[key] for key in row if key != without} for row in patients(trial)]
    read = read_trial(DESIGN, rows)
    assert read_trial(DESIGN, random.sample(rows, len(rows))) == read
    assert read.current == trial[-1][0]


@quick
@given(cohorts, st.integers(0, 5))
def test_splitting_rows_changes_nothing(trial, cut):
    def grouped(parts):
        return [
            {"cohort": c, "dose": dose, "patients": part.count("yes") + part.count("no"),
             "dlts": part.count("yes"), "pending": part.count("pending") + part.count(""),
             "not evaluable": part.count("NE")}
            for c, (dose, dlts) in enumerate(trial, 1)
            for part in parts(dlts)
        ]  # fmt: skip

    def by_cohort(rows):
        read = read_trial(blrm(columns={"distinct_rows": True}), rows)
        return [(counts(read.through(c)), read.through(c).current) for c in range(len(trial))]

    whole = by_cohort(grouped(lambda dlts: [dlts]))
    assert by_cohort(grouped(lambda dlts: [dlts[:cut], dlts[cut:]])) == whole
    assert by_cohort(patients(trial)) == whole


@quick
@given(st.lists(st.tuples(outcomes, st.integers(0, 40)), min_size=1))
def test_a_pending_patient_never_acts_as_a_no(rows):
    data = [{"dose": 5, "dlt": dlt, "followup": days} for dlt, days in rows]
    total = read_trial(LATE, data).accounting
    assert total.evaluated - total.dlts == sum(dlt == "no" and days >= 28 for dlt, days in rows)
    assert total.treated == total.evaluated + total.pending + total.not_evaluable == len(rows)


cell = st.one_of(
    st.sampled_from([1, 5, "no", "yes", "", "2026-01-05", "Total", "03/04/2026"]),
    st.text("0123456789NTP.,/- emg%²٣", max_size=10),
    st.text(max_size=5),
    st.floats(),
    st.integers(),
    st.booleans(),
    st.dates(),
    st.none(),
)
OPTIONAL = ["patient", "cohort", "evaluable", "backfill", "followup", "start_date", "dlt_date", "n"]
row = st.fixed_dictionaries(
    {"dose": st.just(5) | cell, "dlt": st.just(0) | cell}, optional=dict.fromkeys(OPTIONAL, cell)
)
files = st.builds(
    lambda tail: Upload("a.csv", b"dose,dlt\n5," + tail), st.binary(max_size=30) | st.just(b"no")
)


@settings(quick, max_examples=300)
@given(st.lists(row, max_size=3) | cell | files, st.none() | cell, st.none() | cell, st.booleans())
def test_anything_gives_a_result_or_an_input_error(data, current, as_of, late):
    with suppress(InputError):
        trial = read_trial(LATE if late else DESIGN, data, current=current, as_of=as_of)
        assert (trial.current is None) == (not trial.records)
        assert all(0 <= r.dlts <= r.evaluated and r.dose > 0 for r in trial.records)
