"""A known answer with the means to ask dosefind for it, and the pieces that cases share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

import dosefind
from dosefind.verification.check import Basis, Step, VerificationCheck

Settings = dict[str, Any]


@dataclass(frozen=True)
class Case:
    step: Step
    name: str
    basis: Basis
    expected: ArrayLike | str
    observe: Callable[[], Any]

    def run(self) -> VerificationCheck:
        step, name, basis, expected = self.step, self.name, self.basis, self.expected
        try:
            if isinstance(expected, str):
                return basis.words(step, name, expected, str(self.observe()))
            return basis.numbers(step, name, expected, self.observe())
        except Exception as error:  # A broken installation fails checks; it does not end them.
            return basis.words(step, name, str(expected), f"{type(error).__name__}: {error}")


summary, evidence = partial(Case, "summaries"), partial(Case, "evidence")
"""Cases of the two commonest steps."""


def exact(source: str) -> Basis:
    return Basis(source, "The answer is exact, so only rounding is allowed for.", 1e-12)


def integrated(source: str) -> Basis:
    return Basis(source, "Quadrature aims for an error of 1e-9; this allows ten times that.", 1e-8)


def printed(source: str, decimals: int) -> Basis:
    reason = f"The source gives {decimals} decimals: half a unit in the last."
    return Basis(source, reason, 0.5 * 10.0**-decimals)


ALGEBRA = exact("Algebra")
BY_RULE = Basis("The dose rules, as the manual states them")

SKELETON = [0.05, 0.12, 0.25, 0.40, 0.55]


def crm(skeleton: Sequence[float] = SKELETON, **settings: object) -> Settings:
    spread = {} if "sd" in settings else {"variance": 1.34}
    return {"type": "crm", "skeleton": skeleton, **spread, **settings}


def curves(*rows: Sequence[float], **settings: object) -> Settings:
    return {"type": "curves", "curves": rows, **settings}


def design(model: Settings | list[Settings], doses: int = 5, **settings: object) -> Settings:
    """On the first so many of 10, 20, 40, 80 and 160 mg, with a target of 25%."""
    ladder = {"doses": [10 * 2**level for level in range(doses)], "unit": "mg"}
    return {**ladder, "target": 0.25, "model": model, **settings}


CRM = design(crm())
UNIFORM = design({"type": "beta", "a": 1, "b": 1}, 1)


def cohorts(*rows: tuple[float, int, int]) -> list[Settings]:
    """From (dose, patients, DLTs), in the order that they were treated."""
    return [
        {"cohort": place, "dose": dose, "patients": patients, "dlts": dlts}
        for place, (dose, patients, dlts) in enumerate(rows, 1)
    ]


def posterior(settings: Settings, data: Any = None, **options: Any) -> "dosefind.Posterior":
    return dosefind.recommend(settings, data, **options).posterior


def log_evidence(settings: Settings, data: Any = None) -> float:
    return dosefind.recommend(settings, data).models[0].log_evidence


def column(name: str, settings: Settings, data: Any = None, **options: Any) -> list[Any]:
    return [getattr(row, name) for row in dosefind.recommend(settings, data, **options).doses]


def advice(settings: Settings, data: Any = None, **options: Any) -> str:
    """Such as `escalate 20`, `wait` or `stop too-toxic`."""
    found = dosefind.recommend(settings, data, **options).advice
    dose = None if found.dose is None else f"{found.dose:g}"
    return " ".join(filter(None, [found.action, dose, found.conclusion]))


def decision(
    name: str, expected: str, settings: Settings, data: Any, basis: Basis = BY_RULE
) -> Case:
    return Case("decision", name, basis, expected, lambda: advice(settings, data))
