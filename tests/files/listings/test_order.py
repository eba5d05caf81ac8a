import json

import pytest

from dosefind import InputError
from dosefind.files.listings.reader import read_trial
from tests.files.support import blrm, codes, counts, crm, read, refusal


def labelled(*labels):
    rows = zip(labels, (1, 10, 5), strict=True)
    return "cohort,dose,dlt\n" + "".join(sorted(f"{label},{dose},yes\n" for label, dose in rows))


@pytest.mark.parametrize(
    "labels",
    [("C1", "C2", "C10"), ("1", "1a", "1b"), ("Cohort 9", "10", "c11"), ("A", "B", "C"),
     ("V", "VIII", "IX"), ("Part A-2", "Part A-3", "Part A-11"), ("1.0", "2.0", "10.0")],
)  # fmt: skip
def test_labels_take_their_natural_order(labels):
    trial = read(labelled(*labels))
    assert (trial.cohorts, trial.current, trial.current_cohort) == (labels, 5, labels[-1])


@pytest.mark.parametrize(
    "labels",
    [("first", "second", "fourth"), ("1", "2", "Expansion"), ("1", "2", "-1"), ("C1", "C2", "C-1"),
     ("DL1", "DL4", "DL3"), ("1 mg", "10 mg", "5 mg"), ("1", "10", "5"), ("A1", "A2", "B1")],
)  # fmt: skip
def test_labels_that_give_no_order_need_the_current_dose(labels):
    assert "do not give an order" in refusal(labelled(*labels))
    trial = read(labelled(*labels), current=5)
    assert (trial.cohorts, {record.cohort for record in trial.records}) == ((), {None})


def test_backfill_is_never_current():
    assert read("cohort,dose,dlt,backfill\n1,5,no,\n1,1,no,yes\n2,1,yes,yes\n,1,no,Y").current == 5
    assert read("cohort,dose,dlt\n1,5,no\n2 backfill,1,yes").current == 5
    assert "several doses: 1 mg and 5 mg" in refusal("cohort,dose,dlt\n1,5,no\n1,1,no")


def test_without_an_order():
    assert read("dose,dlt\n5,no\n1,no").current == 5
    assert read("dose,dlt\n5,yes\n5,no").current == 5
    assert "--current" in refusal("dose,dlt\n1,no\n5,yes")


def dated(*rows):
    lines = (f"{dose},{dlt},2026-01-{day:02}\n" for day, dose, dlt in rows)
    return "dose,dlt,start_date\n" + "".join(lines)


def last_cohort(trial):
    return [record.start.day for record in trial.records if record.cohort == len(trial.cohorts) - 1]


def test_dates_give_the_closing_run():
    rows = [(1, 5, "no"), (2, 10, "yes"), *((day, 5, "no") for day in (3, 4, 5, 6))]
    trial = read(dated(*rows))
    assert (trial.current, last_cohort(trial)) == (5, [4, 5, 6])
    assert last_cohort(read(dated(*rows[:3]))) == [3]
    assert last_cohort(read(dated(*rows, (7, 5, "NE")))) == [4, 5, 6, 7]


def test_a_tie_in_dates_is_read_cautiously():
    trial = read(dated((1, 5, "yes"), (1, 5, "no"), (2, 5, "no"), (3, 5, "no")))
    assert [record.cohort for record in trial.records if record.dlts] == [1]
    assert "several doses" in refusal(dated((1, 5, "no"), (1, 10, "no")))


@pytest.mark.parametrize("current", [2.5, "2.5", "2,5", "2.5 mg", [2.5]])
def test_current_overrides(current):
    assert read_trial(crm(), "2NNN 3NNT", current=current).current == 2.5
    assert read_trial(crm(), read_trial(crm(), "2NNN 3NNT"), current=current).current == 2.5


@pytest.mark.parametrize("current", [3, True, "5 g", "", float("nan"), [1, 5], {}, 10**400])
def test_a_bad_current_dose(current):
    with pytest.raises(InputError, match=r"^current: "):
        read_trial(blrm(), "1NNN", current=current)


def test_an_untried_current_dose_is_pointed_out():
    assert codes(read_trial(crm(), "1NNN", current=5)) == ["current-untried"]


def test_outcome_strings():
    trial = read_trial(crm(), " 1NNN 3ntp,2TN")
    assert counts(trial) == {1: (3, 0, 0, 0), 5: (2, 1, 1, 0), 2.5: (2, 1, 0, 0)}
    assert (trial.current, trial.cohorts) == (2.5, ("1", "2", "3"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1NNN 2NXN", 'cohort 2: "2NXN"'), ("0NNN", "from 1 to 6"), ("25NNN", "from 1 to 6"),
     ("NNN", "cohort 1"), ("1NNN 2", 'cohort 2: "2"'), ("1NNN 2.5NNT", 'cohort 2: "2.5NNT"')],
)  # fmt: skip
def test_bad_outcome_strings(text, cause):
    with pytest.raises(InputError, match=cause):
        read_trial(crm(), text)


def test_accounting():
    trial = read("patient,cohort,dose,dlt\nA,1,1,no\nB,1,1,NE\nC,2,5,yes\nD,2,5,pending")
    assert trial.accounting == (4, 2, 1, 1, 1, ("D",), ("B",), 0, ())
    assert json.loads(json.dumps(trial.to_dict())) == trial.to_dict()


def test_earlier_and_later_trials():
    trial = read_trial(crm(), "1NNN 3NTT 2NNN")
    assert trial.through(1) == read_trial(crm(), "1NNN 3NTT")
    assert trial.through(1).with_cohort(2.5, 3, 0) == trial
    longer = read("dose,dlt\n1,no\n5,no").with_cohort(1, 2, 1)
    assert ([record.cohort for record in longer.records], longer.current) == ([0, 0, 1], 1)
