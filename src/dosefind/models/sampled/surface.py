"""The dose-toxicity surface of one or more drugs (Neuenschwander and others 2015).

    logit p_i = α_i + β_i log(d_i / reference_i),   and p_i = 0 where d_i = 0
    p_0 = 1 − Π (1 − p_i)
    logit p = logit p_0 + Σ η g(x),   x = Π d_i / reference_i over the drugs that interact

g(x) is 2x / (1 + x) for a saturating interaction (Widmer and others 2023) and x for a linear one.
Parameters come in the order α and log β of each drug, then each η.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.numerics.logistic import MAX_LOGIT

Rows: TypeAlias = list[Floats] | Floats
"""One row of points for each parameter."""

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

    @cached_property
    def _levels(self) -> dict[int, tuple[Floats, Ints]]:
        """For each drug that is given: its distinct log doses, and each dose's place among them.

        A dose without the drug has the place after the last.
        """
        found = {}
        for drug in np.flatnonzero(self.given.any(axis=1)).tolist():
            levels = np.unique(self.log_doses[drug, self.given[drug]])
            places = levels.searchsorted(self.log_doses[drug])
            found[drug] = levels, np.where(self.given[drug], places, len(levels))
        return found

    def _odds_if_independent(self, parameters: Rows) -> Floats:
        """p_0 / (1 − p_0)"""
        odds = None
        for drug, (levels, places) in self._levels.items():
            logits = _line(levels, parameters, drug)
            at_level = np.zeros((len(levels) + 1, logits.shape[1]), logits.dtype)
            np.exp(logits.clip(-MAX_DRUG_LOGIT, MAX_DRUG_LOGIT, out=logits), out=at_level[:-1])
            own = at_level.take(places, axis=0)
            if odds is not None:  # In place: odds + own × (1 + odds)
                own *= 1 + odds
                own += odds
                own.clip(0, 1e17, out=own)
            odds = own
        return np.asarray(odds)

    def _interactions(self, parameters: Rows) -> Iterator[Floats]:
        """η g(x) of each that bears on these doses."""
        drugs = len(self.given)
        for part in self.parts[len(self._levels) :]:
            eta = parameters[drugs + part]
            yield np.multiply.outer(self.strengths[part - drugs].astype(eta.dtype), eta)

    def logits(self, parameters: Rows) -> Floats:
        """(doses, points). The rows of parameters that do not bear on these doses are not read."""
        if len(self._levels) == 1:
            return _line(self.log_doses[self.parts[0]], parameters, self.parts[0])
        logits = np.log(odds := self._odds_if_independent(parameters), out=odds)
        for term in self._interactions(parameters):
            logits += term
        return np.asarray(logits)

    def risks(self, parameters: Rows, out: Floats) -> None:
        """p, into `out`. It is odds / (odds + exp(−rest of the logit)), which needs no log."""
        odds: Floats | float = 1.0
        if len(self._levels) == 1:
            rest = self.logits(parameters)
        else:
            odds, terms = self._odds_if_independent(parameters), self._interactions(parameters)
            rest = sum(terms, next(terms, np.zeros(out.shape[1], out.dtype)))
        np.negative(rest, out=rest)
        np.exp(rest.clip(-MAX_LOGIT, MAX_LOGIT, out=rest), out=rest)
        np.divide(odds, odds + rest, out=out)


def _line(log_doses: Floats, parameters: Rows, drug: int) -> Floats:
    """α + β log(d / reference)"""
    slope = np.exp(parameters[2 * drug + 1].clip(-30, 30))
    logits = np.multiply.outer(log_doses.astype(slope.dtype), slope)
    logits += parameters[2 * drug]
    return np.asarray(logits)
