"""Other priors that a statistician might have written, as edits to the design's model tables.

An edit looks for keys, not types of model, and changes every table that has them at once.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import log
from typing import Any, TypeAlias

import numpy as np
from scipy.special import expit, logit

from dosefind.design.design import Design
from dosefind.policies.boin import P_SAF, P_TOX

Settings: TypeAlias = dict[str, Any]
STEEPER = 1.5


def shifted_priors(design: Design) -> Iterator[tuple[str, Settings]]:
    """The name and the settings of each edit that changes this design."""
    for name, edit in _edits(design.target):
        settings = design.to_dict()
        for table in _tables(settings["model"]):
            edit(table)
        if settings != design.written:
            yield name, settings


def _edits(target: float) -> list[tuple[str, Callable[[Settings], None]]]:
    return [
        ("Prior mean 1 sd more toxic", partial(_mean, 0, 1)),
        ("Prior mean 1 sd less toxic", partial(_mean, 0, -1)),
        ("Prior log slope 1 sd higher", partial(_mean, 1, 1)),
        ("Prior log slope 1 sd lower", partial(_mean, 1, -1)),
        ("Prior sd doubled", partial(_spread, 2)),
        ("Prior sd halved", partial(_spread, 0.5)),
        ("Skeleton odds doubled", partial(_odds, "skeleton", 2)),
        ("Skeleton odds halved", partial(_odds, "skeleton", 0.5)),
        ("Skeleton steeper", partial(_tilt, target, STEEPER)),
        ("Skeleton flatter", partial(_tilt, target, 1 / STEEPER)),
        ("Odds of every curve doubled", partial(_odds, "curves", 2)),
        ("Odds of every curve halved", partial(_odds, "curves", 0.5)),
        ("Beta prior: a doubled", partial(_beta, 2, 1)),
        ("Beta prior: b doubled", partial(_beta, 1, 2)),
        ("Beta prior: a and b doubled", partial(_beta, 2, 2)),
        ("Beta prior: a and b halved", partial(_beta, 0.5, 0.5)),
        ("Trials twice as different (tau)", partial(_tau, 2)),
        ("Trials half as different (tau)", partial(_tau, 0.5)),
        ("BOIN boundaries closer together", partial(_boundaries, target, 0.5)),
        ("BOIN boundaries further apart", partial(_boundaries, target, 1.5)),
    ]


def _tables(written: object) -> Iterator[Settings]:
    """Each model's table, and those of its drugs and their interactions."""
    for table in written if isinstance(written, list) else [written]:
        if isinstance(table, dict):
            yield table
            for key in ("drug", "interaction"):
                yield from _tables(table.get(key))


def _scale(table: Settings, key: str, factor: float) -> None:
    if key in table:
        table[key] = np.multiply(table[key], factor).tolist()


def _mean(parameter: int, sds: float, table: Settings) -> None:
    if "sd" not in table and "variance" not in table:
        return
    sd = np.array(table["sd"]) if "sd" in table else np.sqrt(table["variance"])
    if "skeleton" in table and parameter == 0:
        # A CRM whose θ has the mean μ is one with mean 0, on the skeleton that θ = μ gives.
        power, skeleton = np.exp(-sds * sd), np.array(table["skeleton"])
        if table.get("link") == "logistic":
            intercept = table.get("intercept", 3)
            table["skeleton"] = expit(intercept + power * (logit(skeleton) - intercept)).tolist()
        else:
            table["skeleton"] = (skeleton**power).tolist()
    elif isinstance(table.get("mean"), list):
        table["mean"][parameter] += sds * float(sd[parameter])
    elif sd.ndim == 0 and parameter == 0:
        table["mean"] = table.get("mean", 0) + sds * float(sd)


def _spread(factor: float, table: Settings) -> None:
    _scale(table, "sd", factor)
    _scale(table, "variance", factor**2)


def _odds(key: str, factor: float, table: Settings) -> None:
    if key in table:
        table[key] = expit(logit(table[key]) + log(factor)).tolist()


def _tilt(target: float, factor: float, table: Settings) -> None:
    """Stretch the log odds about the target's, so that the prior MTD stays where it is."""
    if "skeleton" in table:
        distances = logit(table["skeleton"]) - logit(target)
        table["skeleton"] = expit(logit(target) + factor * distances).tolist()


def _beta(a: float, b: float, table: Settings) -> None:
    _scale(table, "a", a)
    _scale(table, "b", b)


def _tau(factor: float, table: Settings) -> None:
    if isinstance(table.get("tau"), dict):
        _scale(table["tau"], "median", factor)
        _scale(table["tau"], "scale", factor)


def _boundaries(target: float, factor: float, table: Settings) -> None:
    if table.get("type") == "boin":
        for key, usual in (("p_saf", P_SAF), ("p_tox", P_TOX)):
            table[key] = target + factor * (table.get(key, usual * target) - target)
