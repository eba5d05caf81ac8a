"""The three examples as settings to edit, and invented trials."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dosefind import InputError, load_design

EXAMPLES = Path(__file__).parents[3] / "examples"
APART = {"mean": [-1, 0], "sd": [2, 1]}
SKELETON = [0.01, 0.03, 0.08, 0.16, 0.25, 0.35, 0.46, 0.56, 0.65]


def example(name, **model):
    settings = tomllib.loads((EXAMPLES / name / "design.toml").read_text(encoding="utf-8"))
    if "history" in settings["model"]:
        settings["model"]["history"] = EXAMPLES / name / "history.csv"
    settings["model"] |= model
    return settings


def pocrm(**model):
    return {
        "target": 0.25,
        "drug": [{"name": "A", "doses": [1, 2, 3]}, {"name": "B", "doses": [10, 20, 30]}],
        "model": {"type": "pocrm", "skeleton": SKELETON, "variance": 1.34} | model,
    }


def cohorts(*rows):
    """Each row is the amounts, the patients and the DLTs."""
    drugs = ["dose"] if len(rows[0]) == 3 else list("ABC")[: len(rows[0]) - 2]
    frame = pd.DataFrame(rows, columns=[*drugs, "patients", "dlts"])
    return frame.assign(cohort=range(1, len(rows) + 1))


def summaries(posterior):
    """The mean, P(target) and P(overdosing), each by dose."""
    under, not_over = posterior.below([0.16, 0.33]).T
    return np.array([posterior.mean, not_over - under, 1 - not_over])


def allowance(*posteriors):
    """Five standard errors of a difference, once the summaries have been asked for."""
    return 5 / 3 * float(np.linalg.norm([each.error for each in posteriors]))


def refusal(settings):
    with pytest.raises(InputError) as caught:
        load_design(settings)
    return str(caught.value)
