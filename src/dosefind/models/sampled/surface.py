"""The dose-toxicity surface of one or more drugs (Neuenschwander and others 2015).

    logit p_i = α_i + β_i log(d_i / reference_i),   and p_i = 0 where d_i = 0
    p_0 = 1 − Π (1 − p_i)
    logit p = logit p_0 + Σ η g(x),   x = Π d_i / reference_i over the drugs that interact

g(x) is 2x / (1 + x) for a saturating interaction (Widmer and others 2023) and x for a linear one.
Parameters come in the order α and log β of each drug, then each η.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dosefind.core.arrays import Bools, Floats

MAX_DRUG_LOGIT = 40
"""A single drug's logit is kept within this, which keeps products of odds finite."""


@dataclass(frozen=True, kw_only=True)
class Term:
    """An interaction."""

    drugs: tuple[int, ...]
    saturating: bool


@dataclass(frozen=True, kw_only=True)
class Surface:
    references: tuple[float, ...]
    terms: tuple[Term, ...] = ()

    @property
    def size(self) -> int:
        return 2 * len(self.references) + len(self.terms)

    def at(self, amounts: Floats) -> "Sites":
        """`amounts` is (doses, drugs)."""
        ratios = amounts / np.array(self.references)
        strengths = np.zeros((len(self.terms), len(amounts)))
        for row, term in zip(strengths, self.terms, strict=True):
            x = np.minimum(ratios[:, term.drugs].clip(max=1e30).prod(axis=1), 1e12)
            row[:] = 2 * x / (1 + x) if term.saturating else x
        return Sites(
            log_doses=np.log(np.where(ratios > 0, ratios, 1)).T,
            given=(ratios > 0).T,
            strengths=strengths,
        )


@dataclass(frozen=True, kw_only=True)
class Sites:
    """A surface at some doses."""

    log_doses: Floats
    """(drugs, doses)"""
    given: Bools
    strengths: Floats
    """(interactions, doses)"""

    @cached_property
    def parts(self) -> list[int]:
        """The drugs, then the interactions, that bear on these doses."""
        used = np.vstack([self.given, self.strengths > 0]).any(axis=1)
        return [int(part) for part in np.flatnonzero(used)]

    def logits(self, parameters: list[Floats] | Floats) -> Floats:
        """(doses, points), from one row of points for each parameter. Unused rows are not read."""
        drugs, parts = len(self.given), self.parts
        single = sum(part < drugs for part in parts) == 1
        odds = logits = np.zeros(0)
        for part in parts:
            if part >= drugs:
                eta = parameters[drugs + part]
                logits += np.multiply.outer(self.strengths[part - drugs].astype(eta.dtype), eta)
                continue
            alpha, slope = parameters[2 * part], np.exp(parameters[2 * part + 1].clip(-30, 30))
            logits = np.multiply.outer(self.log_doses[part].astype(slope.dtype), slope)
            logits += alpha
            if single:
                break
            own = np.exp(logits.clip(-MAX_DRUG_LOGIT, MAX_DRUG_LOGIT, out=logits), out=logits)
            own[~self.given[part]] = 0
            if odds.size:  # In place: odds + own × (1 + odds)
                own *= 1 + odds
                own += odds
                np.minimum(own, 1e17, out=own)
            odds = own
            if not self.given[part + 1 :].any():
                logits = np.log(odds)
        return logits
