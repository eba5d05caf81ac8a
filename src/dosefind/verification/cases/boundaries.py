"""The edges: nobody, no DLTs, all DLTs, thousands of patients, p near 0 and 1."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log

import dosefind
from dosefind.verification.cases.case import (
    ALGEBRA,
    CRM,
    UNIFORM,
    Case,
    cohorts,
    column,
    crm,
    curves,
    decision,
    design,
    exact,
    integrated,
    log_evidence,
    posterior,
)
from dosefind.verification.cases.models import IN_R

_VAGUE = design(crm(sd=10))
_TRIALS = {
    "CRM, 1,000 DLTs in 5,000": (
        CRM,
        (40, 5000, 1000),
        -2506.20817848,
        [0.0309255016, 0.0853762366, 0.2000704567, 0.3451979143, 0.4995670699],
    ),
    "CRM with sd 10, 30 DLTs in 30": (
        _VAGUE,
        (10, 30, 30),
        -1.179546769827,
        [0.9962826596, 0.9973558355, 0.9982638545, 0.9988493491, 0.9992478660],
    ),
    "CRM with sd 10, no DLT in 30": (
        _VAGUE,
        (160, 30, 0),
        -0.8520616119783,
        [0.0000000284, 0.0000006317, 0.0000133301, 0.0001322547, 0.0008067957],
    ),
}


def cases() -> Iterator[Case]:
    yield Case("likelihood", "No patients", ALGEBRA, 1, lambda: dosefind.likelihood(CRM, None, 0.7))
    nobody = integrated("Algebra: the prior integrates to 1")
    yield Case(
        "evidence", "No patients: log evidence", nobody, 0, lambda: posterior(CRM).log_evidence
    )
    yield decision("No patients: the starting dose", "start 20", CRM | {"start": 20}, None)

    for name, (settings, counts, evidence, means) in _TRIALS.items():
        data = cohorts(counts)
        yield Case(
            "evidence",
            f"{name}: log evidence",
            IN_R,
            evidence,
            partial(log_evidence, settings, data),
        )
        yield Case(
            "summaries",
            f"{name}: means",
            IN_R,
            means,
            partial(column, "mean", settings, data),
        )

    many, basis = (
        cohorts((10, 1000, 0)),
        exact("Algebra: under Beta(1, 1001), P(p > c) = (1 − c)¹⁰⁰¹"),
    )
    yield Case(
        "summaries",
        "No DLT in 1,000: P(p > 0.001)",
        basis,
        0.999**1001,
        lambda: posterior(UNIFORM, many).above(0.001),
    )
    yield Case(
        "summaries",
        "1,000 DLTs in 1,000: the median",
        integrated("Algebra: under Beta(1001, 1), P(p ≤ c) = c¹⁰⁰¹"),
        0.5 ** (1 / 1001),
        lambda: column("median", UNIFORM, cohorts((10, 1000, 1000))),
    )

    certain = design(curves([0.0], [0.5], [1.0]), 1)
    yield Case(
        "likelihood",
        "A DLT at p = 0, 1/2 and 1",
        ALGEBRA,
        [0, 0.5, 1],
        lambda: [dosefind.likelihood(certain, "1T", curve) for curve in range(3)],
    )
    yield Case(
        "evidence",
        "A DLT rules out p = 0",
        ALGEBRA,
        [0, 1 / 3, 2 / 3],
        lambda: posterior(certain, "1T").parameters[0]["masses"],
    )
    tiny = design(curves([1e-12]), 1)
    logs = replace(ALGEBRA, tolerance=1e-9, reason="Rounding, in a logarithm of this size.")
    yield Case(
        "likelihood",
        "100 DLTs at p = 1e-12, on the log scale",
        logs,
        100 * log(1e-12),
        lambda: dosefind.likelihood(tiny, cohorts((10, 100, 100)), 0, log=True),
    )

    # With the slope fixed at 1, the far doses have odds of 1e-12 and 1e6 times those at 1.
    model = {"type": "blrm", "reference_dose": 1, "mean": [0, 0], "sd": [1, 1e-6]}
    far = {"doses": [1e-12, 1, 1e6], "interval": [0.2, 0.5], "model": model}
    basis = integrated("Algebra: the far doses are 13 prior sd beyond the cut, and 1 is on it")
    yield Case(
        "summaries",
        "BLRM at 1e-12 and 1e6 times the reference: P(over)",
        basis,
        [0, 0.5, 1],
        lambda: column("p_over", far),
    )
    edges = design(curves([0.2], [0.3]), 1)
    basis = exact("By definition: each interval is open below and closed above")
    yield Case(
        "summaries",
        "p on the two ends of the target interval",
        basis,
        [0.5, 0.5, 0],
        lambda: [column(name, edges)[0] for name in ("p_under", "p_target", "p_over")],
    )
