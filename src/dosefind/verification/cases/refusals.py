"""Input that must be refused, with a message that names what is wrong."""

from collections.abc import Iterator
from functools import partial

import dosefind
from dosefind.files.listings.reader import Data
from dosefind.verification.cases.case import (
    CRM,
    UNIFORM,
    Case,
    Settings,
    cohorts,
    crm,
    curves,
    design,
)
from dosefind.verification.check import Basis

_BASIS = Basis(
    "The rules for input", "It must raise InputError, and the message must name the fault."
)
_TWICE = [{"patient": "P7", "dose": 10, "dlt": "no"}] * 2
_WEIGHTS = [curves([0.1], weight=0.7), curves([0.2], weight=0.2), curves([0.3], weight=0.2)]

_FAULTS: dict[str, tuple[Settings, Data, str]] = {
    "A negative count": (UNIFORM, cohorts((10, -3, 0)), "-3"),
    "More DLTs than patients": (UNIFORM, cohorts((10, 3, 4)), "4"),
    "An outcome that is neither yes nor no": (UNIFORM, [{"dose": 10, "dlt": "UNK"}], "UNK"),
    "The same patient twice": (UNIFORM, _TWICE, "P7"),
    "A dose that a CRM does not have": (CRM, cohorts((15, 3, 0)), "15"),
    "A dose in another unit": (CRM, [{"dose": "10 ug", "dlt": "no"}], "ug"),
    "A DLT in a patient who is not evaluable": (
        UNIFORM,
        [{"dose": 10, "dlt": "yes", "evaluable": "no"}],
        "evaluable",
    ),
    "Four skeleton values for five doses": (design(crm([0.1, 0.2, 0.3, 0.4])), None, "4 values"),
    "A skeleton that falls": (design(crm([0.2, 0.1]), 2), None, "skeleton"),
    "Both an sd and a variance": (design(crm(sd=1, variance=1)), None, "variance"),
    "Model weights that sum to 1.1": (design(_WEIGHTS, 1), None, "1.1"),
    "A target written as a percentage": (CRM | {"target": 30}, None, "30"),
    "A misspelt setting": (CRM | {"cohort_sise": 3}, None, "cohort_size"),
    "A dose that the limits make unreachable": (CRM | {"limits": {"max_fold": 1.5}}, None, "20"),
}


def _attempt(settings: Settings, data: Data, word: str) -> str:
    try:
        dosefind.recommend(settings, data)
    except dosefind.InputError as error:
        return f"refused, naming {word}" if word in str(error) else f"refused: {error}"
    return "accepted"


def cases() -> Iterator[Case]:
    for name, fault in _FAULTS.items():
        yield Case("data", name, _BASIS, f"refused, naming {fault[2]}", partial(_attempt, *fault))
