"""Designs with arms that the tests share. All are invented."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
SCHEDULES, COMBINATION = EXAMPLES / "two-schedules", EXAMPLES / "mono-and-combination"

BLRM = {"type": "blrm", "reference_dose": 40, "mean": [-1.4, 0], "sd": [1.5, 0.7]}
SHIFTED = BLRM | {"shift": {"BID": {"mean": 0, "sd": 1}}}
CRM = {"type": "crm", "skeleton": [0.05, 0.12, 0.25, 0.4], "sd": 1}
TAU = {"median": [0.25, 0.125], "log_sd": [0.35, 0.35]}
HIERARCHICAL = BLRM | {"type": "hierarchical", "tau": TAU}
MODELS = {
    "crm": CRM | {"shift": {"BID": [0, 1]}},
    "blrm": SHIFTED,
    "hierarchical": HIERARCHICAL,
}
ALONE = {"doses": [10, 20, 40, 80], "interval": [0.16, 0.35], "stop": {"max_patients": 12}}


def two_arms(model=SHIFTED, qd=None, bid=None, **settings):
    arms = [{"name": "QD"} | (qd or {}), {"name": "BID"} | (bid or {})]
    return ALONE | {"arm": arms, "model": model} | settings


def column(result, name):
    return [getattr(row, name) for row in result.doses]
