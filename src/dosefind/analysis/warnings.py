"""The warnings on a recommendation. None of them changes the decision."""

from collections.abc import Iterator

import numpy as np

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.errors import ResultWarning
from dosefind.core.wording import count, listed, percent, setting
from dosefind.engine.advice import Advice

SERIOUS_WEIGHT = 0.1
RARE = 0.025
FEW_PATIENTS = 12
HARDLY_NARROWED = 0.8


def warnings_on(result: Recommendation) -> Iterator[ResultWarning]:
    yield from result.trial.warnings
    yield from result.design.warnings
    yield from _unstable(result)
    yield from _pending_matters(result)
    if len(result.design.models) > 1:
        yield from _models_disagree(result)
        yield from _model_dominates(result)
        yield from _fragile(result)
    yield from warnings_on_fit(result)
    yield from _outside_target(result)
    yield from _few_responses_known(result)


def warnings_on_fit(result: Recommendation) -> Iterator[ResultWarning]:
    yield from _data_conflict(result)
    yield from _prior_dominates(result)


def _unstable(result: Recommendation) -> Iterator[ResultWarning]:
    verdict = result.verdict
    if not verdict.stable:
        yield ResultWarning(
            "unstable",
            f"The decision lies on a cutoff: its margin ({verdict.margin:.1g}) is within the "
            f"numerical error ({verdict.error:.1g}). The more cautious side was taken.",
        )


def _pending_matters(result: Recommendation) -> Iterator[ResultWarning]:
    if result.backfill_matters:
        patients = count(int(result.observed.pending_backfill.sum()), "backfill patient")
        yield ResultWarning(
            "pending-matters",
            f"The pending outcomes of {patients} could change this decision. Backfill patients do "
            "not hold the trial up, so the committee should weigh whether to wait.",
        )


def _so_far(result: Recommendation) -> str:
    """Beside the advice to wait, a dose that a warning names must not read as advice."""
    return ", judging by the outcomes known so far" if result.action == "wait" else ""


def _models_disagree(result: Recommendation) -> Iterator[ResultWarning]:
    posterior, ladder = result.posterior, result.ladder
    current = int(result.observed.state.last_dose[0])
    serious = (posterior.weights >= SERIOUS_WEIGHT * (1 - 1e-9)).nonzero()[0]
    names = [posterior.models[index].name for index in serious]
    if len(serious) < 2:
        return
    row, sentences = int(result.verdict.trace.decisions.dose[0]), []
    means = np.array([posterior.fits[index].mean[row] for index in serious])
    if (
        row >= 0
        and means.min() <= result.design.interval[0]
        and means.max() > result.design.interval[1]
    ):
        each = listed(
            f"{percent(mean)} under {name}" for mean, name in zip(means, names, strict=True)
        )
        sentences.append(
            f"At {ladder.labels[row]} the models lie on opposite sides of the target interval: the "
            f"mean DLT rate is {each}."
        )
    if current >= 0:
        _, alone = result.reweighted(np.eye(len(posterior.models))[:, serious], "prior")
        levels = np.where(alone.dose[:, None] < 0, -1, ladder.levels_below[alone.dose])
        if np.ptp(levels, axis=0).max() > 1:
            each = listed(
                f"{name} would {Advice.of(ladder, current, alone, i).in_words(ladder)}"
                for i, name in enumerate(names)
            )
            sentences.append(
                f"Alone, the models would choose doses over a level apart{_so_far(result)}: {each}."
            )
    if sentences:
        yield ResultWarning("models-disagree", " ".join(sentences))


def _model_dominates(result: Recommendation) -> Iterator[ResultWarning]:
    posterior, patients = result.posterior, result.observed.counts.patients
    best = int(posterior.weights.argmax())
    if (
        patients <= FEW_PATIENTS
        and posterior.weights[best] > 0.95
        and posterior.prior_weights[best] < 0.8
    ):
        yield ResultWarning(
            "model-dominates",
            f"After only {count(patients, 'patient')}, {posterior.models[best].name} has a "
            f"weight of {percent(posterior.weights[best])}, from "
            f"{percent(posterior.prior_weights[best])}. The other models may be too far from the "
            "data to offer any protection.",
        )


def _fragile(result: Recommendation) -> Iterator[ResultWarning]:
    posterior, ladder = result.posterior, result.ladder
    current = int(result.observed.state.last_dose[0])
    if current < 0:
        return
    one = np.eye(len(posterior.models))
    _, varied = result.reweighted(
        posterior.prior_weights[:, None] * np.hstack([1 + one, 1 - one / 2])
    )
    changed = (varied.dose != result.verdict.trace.decisions.dose[0]).nonzero()[0].tolist()
    if changed:
        halved, index = divmod(changed[0], len(one))
        yield ResultWarning(
            "fragile",
            f"The dose rests on the prior model weights{_so_far(result)}: "
            f"{'halving' if halved else 'doubling'} the prior odds of "
            f"{posterior.models[index].name} would give the advice to "
            f"{Advice.of(ladder, current, varied, changed[0]).in_words(ladder)}.",
        )


def _data_conflict(result: Recommendation) -> Iterator[ResultWarning]:
    counts, tails = result.observed.counts, result.count_tails
    clauses = [
        f"{count(int(counts.dlts[row]), 'DLT')} or {'more' if side else 'fewer'} in "
        f"{count(int(counts.evaluated[row]), 'patient')} at {result.ladder.labels[row]} has a "
        f"probability of {percent(tails[side, row], near=[RARE])}"
        for row, side in zip(*(tails.T < RARE).nonzero(), strict=True)
    ]
    if clauses:
        yield ResultWarning(
            "data-conflict",
            f"The model fits these outcomes poorly. Under the posterior, {listed(clauses)}. Check "
            "the data, and look at the observed rates beside the curve.",
        )


def _prior_dominates(result: Recommendation) -> Iterator[ResultWarning]:
    outcomes = int(result.observed.counts.evaluated.sum())
    if outcomes < FEW_PATIENTS:
        return
    before, after = result.design.prior.sd, result.posterior.sd[result.ladder.planned]
    if (after >= HARDLY_NARROWED * before).all():
        yield ResultWarning(
            "prior-dominates",
            f"{outcomes:,} outcomes have hardly narrowed the posterior: at every dose its standard "
            f"deviation is still {setting(HARDLY_NARROWED)} or more of the prior's. The advice "
            "rests mainly on the prior.",
        )


def _few_responses_known(result: Recommendation) -> Iterator[ResultWarning]:
    if result.advice.conclusion != "best-dose" or result.dose is None:
        return
    row, state = result.ladder.rows[result.dose], result.observed.state
    known = int(min(state.evaluated[row, 0], state.response_tallies[0, row, 0]))
    if known < result.design.select.min_patients:
        yield ResultWarning(
            "few-patients",
            f"The selected dose, {result.ladder.labels[row]}, has both outcomes known in at most "
            f"{count(known, 'patient')}. Its estimates are uncertain.",
        )


def _outside_target(result: Recommendation) -> Iterator[ResultWarning]:
    if result.action != "stop" or result.dose is None:
        return
    row, (low, high) = result.ladder.rows[result.dose], result.design.interval
    estimate = result.estimate[row]
    if estimate > high or (estimate <= low and not result.design.efficacy):
        yield ResultWarning(
            "outside-target",
            f"The estimated DLT rate at the selected dose, {result.ladder.labels[row]}, is "
            f"{percent(estimate, near=[low, high])}, {'above' if estimate > high else 'under'} the "
            f"target interval of {setting(low)} to {setting(high)}.",
        )
