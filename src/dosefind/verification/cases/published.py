"""Analyses from papers and books.

They were taken as the authors of R packages transcribe them, or as that software prints them, and
have not been compared with the journals.
"""

from collections.abc import Iterator
from functools import partial

import dosefind
from dosefind.verification.cases.case import (
    CRM,
    Case,
    Settings,
    cohorts,
    column,
    crm,
    decision,
    design,
    posterior,
    printed,
    summary,
)
from dosefind.verification.check import Basis

NEUENSCHWANDER = "Neuenschwander, Branson and Gsponer (2008), Statistics in Medicine 27, 2420-2439"
CHEUNG = "Cheung (2011), Dose Finding by the Continual Reassessment Method"
_SHORT_RUN = "Five standard errors, if that run had about 4,000 effective draws."
_PLAIN = {"max_step_up": False, "coherent": False, "min_complete": False, "eliminate": False}


def cases() -> Iterator[Case]:
    yield from _neuenschwander()
    yield from _cheung()


def _neuenschwander() -> Iterator[Case]:
    doses = [1, 2.5, 5, 10, 15, 20, 25, 30, 40, 50, 75, 100, 150, 200, 250]
    prior = {"mean": [2.15, 0.52], "sd": [0.84, 0.8], "corr": 0.2}
    model = {"type": "blrm", "reference_dose": 250, **prior}
    blrm = {"doses": doses, "target": 0.3, "model": model, "limits": _PLAIN}
    trial = cohorts((1, 3, 0), (2.5, 4, 0), (5, 5, 0), (10, 4, 0), (25, 2, 2))
    figure = [p / 100 for p in (1, 2, 5, 13, 19, 25, 30, 35, 47, 53, 68, 74, 85, 89, 92)]
    by_eye = Basis(
        f"{NEUENSCHWANDER}, figure 1, as read for trialr",
        "Read from a plot by eye; trialr's own test allows 0.04.",
        0.04,
    )
    yield summary(
        "Neuenschwander's BLRM: means", by_eye, figure, lambda: column("mean", blrm, trial)
    )
    jags = [0.0127, 0.0319, 0.0652, 0.1326, 0.1973, 0.2576, 0.3128, 0.3631, 0.4496, 0.5200]
    yield summary(
        "Neuenschwander's BLRM: means by JAGS",
        Basis(f"{NEUENSCHWANDER}, rerun with the R package bcrm", _SHORT_RUN, 0.01),
        [*jags, 0.6450, 0.7236, 0.8128, 0.8603, 0.8892],
        lambda: column("mean", blrm, trial),
    )
    yield decision(
        "Neuenschwander's BLRM: the closest mean",
        "stay 25",
        blrm | {"select": {"rule": "closest"}},
        trial,
        Basis(NEUENSCHWANDER),
    )

    skeleton = [0.01, 0.015, 0.02, 0.025, 0.03, 0.04, 0.05, 0.1, 0.17, 0.3]
    power = blrm | {"doses": doses[:10], "model": crm(skeleton, sd=1.34)}
    fewer = cohorts((1, 3, 0), (2.5, 4, 0), (5, 4, 0), (10, 4, 0), (25, 2, 2))
    means = [0.0754, 0.0924, 0.1071, 0.1201, 0.1321, 0.1538, 0.1733, 0.2533, 0.3419, 0.4763]
    medians = [0.0592, 0.0759, 0.0906, 0.1038, 0.1161, 0.1386, 0.1589, 0.2432, 0.3369, 0.4775]
    source = f"{NEUENSCHWANDER}, rerun by MCMC with 17 of its 18 patients"
    for name, values in {"mean": means, "median": medians}.items():
        yield summary(
            f"Neuenschwander's CRM: {name}s",
            Basis(source, _SHORT_RUN, 0.01),
            values,
            partial(column, name, power, fewer),
        )
    yield decision(
        "Neuenschwander's CRM escalates after 2 DLTs in 2",
        "escalate 40",
        power,
        fewer,
        Basis(source),
    )


def _cheung() -> Iterator[Case]:
    rules = {"select": {"estimate": "plugin"}, "limits": _PLAIN, "stop": {"too_toxic": False}}
    logistic: Settings = design(crm(link="logistic"), cohort_size=1) | rules
    patients = "3N 5N 5T 3N 4N 4N 5N 5N 5T 5N 5T 4T 4N 4N 4N 4N 4N 4T 4N 4N".split()  # noqa: SIM905
    trials = [" ".join(patients[:count]) for count in range(1, 21)]
    thetas = [0.6, 0.93, 0.04, 0.18, 0.28, 0.34, 0.41, 0.47, 0.31, 0.35]
    thetas += [0.25, 0.15, 0.18, 0.21, 0.24, 0.26, 0.28, 0.21, 0.22, 0.24]
    table = f"{CHEUNG}, table 3.2"

    def theta(settings: Settings, data: str | list[Settings]) -> float:
        return float(posterior(settings, data).parameters[0]["theta"]["mean"])

    yield summary(
        "Cheung's trial: θ after each of 20 patients",
        printed(table, 2),
        thetas,
        lambda: [theta(logistic, trial) for trial in trials],
    )
    doses = [logistic["doses"][int(patient[0]) - 1] for patient in patients[1:]]
    yield Case(
        "decision",
        "Cheung's trial: each next dose",
        Basis(table),
        doses,
        lambda: [dosefind.recommend(logistic, trial).dose for trial in trials[:-1]],
    )

    page = f"{CHEUNG}, page 21, as dfcrm prints it"
    yield summary(
        "Cheung's trial: the variance of θ after 5 patients",
        Basis(
            f"dfcrm 0.2-2.1, crm on the trial of {CHEUNG}, page 21",
            "The default accuracy of R's integrate(), which that package uses.",
            1e-4,
        ),
        0.0907029,
        lambda: posterior(logistic, trials[4]).parameters[0]["theta"]["variance"],
    )
    yield summary(
        "Cheung's trial: plug-in estimates after 5 patients",
        Basis(page, "The source gives 3 digits: half a unit in the last of the largest.", 5e-4),
        [0.00768, 0.0265, 0.0817, 0.182, 0.331],
        lambda: column("estimate", logistic, trials[4]),
    )

    timed = CRM | rules | {"followup": {"window": 126}}
    waiting = [{"dose": 40, "dlt": "pending", "followup": days} for days in (73, 66, 35, 28)]
    page = f"{CHEUNG}, page 124"
    yield summary(
        "Cheung's time-to-event CRM: θ", printed(page, 2), 0.49, lambda: theta(timed, waiting)
    )
    yield decision(
        "Cheung's time-to-event CRM: the dose", "escalate 80", timed, waiting, Basis(page)
    )
