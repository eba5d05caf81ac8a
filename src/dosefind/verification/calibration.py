"""Simulation-based calibration (Cook, Gelman and Rubin 2006; Talts and others 2018).

Draw a true curve from the prior, and outcomes from that curve. If the posterior is right, the
posterior probability below the truth is uniform. It stays uniform under any change that depends on
the data alone, which is what exposes a posterior that ignores them (Modrák and others 2023).
"""

from dataclasses import replace
from math import log, sqrt

import numpy as np

from dosefind.analysis.recommend import recommend
from dosefind.core.arguments import whole_number
from dosefind.core.arrays import Floats
from dosefind.core.endpoints import GRADED
from dosefind.core.errors import InputError
from dosefind.core.progress import Progress
from dosefind.core.trial import Record, Trial
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike, load_design
from dosefind.simulation.workers import checked_progress
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.patients import tally
from dosefind.verification.result import Verification
from dosefind.verification.routes import ROUTES, route_for

FALSE_ALARM = 5e-4
TRIALS = 100, 100_000
"""The fewest and the most."""
MAX_COHORTS = 8
BIN = 1e-9
"""The truth is placed at random within the probability of a bin this wide, to allow for atoms."""


def verify_by_simulation(
    design: DesignLike, *, trials: int = 1000, seed: int = 1, progress: Progress | None = None
) -> Verification:
    """Check a design's posterior on trials whose true curves are drawn from its own prior.

    Args:
        design: A design, its file or its settings.
        trials: How many trials to simulate, from 100 to 100,000.
        seed: The same seed gives the same trials.
        progress: A function that is called with the share of the work that is done.

    Example:
        >>> dosefind.verify_by_simulation("examples/bma-crm/design.toml", trials=100).passed
        True
    """
    design, progress = load_design(design), checked_progress(progress)
    trials = whole_number("trials", trials, *TRIALS)
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    has_routes = all(model.type in ROUTES for model in design.models)
    if (
        not design.fits_curve
        or design.cost.monte_carlo
        or not has_routes
        or design.endpoint is GRADED
    ):
        raise InputError(
            f"{design.source}, model: simulation-based calibration is for crm, blrm, beta and "
            "curves. For this design, verify an analysis instead."
        )
    nobody = tally(Trial(), design.ladder, None)
    routes = [route_for(model, design.ladder, nobody) for model in design.models]
    rng, rows = np.random.default_rng(seed), []
    for done in range(1, trials + 1):
        source = int(rng.choice(len(routes), p=design.prior.prior_weights))
        truth = routes[source].curves(routes[source].from_prior(rng)[:, None])[:, 0]
        rows.append(_ranks(design, _trial(design, truth, rng), truth, source, rng))
        progress(done / trials)
    ranks = {name: np.sort([row[name] for row in rows]) for name in rows[0]}
    basis = Basis(
        f"The uniform distribution, against {trials:,} simulated trials",
        f"The Dvoretzky-Kiefer-Wolfowitz bound for a false alarm rate of {FALSE_ALARM:g} in all.",
        sqrt(log(2 * len(ranks) / FALSE_ALARM) / (2 * trials)),
    )
    checks = tuple(_uniform(basis, name, values) for name, values in ranks.items())
    return Verification(checks=checks, seed=seed, design=design, ranks=ranks)


def _trial(design: Design, truth: Floats, rng: np.random.Generator) -> Trial:
    """Up a dose after a clear cohort and down after a toxic one. Bayes' rule holds for any such
    walk, and this one needs no fit. With linear weights, the last cohort is still in follow-up."""
    row, records = design.ladder.rows[design.start], []
    cohorts, size = int(rng.integers(1, MAX_COHORTS + 1)), design.cohort_size
    for cohort in range(cohorts):
        dose, timed = design.doses[row], design.followup
        partly = timed is not None and timed.weight == "linear" and cohort == cohorts - 1
        share = rng.random() if partly else 1.0
        dlts = int(rng.binomial(size, share * truth[row]))
        days = share * timed.window if timed else None
        pending = (size - dlts) * partly
        records.append(Record(dose, size - pending, dlts, pending, cohort=cohort, followup=days))
        row = int(np.clip(row + (dlts == 0) - (3 * dlts > size), 0, len(truth) - 1))
    return Trial(tuple(records), records[-1].dose, tuple(map(str, range(1, cohorts + 1))))


def _ranks(
    design: Design, trial: Trial, truth: Floats, source: int, rng: np.random.Generator
) -> dict[str, float]:
    posterior = recommend(design, trial).posterior
    posterior = posterior.reweighted(posterior.prior_weights, "average")
    given = [design.ladder.rows[record.dose] for record in trial.records]
    expected = design.cohort_size * design.prior.mean[given].sum()
    toxic = trial.accounting.dlts > expected
    ranks = {}
    if len(design.models) > 1:
        order = posterior.log_evidence.argsort(kind="stable").tolist()
        before = posterior.weights[order[: order.index(source)]].sum()
        ranks["the model, ranked by evidence"] = before + rng.random() * posterior.weights[source]
    rows = {"the lowest dose": 0, "the last dose given": given[-1], "the highest dose": -1}
    # The offset keeps round numbers, such as those of a finite prior, off the edges of the bins.
    edges = BIN * (np.floor(truth[list(rows.values())] / BIN - 0.37)[:, None] + [0.37, 1.37])
    below = posterior.below(np.clip(edges, 0, 1))
    for place, (name, row) in enumerate(rows.items()):
        low, high = below[row, place] * (edges[place] > 0)
        rank = low + rng.random() * (high - low)
        ranks[f"p at {name}"] = rank
        ranks[f"p at {name}, towards the data"] = rank if toxic else 1 - rank
    return ranks


def _uniform(basis: Basis, name: str, ordered: Floats) -> VerificationCheck:
    """Kolmogorov's distance from the uniform distribution."""
    centres = (np.arange(len(ordered)) + 0.5) / len(ordered)
    distance = np.abs(ordered - centres).max() + 0.5 / len(ordered)
    is_model = name.startswith("the model")
    check = basis.numbers("evidence" if is_model else "summaries", f"Ranks of {name}", 0, distance)
    return replace(check, compared=len(ordered))
