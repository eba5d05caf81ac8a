"""Toxicity with response: the endpoint of a design with [efficacy].

A response is usually known later than a DLT, and sometimes sooner. The tallies count responses only
among the evaluated. Patients of whom just one outcome is known are in `States.unpaired`.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import ClassVar

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.endpoints import BINARY, IMPOSSIBLE, Endpoint


class Unpaired(IntEnum):
    """The one outcome that is known of a patient. These are the rows of `States.unpaired`."""

    DLT = 0
    NO_DLT = 1
    RESPONSE = 2
    NO_RESPONSE = 3


class WithResponse(Endpoint):
    """Both (B), a DLT alone (T), a response alone (E) or neither (N).

    The rates are those of a DLT, of a response and of both, stacked.
    """

    tallies: ClassVar[tuple[str, ...]] = ("evaluated", "dlts", "responses", "both")
    letters = "BTEN"
    rates = ("dlt", "response", "both")

    @property
    def fitted(self) -> Endpoint:
        """A toxicity model sees the DLTs alone, and the responses are fitted apart."""
        return BINARY

    def ways(self, sizes: Ints) -> Ints:
        """The end of a DLT window brings no response with it, so only the DLTs vary."""
        return BINARY.ways(sizes)

    def numbered(self, numbers: Ints) -> Ints:
        return np.array([numbers, 0 * numbers, 0 * numbers])

    def by_outcome(self, tallies: Ints) -> Sequence[Ints]:
        evaluated, dlts, responses, both = tallies
        return both, dlts - both, responses - both, evaluated - dlts - responses + both

    def log_probabilities(self, rates: Floats) -> list[Floats]:
        with np.errstate(divide="ignore"):
            return [np.maximum(np.log(np.maximum(p, 0)), IMPOSSIBLE) for p in chances(*rates)]

    def cohort_outcomes(self, size: int) -> Ints:
        return np.array(
            [
                (size, dlts, responses, both)
                for dlts in range(size + 1)
                for responses in range(size + 1)
                for both in range(max(dlts + responses - size, 0), min(dlts, responses) + 1)
            ]
        ).T

    def draw(self, tolerances: Floats, rates: Floats) -> tuple[Bools, Bools, Bools]:
        """The tolerances run through B, T, E and N, so a patient's DLT is that of any design."""
        dlt, both = tolerances < rates[0], tolerances < rates[2]
        alone = ~dlt & (tolerances < rates[0] + rates[1] - rates[2])
        return dlt, both | alone, both


WITH_RESPONSE = WithResponse()


def chances(dlt: Floats, response: Floats, both: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The probabilities of B, T, E and N."""
    return both, dlt - both, response - both, 1 - dlt - response + both


def letters(patients: int, dlts: int, responses: int, both: int) -> str:
    """A cohort's outcomes as an outcome string writes them: `NEB`."""
    neither = patients - dlts - responses + both
    return "N" * neither + "E" * (responses - both) + "T" * (dlts - both) + "B" * both
