"""Designs with [efficacy]: closed forms, BOIN12's paper, and the rules on responses."""

from collections.abc import Iterator
from functools import partial
from math import log

from scipy.special import ndtr

import dosefind
from dosefind.verification.cases.case import (
    ALGEBRA,
    Case,
    column,
    crm,
    decision,
    design,
    evidence,
    integrated,
    summary,
)
from dosefind.verification.check import Basis

_PAPER = Basis("Lin and others (2020), Table 3, as transcribed in simFastBOIN 2.3")
_BOIN12 = design({"type": "boin12"}, target=0.35)
_UMBRELLA = [0.2, 0.5, 0.4, 0.3, 0.3]
_EMAX = {"type": "emax", "mean": [0, log(15)], "sd": [1.5, 1]}


def _averaged(model: object) -> dict[str, object]:
    return design(crm(sd=0.7), efficacy={"model": model})


def _ranks() -> list[int | None]:
    rows = dosefind.decision_table(_BOIN12, patients=9).desirability_rows
    return [row.rank for row in rows if row.patients == 3 and row.dlts < 3]


def _weights() -> list[float]:
    """With so little spread, each curve is its skeleton."""
    models = [crm(skeleton, sd=1e-6) for skeleton in (_UMBRELLA, [0.1, 0.25, 0.4, 0.5, 0.6])]
    result = dosefind.recommend(_averaged(models), "1NNE 2EB")
    return [curve.weight for curve in result.response_models]


def _emax_means() -> list[float]:
    settings = _averaged(_EMAX) | {
        "doses": [5, 10, 20, 30, 45, 60],
        "model": crm([0.01, 0.02, 0.05, 0.1, 0.2, 0.3]),
    }
    return column("response_mean", settings, "1NNN 2ENN 3EEENNN 4EEEENNNNN 5ENN")


def cases() -> Iterator[Case]:
    late = [
        {"dose": 10, "dlt": dlt, "response": response}
        for dlt, response in [("no", "yes"), ("no", "pending"), ("no", "no")]
    ]
    counted = partial(column, "assessed", _BOIN12, late)
    yield Case("data", "A pending response is not counted", ALGEBRA, [2, 0, 0, 0, 0], counted)
    first, second = 0.8**2 * 0.2 * 0.5**2, 0.9**2 * 0.1 * 0.25**2
    weights = [first / (first + second), second / (first + second)]
    yield evidence("Weights of two response curves", integrated("Algebra"), weights, _weights)
    yield summary(
        "Prior P(futile) under a skeleton that falls",
        integrated("A normal tail area"),
        [ndtr(-log(log(0.25) / log(s))) for s in _UMBRELLA],
        partial(column, "p_futile", _averaged(crm(_UMBRELLA, sd=1))),
    )
    yield summary(
        "Mean response rates under an Emax curve",
        Basis("Importance sampling, on invented data", "Five of its standard errors.", 0.0009),
        [0.17485, 0.26393, 0.36299, 0.41892, 0.46945, 0.50084],
        _emax_means,
    )
    ranks = [35, 55, 76, 91, 24, 44, 63, 80, 13, 31, 48, 69]
    yield summary("BOIN12: the ranks of desirability in 3 patients", _PAPER, ranks, _ranks)
    yield decision("BOIN12 stays at a dose with responses", "stay 10", _BOIN12, "1EEN")
    for name, settings in (("BOIN12", _BOIN12), ("Utility", _averaged(_EMAX))):
        title = f"{name}: responses do not outweigh 6 DLTs in 6"
        yield decision(title, "stop too-toxic", settings, "1BBB 1BBB")
