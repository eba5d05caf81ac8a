"""What the known outcomes say without the design's model, and how well that model predicts them."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, log_expit

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.arrays import Floats, Ints
from dosefind.core.ladder import Dose


class DoseCheck(NamedTuple):
    """One dose that has a known outcome. Each interval is at the recommendation's level."""

    dose: Dose
    evaluated: int
    dlts: int
    rate: float
    exact_lower: float
    exact_upper: float
    """Clopper and Pearson's interval."""
    beta_mean: float
    beta_lower: float
    beta_upper: float
    """Beta(1 + y, 1 + n − y), from this dose's patients alone."""
    model_mean: float
    expected_dlts: float
    p_as_few: float
    p_as_many: float
    """The posterior predictive tails at the count that was seen."""


class Logistic(NamedTuple):
    """The maximum-likelihood fit of logit p = intercept + slope × log(dose), if there is one."""

    note: str
    intercept: float | None = None
    slope: float | None = None
    curve: tuple[float, ...] = ()
    """p at each dose of the ladder."""


def dose_checks(today: Recommendation) -> tuple[DoseCheck, ...]:
    counts, tail = today.observed.counts, (1 - today.level) / 2
    rows = counts.evaluated.nonzero()[0]
    n, y, mean = counts.evaluated[rows], counts.dlts[rows], today.posterior.mean[rows]
    columns = (
        n,
        y,
        y / n,
        np.where(y > 0, betaincinv(np.maximum(y, 1), n - y + 1, tail), 0),
        np.where(y < n, betaincinv(y + 1, np.maximum(n - y, 1), 1 - tail), 1),
        (y + 1) / (n + 2),
        betaincinv(y + 1, n - y + 1, tail),
        betaincinv(y + 1, n - y + 1, 1 - tail),
        mean,
        n * mean,
        np.where(y < n, today.count_tails[0, rows], 1),
        np.where(y > 0, today.count_tails[1, rows], 1),
    )
    doses = [today.ladder.doses[row] for row in rows]
    return tuple(map(DoseCheck._make, zip(doses, *(c.tolist() for c in columns), strict=True)))


def logistic_fit(today: Recommendation) -> Logistic:
    """It exists only where DLTs and their absence overlap in dose (Albert and Anderson 1984)."""
    ladder, counts = today.ladder, today.observed.counts
    evaluated, dlts = counts.evaluated, counts.dlts
    if len(ladder.drugs) > 1:
        return Logistic("No maximum-likelihood curve is fitted, since there are several drugs.")
    with_dlt, without = dlts.nonzero()[0], (evaluated - dlts).nonzero()[0]
    cause = ""
    if not len(with_dlt):
        cause = "no patient has had a DLT"
    elif not len(without):
        cause = "every known outcome is a DLT"
    elif np.count_nonzero(evaluated) == 1:
        cause = "only one dose has known outcomes"
    elif without[-1] <= with_dlt[0]:
        cause = "no DLT is at a lower dose than a patient without one, so the slope has no limit"
    elif with_dlt[-1] <= without[0]:
        cause = "no DLT is at a higher dose than a patient without one, so the slope has no limit"
    if cause:
        return Logistic(f"The maximum-likelihood logistic fit does not exist: {cause}.")

    x, rows = np.log(ladder.amounts[:, 0]), evaluated.nonzero()[0]
    middle, spread = x[rows].mean(), x[rows].std()
    level, rise = _maximise((x[rows] - middle) / spread, evaluated[rows], dlts[rows])
    slope = float(rise / spread)
    intercept = float(level - slope * middle)
    note = (
        f"The maximum-likelihood fit is logit p = {intercept:z.3g} {'−' if slope < 0 else '+'} "
        f"{abs(slope):.3g} × log(dose). It has no prior, and is unsteady in a small trial"
    )
    note += "; here it falls as the dose rises." if slope < -1e-9 else "."
    return Logistic(note, intercept, slope, tuple(expit(level + slope * (x - middle)).tolist()))


def _maximise(x: Floats, n: Ints, y: Ints) -> Floats:
    """Newton's method on a concave log likelihood, halving any step that does not raise it."""
    design, fit = np.stack([np.ones(len(x)), x]), np.zeros(2)

    def height(at: Floats) -> float:
        return float(y @ log_expit(at @ design) + (n - y) @ log_expit(-at @ design))

    for _ in range(200):
        p = expit(fit @ design)
        information = (design * n * p * (1 - p)) @ design.T
        step = np.linalg.lstsq(information, design @ (y - n * p))[0]
        while height(fit + step) < height(fit):
            step /= 2
        fit += step
        if np.abs(step).max() <= 1e-11 * (1 + np.abs(fit).max()):
            break
    return fit
