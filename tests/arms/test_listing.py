"""Listings with a column of arms. The data are invented."""

import pytest

import dosefind
from dosefind.files.tables.source import Upload
from tests.arms.designs import two_arms

CLEAN = """id,arm,cohort,dose,dlt
1,QD,1,10,no
2,QD,1,10,no
3,BID,2,10,yes
4,QD,3,20,pending
5,BID,2,10,no
"""


def read(text, design=None, **options):
    return dosefind.read(design or two_arms(), Upload("patients.csv", text.encode()), **options)


def counted(result):
    assert not result.questions
    arms = result.arms.arms.items()
    return {name: (trial.current, *trial.accounting[:4]) for name, trial in arms}


EXPECTED = {"QD": (20, 3, 2, 0, 1), "BID": (10, 2, 2, 1, 0)}


@pytest.mark.parametrize(
    ("text", "design"),
    [
        (CLEAN, None),
        (CLEAN.replace("QD", "qd ").replace("BID", "Arm BID"), None),
        (CLEAN.replace(",arm,", ",ACTARM,"), None),
        (CLEAN.replace(",arm,", ",Schedule,"), two_arms(columns={"arm": "Schedule"})),
        (CLEAN.replace("BID", "twice daily"), two_arms(bid={"labels": "Twice daily"})),
        (CLEAN + "6,TID,4,10,yes\n", two_arms(columns={"where": {"arm": ["QD", "BID"]}})),
        (CLEAN.replace("BID,2", "BID,1").replace("QD,3", "QD,2"), None),
    ],
)
def test_each_arm_has_its_own_patients_and_current_dose(text, design):
    result = read(text, design)
    assert counted(result) == EXPECTED
    assert [row["arm"] for row in result.to_dict()["rows"]][:5] == ["QD", "QD", "BID", "QD", "BID"]
    assert "BID" in str(result)


def with_column(header, *values):
    lines = CLEAN.splitlines()
    return "".join(f"{line},{each}\n" for line, each in zip(lines, [header, *values], strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",arm,", ",Schedule,"), 'arm = "Schedule"'),
        (CLEAN.replace("5,BID", "5,TID"), '"TID" is not an arm'),
        (CLEAN.replace("5,BID", "5,"), "a blank is not an arm"),
        (CLEAN.replace("5,BID", "1,BID"), "is also in row 2"),
        (with_column("Schedule", "QD", "QD", "QD", "QD", "QD"), 'disagrees with "arm"'),
        (with_column("Part", "A", "B", "A", "A", "A"), "Which arm, part or schedule"),
        (CLEAN.replace("QD,3", "QD,1"), '--current "QD=20"'),
    ],
)
def test_what_is_unclear_is_a_question(text, message):
    result = read(text)
    assert message in "\n".join(map(str, result.questions))
    assert "question" in str(result)
    with pytest.raises(dosefind.InputError):
        dosefind.recommend(two_arms(), Upload("patients.csv", text.encode()))


@pytest.mark.parametrize("current", ["QD=20", "qd = 20; BID=10", {"QD": 20}])
def test_a_current_dose_is_stated_by_arm(current):
    assert counted(read(CLEAN.replace("QD,3", "QD,1"), current=current)) == EXPECTED


def test_a_current_dose_without_its_arm_is_refused():
    with pytest.raises(dosefind.InputError, match="QD=DOSE"):
        read(CLEAN, current=20)


@pytest.mark.parametrize("data", ["QD: 1NN; BID: 1TN; QD: 2P", {"BID": "1TN", "QD": "1NN 2P"}])
def test_outcome_strings(data):
    assert counted(dosefind.read(two_arms(), data)) == EXPECTED


def test_replay_gives_each_arm_what_was_known_before_its_next_cohort():
    design, data = two_arms(bid={"behind": "QD"}), "QD: 1NNN; BID: 1NNN; QD: 2NTT; BID: 2NNN"
    steps = dosefind.replay(design, data).arms["BID"].steps
    known = ["QD: 1NNN", "QD: 1NNN 2NTT; BID: 1NNN", data]
    assert [s.advice for s in steps] == [
        dosefind.recommend(design, k).arms["BID"].advice for k in known
    ]
    assert [step.followed for step in steps] == [True, False, None]
    with pytest.raises(dosefind.InputError, match="across the arms is unknown"):
        dosefind.replay(design, Upload("p.csv", CLEAN.replace("BID,2", "BID,1").encode()))


def test_a_patient_who_changes_arm_is_a_correction():
    texts = (CLEAN, CLEAN.replace("5,BID,2", "5,QD,1"))
    results = (dosefind.recommend(two_arms(), Upload("p.csv", text.encode())) for text in texts)
    result = dosefind.changes(*results)
    assert [(each.who, each.kind) for each in result.entries] == [
        ("QD: 5", "new"),
        ("BID: 5", "removed"),
    ]
    assert "data-changed" in [warning.code for warning in result.warnings]
