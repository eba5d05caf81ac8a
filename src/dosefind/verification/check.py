"""One comparison of what dosefind gives with what it should give."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from math import isfinite
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

Step: TypeAlias = Literal[
    "data", "likelihood", "sampling", "evidence", "summaries", "predictive", "decision", "planning"
]
STEPS: tuple[Step, ...] = get_args(Step)
"""Each step builds on those before it, so the first to fail is where to look."""


@dataclass(frozen=True, kw_only=True)
class VerificationCheck:
    """It passes if `observed` is within `tolerance` of `expected`.

    Of several values, these are the one that came nearest to failing. A comparison of words
    expects 0 mismatches, and keeps the two texts in `words`.
    """

    step: Step
    name: str
    expected: float
    observed: float
    tolerance: float
    reason: str
    """Why the tolerance is what it is."""
    source: str
    """Where the expected value comes from."""
    compared: int = 1
    where: str = ""
    """Which of several values is shown."""
    words: tuple[str, str] | None = None

    @property
    def passed(self) -> bool:
        return abs(self.observed - self.expected) <= self.tolerance

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "observed": self.observed if isfinite(self.observed) else None,
            "words": self.words and dict(zip(("expected", "observed"), self.words, strict=True)),
            "passed": self.passed,
        }


@dataclass(frozen=True)
class Basis:
    """What a group of checks share: where the expected values come from, and the tolerance."""

    source: str
    reason: str = "Words, doses and counts must match exactly."
    tolerance: float = 0.0

    def numbers(
        self,
        step: Step,
        name: str,
        expected: ArrayLike,
        observed: ArrayLike,
        *,
        tolerance: ArrayLike | None = None,
        labels: Sequence[str] = (),
    ) -> VerificationCheck:
        """`labels` name the entries along the first axis."""
        wanted, found = (np.atleast_1d(np.asarray(v, dtype=float)) for v in (expected, observed))
        if wanted.shape != found.shape:
            return self.words(step, name, f"{wanted.size} values", f"shape {found.shape}")
        allowed = np.broadcast_to(
            np.asarray(self.tolerance if tolerance is None else tolerance, float), wanted.shape
        )
        with np.errstate(all="ignore"):
            used = np.where(found == wanted, 0, np.abs(found - wanted) / allowed)
        worst = np.unravel_index(used.argmax(), used.shape)  # argmax takes NaN as the largest.
        where = f"value {used.argmax() + 1} of {used.size}" if used.size > 1 else ""
        return VerificationCheck(
            step=step,
            name=name,
            expected=float(wanted[worst]),
            observed=float(found[worst]),
            tolerance=float(allowed[worst]),
            reason=self.reason,
            source=self.source,
            compared=used.size,
            where=labels[int(worst[0])] if labels else where,
        )

    def words(
        self, step: Step, name: str, expected: str, observed: str, agree: bool | None = None
    ) -> VerificationCheck:
        wrong = float(not (expected == observed if agree is None else agree))
        mismatches = self.numbers(step, name, 0, wrong, tolerance=0)
        return replace(mismatches, words=(expected, observed))


def by_step(checks: Iterable[VerificationCheck]) -> tuple[VerificationCheck, ...]:
    return tuple(sorted(checks, key=lambda check: STEPS.index(check.step)))
