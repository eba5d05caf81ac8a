"""Toxicity with response, for a model that fits the two together."""

from collections.abc import Sequence

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.endpoints import BINARY, Endpoint
from dosefind.core.responses import WITH_RESPONSE, Unpaired, WithResponse


class Joint(WithResponse):
    @property
    def fitted(self) -> Endpoint:
        return ALL_KNOWN


class AllKnown(WithResponse):
    """What a joint model sees: the tallies, and after them the rows of `States.unpaired`.

    A patient with one known outcome has the probability of that outcome alone. So a response that
    is pending is summed over, and never taken for a failure.
    """

    tallies = (*WithResponse.tallies, *(kind.name.lower() for kind in Unpaired))

    def by_outcome(self, tallies: Ints) -> Sequence[Ints]:
        """B, T, E and N, and then each kind of `Unpaired`."""
        evaluated, dlts, responses, both, dlt, no_dlt, response, no_response = tallies
        paired = np.array([evaluated - dlt - no_dlt, dlts - dlt, responses, both])
        return *WITH_RESPONSE.by_outcome(paired), dlt, no_dlt, response, no_response

    def log_probabilities(self, rates: Floats) -> list[Floats]:
        dlt, response = (BINARY.log_probabilities(rate) for rate in rates[:2])
        return [*WITH_RESPONSE.log_probabilities(rates), *dlt, *response]

    def log_ways(self, tallies: Ints) -> Floats:
        """Among the patients whose DLT outcome is known."""
        return super().log_ways(tallies * (np.arange(len(tallies)) < 6)[:, None])


JOINT, ALL_KNOWN = Joint(), AllKnown()
