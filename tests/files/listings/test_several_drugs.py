import pytest

from dosefind import InputError, load_design
from dosefind.core.ladder import Drug, Ladder
from dosefind.files.listings.doses import parse_dose
from dosefind.files.listings.history import read_history
from dosefind.files.listings.reader import read_trial
from dosefind.files.scenarios import read_scenarios
from dosefind.report.labels import dose_names
from tests.files.support import counts, csv, read, refusal

DRUGS = (Drug("A", (3.0, 6.0), "mg/kg"), Drug("B", (0.0, 400.0), "mg"))


def combination(**columns):
    drugs = [{"name": d.name, "doses": list(d.doses), "unit": d.unit} for d in DRUGS]
    prior = {"mean": [-2, 0], "sd": [2, 1]}
    priors = [{"name": d.name, "reference_dose": d.doses[-1], **prior} for d in DRUGS]
    model = {"type": "combination", "interaction": {"mean": 0, "sd": 1}, "drug": priors}
    return load_design({"drug": drugs, "target": 0.25, "model": model, "columns": columns})


@pytest.mark.parametrize("header", ["B,A", "dose_B,Dose A (mg/kg)", "B dose,drug A"])
def test_a_column_for_each_drug(header):
    trial = read(f"cohort,{header},dlt\n1,0,3,no\n2,400,3,yes", combination())
    assert (counts(trial), trial.current) == (
        {(3, 0): (1, 0, 0, 0), (3, 400): (1, 1, 0, 0)},
        (3, 400),
    )


def test_the_design_names_a_drugs_column():
    assert read("X,B,dlt\n6,0,no", combination(dose={"A": "X"})).current == (6, 0)
    assert "columns.dose" in refusal("X,B,dlt\n6,0,no", combination(dose="X"))


def test_doubtful_combinations():
    assert "no column for dose B" in refusal("A,dlt\n3,no", combination())
    assert "a blank" in refusal("A,B,dlt\n3,,no", combination())
    assert "--current" in refusal("A,B,dlt\n3,400,no\n6,0,no", combination())


@pytest.mark.parametrize(
    "current", ["6,400", "6+400", "6/400", (6, 400), "6 mg/kg, 400 mg", "A 6 mg/kg + B 400 mg"]
)
def test_ways_to_write_a_combination(current):
    assert read_trial(combination(), "4NNN 1NNN", current=current).current == (6, 400)


def test_scenario_columns_follow_the_doses():
    file = csv('scenario,6+400,"6,0",3/400,A 3 mg/kg + B 0 mg\na,0.4,0.3,0.2,0.1')
    assert read_scenarios(combination(), file)[0].truth == (0.1, 0.2, 0.3, 0.4)


def test_history_in_both_layouts():
    grouped = csv("study,A,B,patients,dlts\nS1,4.5,,2,1\nS2,0,120,1,0")
    single = csv("trial,patient,A,B,dlt\nS2,1,,120,no\nS1,1,4.5,0,yes\nS1,2,4.5,,no\nS1,3,3,,NE")
    rows = (("S1", (4.5, 0), 2, 1), ("S2", (0, 120), 1, 0))
    assert read_history(DRUGS, grouped).rows == read_history(DRUGS, single).rows == rows
    assert [warning.code for warning in read_history(DRUGS, single).warnings] == [
        "history-incomplete"
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("A,B,n,dlts\n3,0,3,0", "no column for trial"), ("trial,A,B,n,dlts\n,3,0,3,0", "name"),
     ("trial,A,B,n,dlts\nS,0,,3,0", "no drug"), ("trial,A,B,n,dlts", "nothing can be borrowed")],
)  # fmt: skip
def test_bad_history(text, cause):
    with pytest.raises(InputError, match=cause):
        read_history(DRUGS, csv(text))


@pytest.mark.parametrize("current", ["6+0", "A 6 mg/kg + B 0 mg", "A 6 mg/kg alone", "a 6 ALONE"])
def test_ways_to_write_one_drug_alone(current):
    assert read_trial(combination(), "3NNN 1NNN", current=current).current == (6, 0)


@pytest.mark.parametrize("current", ["6 alone", "C 6 alone", "A 3 + A 6 alone", "A 6 mg alone"])
def test_a_drug_alone_needs_its_name_and_its_own_unit(current):
    with pytest.raises(InputError, match="current"):
        read_trial(combination(), "3NNN 1NNN", current=current)


def test_a_dose_names_only_the_drugs_that_are_given_and_reads_back():
    ladder = Ladder((*DRUGS, Drug("C", (0.0, 1.0))))
    assert ladder.labels[:3] == (
        "A 3 mg/kg alone",
        "A 3 mg/kg + C 1 without B",
        "A 3 mg/kg + B 400 mg without C",
    )
    assert tuple(parse_dose(label.lower(), ladder) for label in ladder.labels) == ladder.doses
    assert dose_names(combination().ladder) == ["A 3 alone", "3 + 400", "A 6 alone", "6 + 400"]


def test_a_monotherapy_arm_takes_one_amount():
    assert parse_dose("400 mg", Ladder(DRUGS, listed=frozenset({(0.0, 400.0)}))) == (0, 400)
    with pytest.raises(ValueError, match="an amount for each"):
        parse_dose("6", Ladder(DRUGS))
