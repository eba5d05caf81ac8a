"""The bivariate normal prior of a BLRM whose quantiles are nearest to stated ones.

The idea is from Neuenschwander, Branson and Gsponer (2008). Here the distance is the sum of squared
differences in arcsin √p, the scale on which patients tell rates apart equally well. The search is
Gauss-Newton from fixed starts, so the same request always gives the same prior.

When no prior has the stated quantiles, the very nearest often has a slope that is all but certain
and a correlation near ±1, for a gain in the third decimal. So the prior is drawn back towards a
moderate one for as long as the distance grows by less than a half.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from dosefind.core.arrays import Floats
from dosefind.numerics.roots import invert

SCORES = np.linspace(-7, 7, 1001)
"""Standard scores of log β. Given log β, logit p is normal."""
MASSES = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()
WEAK_SD = (2.0, 1.0)
PULL = 1e-4
"""Where the quantiles leave the prior open, this draws it to `WEAK_SD` and no correlation."""
SLACK = 0.01
"""The most distance that is given up to keep the prior away from the extremes."""
# The two means, the logs of the two standard deviations, and the correlation.
LEAST = np.array([-50, -8, np.log(0.01), np.log(0.01), -0.99])
DRAWN = np.array([0.1, 0.1, 0.1, 1, 1])
MOST = np.array([50, 8, np.log(50), np.log(5), 0.99])


@dataclass(frozen=True, kw_only=True)
class BivariateNormal:
    mean: tuple[float, float]
    sd: tuple[float, float]
    corr: float = 0.0


def match(x: Floats, levels: Floats, asked: Floats) -> BivariateNormal:
    """Each entry is one quantile: log(dose / reference), its level, and its p."""
    from scipy.optimize import least_squares

    # logit p ≈ α + β x + sd × z gives a first guess.
    lines = np.column_stack([np.ones(len(x)), x, ndtri(levels)])
    alpha, beta, sd = np.linalg.lstsq(lines, logit(asked))[0]
    centre = np.array([alpha, np.log(max(beta, 0.05)), *np.log(WEAK_SD), 0])
    goal, known = _angle(logit(asked)), {}

    def both(point: Floats) -> tuple[Floats, Floats]:
        if (key := point.tobytes()) not in known:
            known[key] = _quantiles(point, x, levels, logit(asked))
        return known[key]

    def misfit(point: Floats, pull: float) -> Floats:
        return np.concatenate([_angle(both(point)[0]) - goal, pull * DRAWN * (point - centre)])

    def gradient(point: Floats, pull: float) -> Floats:
        logits, rates = both(point)
        turn = np.sqrt(expit(logits) * expit(-logits)) / 2
        return np.vstack([turn[:, None] * rates, pull * np.diag(DRAWN)])

    def descend(start: Floats, pull: float) -> tuple[float, Floats]:
        start = np.clip(start, LEAST + 1e-6, MOST - 1e-6)
        found = least_squares(
            misfit, start, gradient, (LEAST, MOST), args=(pull,), gtol=1e-15, max_nfev=80
        )
        return found.cost, found.x

    starts = [
        np.array([*centre[:2], np.log(max(sd, 0.1)), np.log(spread), corr])
        for spread in (0.3, 1)
        for corr in (0, -0.6, 0.6)
    ]
    _, best = min((descend(start, PULL) for start in starts), key=lambda found: found[0])
    if len(x) >= len(best):
        _, best = descend(best, PULL / 1000)
    least = float(np.linalg.norm(misfit(best, 0)))
    allowed = least + min(least / 2, SLACK)
    for pull in least * 2.0 ** np.arange(2, -5, -1) if least > PULL else ():
        _, moderate = descend(best, pull)
        if np.linalg.norm(misfit(moderate, 0)) <= allowed:
            best = moderate
            break
    first, second, *logs, corr = best.tolist()
    sd = float(np.exp(logs[0])), float(np.exp(logs[1]))
    return BivariateNormal(mean=(first, second), sd=sd, corr=corr)


def _angle(logits: Floats) -> Floats:
    return np.asarray(np.arcsin(np.sqrt(expit(logits))))


def _quantiles(point: Floats, x: Floats, levels: Floats, guess: Floats) -> tuple[Floats, Floats]:
    """The quantiles of logit p, and their derivatives in the five parameters."""
    (first, second), corr = np.exp(point[2:4]), point[4]
    rise = np.exp(point[1] + second * SCORES) * x[:, None]
    centres = point[0] + corr * first * SCORES + rise
    sd = first * np.sqrt(1 - corr**2)

    def cdf(logits: Floats) -> tuple[Floats, Floats]:
        u = (logits[:, None] - centres) / sd
        return ndtr(u) @ MASSES, np.exp(-u * u / 2) @ MASSES / (sd * np.sqrt(2 * np.pi))

    logits = invert(cdf, levels, guess, (-700, 700), lambda low, high: high - low < 1e-10)
    # A quantile moves as the mean of the normals that are at it, weighted by their densities.
    u = (logits[:, None] - centres) / sd
    weights = np.exp(((u * u).min(axis=1, keepdims=True) - u * u) / 2) * MASSES
    weights /= weights.sum(axis=1, keepdims=True)
    score, offset = weights @ SCORES, (weights * u).sum(axis=1) * sd
    rates = [
        np.ones(len(x)),
        (weights * rise).sum(axis=1),
        corr * first * score + offset,
        (weights * rise) @ SCORES * second,
        first * score - offset * corr / (1 - corr**2),
    ]
    return logits, np.column_stack(rates)
