"""Random designs and trials, decided by the package and by a plain restatement of the rules."""

import random
from collections import Counter

import numpy as np
import pytest

import dosefind
from dosefind.core.decisions import Summaries
from tests.designs import SKELETON
from tests.rules import oracle

CRM = {"type": "crm", "skeleton": SKELETON, "sd": 1.1}
MODELS = [
    CRM,
    [CRM, CRM | {"skeleton": [0.01, 0.03, 0.07, 0.15, 0.3], "link": "logistic"}],
    {"type": "beta", "a": 0.5, "b": 2},
    {
        "type": "curves",
        "curves": [SKELETON, [0.2, 0.31, 0.5, 0.6, 0.7], [0.01, 0.02, 0.1, 0.22, 0.27]],
    },
]


def random_case(seed):
    rng = random.Random(seed)
    pick = lambda *choices: rng.choice(choices)  # noqa: E731
    select = {
        "rule": pick("closest", "interval", "highest", "loss"),
        "estimate": pick("mean", "mean", "median"),
        "final": pick("tried", "any", "next"),
        "combine": pick("average", "select", "prior"),
    }
    if select["rule"] == "loss":
        select |= {"cuts": [0.19, 0.35, 0.61], "losses": [1, 0, 1, 2]}
    folds = [{"fold": 4}, {"fold": 2, "from_dose": 4}, {"fold": 1.5, "from_dlts": 2}]
    design = {
        "doses": [1, 2, 4, 6, 9],
        "target": 0.25,
        "interval": [0.17, 0.33],
        "model": pick(*MODELS),
        "select": select,
        "limits": {
            "overdose": pick(False, 0.25, 0.45),
            "eliminate": pick(False, 0.95, 0.8),
            "max_step_up": pick(False, 1, 2),
            "max_fold": pick(False, folds[:1], folds),
            "coherent": pick(False, True),
            "min_complete": pick(False, 3, 5),
            "hold_above": pick(False, 0.12),
            "max_step_down": pick(False, 1),
            "relative_to": pick("current", "highest"),
        },
        "stop": {
            "too_toxic": pick(False, 0.9, 0.7),
            "enough": pick(
                [], [{"patients_at_dose": 6, "p_target": 0.3}, {"patients": 12, "dlts": 2}]
            ),
            "max_patients": pick(14, 40),
        },
    }
    cohorts, risk = [], rng.uniform(0.02, 0.15)
    for _ in range(rng.randint(1, 7)):
        level, size = rng.randrange(5), rng.randint(1, 4)
        cohorts.append((level, size, sum(rng.random() < risk * (1 + level) for _ in range(size))))
    return design, cohorts


def recommend(design, cohorts):
    outcomes = " ".join(f"{level + 1}{'T' * y}{'N' * (n - y)}" for level, n, y in cohorts)
    return dosefind.recommend(design, outcomes)


@pytest.mark.parametrize("batch", range(4))
def test_decisions_follow_the_rules_as_written(batch):
    seen = Counter()
    for seed in range(150 * batch, 150 * (batch + 1)):
        design, cohorts = random_case(seed)
        result = recommend(design, cohorts)
        rows = result.to_dict()["doses"]
        expected = oracle.decide(design, cohorts, rows, result.posterior.above)
        assert (result.action, result.dose) == expected, f"seed {seed}"
        if result.action != "stop":
            assert rows[design["doses"].index(result.dose)]["eligible"]
        assert all(row["eligible"] != bool(row["excluded_by"]) for row in rows)
        seen[result.action, result.dose is None] += 1
    assert len(seen) == 5, "every kind of decision should have come up"


def test_no_change_smaller_than_the_margin_alters_a_decision():
    rng, tight = np.random.default_rng(0), 0
    for seed in range(200):
        result = recommend(*random_case(seed))
        summaries, margin = result.verdict.summaries, result.verdict.margin
        tied = len(set(np.round(summaries.estimate[:, 0], 10))) < 5
        if tied or result.design.models[0].type == "curves":
            continue  # The margin sets ties aside.

        def shaken(size, summaries=summaries):
            """Trials in each of which one summary at one dose has moved."""
            arrays = np.array([summaries.mean, *summaries.below.values()])
            moves = np.eye(arrays.size).reshape(*arrays.shape[:2], -1) * size
            moved = arrays + np.concatenate([moves, -moves], axis=-1)
            estimate = summaries.estimate + moved[0] - summaries.mean
            below = dict(zip(summaries.below, moved[1:], strict=True))
            return Summaries(mean=moved[0], estimate=estimate, below=below)

        known = result.verdict.trace.decisions
        states = result.observed.state.take(np.zeros(shaken(0).mean.shape[1], dtype=int))
        within = result.policy.decide(states, shaken(margin * rng.uniform(0.9, 0.999)))
        assert within.agree(known).all(), f"seed {seed}"
        tight += not result.policy.decide(states, shaken(margin * 1.001)).agree(known).all()
    assert tight > 40, "the margin should often be attained, not just a bound"
