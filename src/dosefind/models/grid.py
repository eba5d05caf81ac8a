"""Many trials at once, by reweighting curves that stay fixed.

A model spaces its grid by the most information that so many patients could carry, whatever their
outcomes, so one error bound serves every trial; the mass at the rim is added to it trial by trial.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial as bind
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.endpoints import BINARY, Endpoint, no_dlt_yet
from dosefind.numerics.reweighting import Nodes, Sums


@dataclass(frozen=True, kw_only=True)
class Tier:
    """One fineness of fixed grid. A trial that it cannot decide goes on to the next."""

    error: float
    """The bound claimed: over four times the worst error of the narrowest posteriors, since two
    doses' chances of the target interval differ by four tail areas."""
    fineness: float
    """Nodes are spaced for an error of exp(−fineness² / 2) on a normal density."""
    reach: float
    """The grid spans this many prior standard deviations."""
    dtype: type[np.floating]
    close_enough: float = 0
    """The sampling error at which a simulation keeps a decision, however near a cutoff it is."""
    early: int = -1
    """Unless it has at most so many patients. Many trials share such a state, so any doubt about it
    goes to a live analysis."""


TIERS = (
    Tier(error=1.5e-3, fineness=4.2, reach=5.0, dtype=np.float32),
    Tier(error=4e-6, fineness=6.2, reach=7.0, dtype=np.float64, close_enough=0.05),
)
MAX_CELLS = 20_000_000
"""A grid with more nodes × columns than this is not built."""
LEAVING = 0.01
"""With more of its mass than this at the rim, a posterior may lie mostly beyond the grid."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Moments:
    """What the rules need of one model, with the trials on the last axis."""

    log_evidence: Floats
    mean: Floats
    """(doses, trials)"""
    below: Floats
    """(cuts, doses, trials): P(p ≤ cut). A cut for moderate events, if there is one, is last."""
    error: Floats
    plugin: Callable[[], Floats] | None = None
    """Gives the plug-in estimate, (doses, trials), for a model that has one."""
    response: "Moments | None" = None
    """The same of the response rate, under a joint model."""


@dataclass(frozen=True, kw_only=True, eq=False)
class GridNodes:
    """What a `QuadratureGrid` is made of, with the nodes on the last axis."""

    logs: Sequence[Floats]
    log_prior: Floats
    below: Floats
    rim: Bools
    parameter: Floats | None = None


Tabulator: TypeAlias = Callable[[Ints, Partial | None], Moments]
"""From the tallies, (tallies, doses, trials), and any patients in follow-up."""


class FixedCurves:
    """What a grid and a sample share. They differ in how they estimate their error."""

    endpoint: Endpoint = BINARY

    def __init__(
        self,
        logs: Sequence[Floats],
        log_prior: Floats,
        columns: Sequence[NDArray[Any]],
        dtype: type[np.floating],
        log_range: float,
        sample: bool = False,
    ) -> None:
        """`logs` has each outcome's log probability, (doses, nodes). p is put before `columns`."""
        self.nodes, self._doses, self._dtype = len(log_prior), len(logs[0]), dtype
        p = np.exp(logs[0].clip(2 - log_range, np.inf))
        self._nodes = Nodes(logs, log_prior, [p, *columns], dtype, log_range, sample)

    def _factors(self, partial: Partial, trials: Ints | slice) -> Floats:
        """(slots in use, 1 + doses, trials): 1 − w p, as multiples of 1 and of each p."""
        some = partial.take(trials)
        used = some.weights.any(axis=1)
        slopes = (no_dlt_yet(some.weights[used], 1) - 1).astype(self._dtype)
        at_dose = some.rows[used, None] == np.arange(-1, self._doses, dtype=np.int16)[:, None]
        factors: Floats = at_dose * slopes[:, None]
        factors[:, 0] = 1
        return factors

    def _reweigh(self, tallies: Ints, partial: Partial | None, **options: Any) -> Sums:
        factors = bind(self._factors, partial) if partial else None
        return self._nodes.reweigh(self.endpoint.by_outcome(tallies), factors, **options)


class QuadratureGrid(FixedCurves):
    """A `Tabulator` on evenly spaced values of the parameters, or on a finite prior."""

    def __init__(
        self,
        logs: Sequence[Floats],
        log_prior: Floats,
        below: Floats,
        tier: Tier,
        rim: Bools | None = None,
        plugin: tuple[Floats, Callable[[Floats], Floats]] | None = None,
    ) -> None:
        """`below` is (cuts, doses, nodes): the share of each node at which p ≤ cut.

        `plugin` is the parameter at each node, and the curve at given values of it.
        """
        rim = np.zeros(len(log_prior), dtype=bool) if rim is None else rim
        parameter = plugin[0] if plugin else np.zeros(len(rim))
        self._curve_at = plugin[1] if plugin else None
        log_range = -float(np.log(np.finfo(tier.dtype).tiny)) / 2
        super().__init__(logs, log_prior, [*below, rim, parameter], tier.dtype, log_range)
        self._tier, self._prior_at_rim = tier, float(np.exp(log_prior[rim]).sum())
        self.seconds = 1e-11 * self.nodes * (83 + self._doses * (1 + len(below)))
        """Roughly what one trial costs on a desktop core: an exponential, and each column."""

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        # The total is some ten times the peak's mass or more, so this adds little to the error.
        sums = self._reweigh(tallies, partial, neglect=4 * self._tier.error)
        curve_at = self._curve_at
        log_evidence, (rim, parameter) = sums.shift + np.log(sums.total), sums.means[-2:]
        rounding = 8 * np.finfo(self._tier.dtype).eps * np.abs(sums.shift)
        error = self._tier.error + 10 * rim + sums.clipped + rounding
        if len(leaving := (rim > LEAVING).nonzero()[0]):
            # Add the most evidence that could lie beyond the rim. Or else, in an average, this
            # model would seem to have no weight, and its error would seem not to matter.
            gain = self.endpoint.best_log_likelihood(tallies[..., leaving]) - log_evidence[leaving]
            error[leaving] += self._prior_at_rim * np.exp(np.minimum(gain, 600))
        return Moments(
            log_evidence=log_evidence,
            mean=sums.means[: self._doses],
            below=sums.means[self._doses : -2].reshape(-1, *tallies.shape[1:]),
            error=error,
            plugin=None if curve_at is None else bind(curve_at, parameter),
        )
