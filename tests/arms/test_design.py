"""What a design with arms may say, and what it is told when it cannot."""

import pickle

import pytest

import dosefind
from dosefind.design.differences import differences
from tests.arms.designs import ALONE, BLRM, COMBINATION, CRM, HIERARCHICAL, two_arms

DRUGS = [{"name": "A", "doses": [1, 2]}, {"name": "B", "doses": [10, 20]}]


def two_drugs(doses):
    model = CRM | {"skeleton": {"QD": [0.1, 0.2, 0.25, 0.3], "BID": [0.1, 0.2]}}
    return two_arms(model, bid={"doses": doses}, doses=None, drug=DRUGS)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (two_arms(anything_new={"key": 1}), r"anything_new: cannot be used with \[\[arm\]\]"),
        (two_arms(efficacy={"at_least": 0.2}), "efficacy: cannot be used with"),
        (two_arms(behind="QD"), r"Move it to an \[\[arm\]\]"),
        (two_arms({"type": "boin"}), "no way to learn from several arms"),
        (two_arms({"type": "ordinal"}), "no way to learn from several arms"),
        (two_arms([HIERARCHICAL, BLRM]), "only crm and blrm models can be averaged"),
        (two_arms(followup={"window": 28, "weight": "adaptive"}), "followup.weight"),
        (two_arms(arm={"name": "QD"}), "with two brackets"),
        (two_arms(arm=["QD"]), 'write name = "QD"'),
        (two_arms(bid={"name": "qd"}), r"arm\[2\].name: another arm"),
        (two_arms(bid={"target": 0.3}), r"arm\[2\].target: is not a known key"),
        (two_arms(bid={"start": 15}), r"arm\[2\].start: 15 is not a listed dose"),
        (two_arms(bid={"limits": {"overdose": 25}}), r"arm\[2\].limits.overdose: .* write 0.25"),
        (two_arms(limits={"overdose": 25}), r"^design, limits.overdose: [^\n]*$"),
        (two_arms(bid={"doses": [20, 10]}), r"arm\[2\].doses: .* not increasing"),
        (two_arms(doses=None), r"arm\[1\].doses: is missing"),
        (two_arms(bid={"behind": "TID"}), 'no other arm is named "TID"'),
        (two_arms(qd={"behind": "BID"}, bid={"as_intense_as": "QD"}), "depend on one another"),
        (two_arms(bid={"behind": {"arm": "QD", "fold": 0.1}}), "more than 0.1 times every dose"),
        (two_arms(bid={"scale": [1, 2]}), "does not fit the drugs"),
        (two_arms(BLRM | {"shift": {"TID": {"sd": 1}}}), 'no arm named "TID"'),
        (two_arms(BLRM | {"shift": {"BID": {"mean": 1}}}), "no spread"),
        (two_arms(CRM | {"skeleton": {"QD": CRM["skeleton"]}}), 'none for the arm "BID"'),
        (two_arms(CRM, bid={"doses": [5]}), r"no value for \[5\]"),
        (two_drugs([[1, 10], [2, 20]]), "cannot be reached"),
        (two_drugs([[1, 10], [2]]), "an amount for each"),
        (two_drugs({"C": [1]}), 'no drug is named "C"'),
    ],
)
def test_a_fault_is_told_with_its_place(design, message):
    with pytest.raises(dosefind.InputError, match=message):
        dosefind.load_design(design)


def test_an_arm_overrides_a_table_key_by_key():
    own = {"cohort_size": 4, "limits": {"overdose": 0.1}}
    qd, bid = (
        a.design for a in dosefind.load_design(two_arms(bid=own, limits={"max_fold": 2})).arms
    )
    assert (qd.limits.overdose, bid.limits.overdose) == (0.25, 0.1)
    assert qd.limits.max_fold == bid.limits.max_fold
    assert (qd.limits.min_complete, bid.limits.min_complete) == (3, 4)


def test_an_arm_lists_its_own_combinations():
    design = dosefind.load_design(COMBINATION / "design.toml")
    assert design.arms[0].design.doses == ((3, 0), (4.5, 0), (6, 0), (8, 0))
    assert len(design.arms[1].design.doses) == 5
    assert pickle.loads(pickle.dumps(design)) == design == dosefind.load_design(design.to_dict())


def test_pooling_is_never_silent():
    assert [w.code for w in dosefind.load_design(two_arms(BLRM)).warnings] == ["arms-pooled"]


@pytest.mark.parametrize(
    "call",
    [
        dosefind.decision_table,
        dosefind.counterparts,
        dosefind.verify_by_simulation,
        lambda design: dosefind.curve(design, [0, 0]),
        lambda design: dosefind.likelihood(design, "QD: 1NNN", [0, 0]),
        lambda design: dosefind.recommend(design.arms[0].design, "1NNN"),
        lambda design: dosefind.recommend(design, "1NNN"),
        lambda design: dosefind.recommend(
            ALONE | {"model": BLRM}, dosefind.recommend(design, "QD: 1NNN").trial
        ),
    ],
)
def test_nothing_gives_the_answer_of_a_single_arm(call):
    with pytest.raises(dosefind.InputError):
        call(dosefind.load_design(two_arms()))


def test_differences_name_the_arm():
    before, now = (dosefind.load_design(two_arms(bid=own)) for own in ({}, {"behind": "QD"}))
    assert [each.key for each in differences(before, now)] == ["BID.behind"]
