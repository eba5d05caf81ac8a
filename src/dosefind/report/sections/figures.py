"""The plots of one analysis, each with its caption. Nothing here imports matplotlib."""

from collections.abc import Iterator, Sequence

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.wording import percent, setting
from dosefind.report import plots
from dosefind.report.document import Plot

SEED = 0
"""Of the drawn curves and the simultaneous band. No decision uses random numbers."""
MAX_PLOTTED_PATIENTS = 150
MAX_LANES = 30
MAX_MODELS = 8


def posterior(result: Recommendation) -> Plot:
    if not result.design.fits_curve:
        return Plot(
            "posterior",
            lambda: plots.curves.observed_plot(result),
            "The observed DLT rate at each dose, with an interval from that dose's patients alone.",
        )
    first, last = result.doses[0], result.doses[-1]
    labels, level = result.ladder.labels, setting(result.level)
    return Plot(
        "posterior",
        lambda: plots.curves.posterior_plot(result),
        f"The DLT rate by dose. At each dose, the blue band holds the rate with probability "
        f"{level}.",
        f"The mean DLT rate is {percent(first.mean)} at {labels[0]} and {percent(last.mean)} at "
        f"{labels[-1]}. The table by dose gives every value.",
    )


def curves(result: Recommendation) -> Plot:
    return Plot(
        "curves",
        lambda: plots.curves.curves_plot(result, SEED),
        "The uncertainty about the whole curve. The pointwise band holds the rate at any one dose "
        f"with probability {setting(result.level)}. The simultaneous band holds the rates at all "
        "doses at once. The two can coincide.",
    )


def intervals(result: Recommendation) -> Plot:
    limit = result.design.limits.overdose
    return Plot(
        "intervals",
        lambda: plots.curves.intervals_plot(result),
        "The probability that each dose is too low, on target or too high."
        + (" A dose is barred where overdosing passes the dashed line." if limit else ""),
    )


def prior(result: Recommendation) -> Plot:
    design = result.design
    return Plot(
        "prior",
        lambda: plots.curves.prior_plot(design.prior, design.interval, result.level, SEED),
        "The prior: what the design assumed before any patient.",
    )


def course(result: Recommendation) -> Iterator[Plot]:
    trial = result.trial
    if trial.cohorts:
        yield Plot(
            "patients",
            lambda: plots.patients.patients_plot(result, MAX_PLOTTED_PATIENTS),
            "Each patient's dose and outcome. Vertical lines separate the cohorts."
            + _only("last", MAX_PLOTTED_PATIENTS, trial.accounting.treated),
        )
    followed = [record for record in trial.records if record.followup is not None]
    if any(result.design.followup or not record.dlts for record in followed):
        yield Plot(
            "followup",
            lambda: plots.patients.followup_plot(result, followed[-MAX_LANES:]),
            "Each patient's follow-up, from the first dose to a DLT or the last day counted."
            + _only("last", MAX_LANES, len(followed)),
        )


def models(result: Recommendation) -> Plot:
    return Plot(
        "models",
        lambda: plots.models.models_plot(result, _heaviest(result)),
        "Each model's mean DLT rate, with its weight in brackets."
        + _only("most probable", MAX_MODELS, len(result.models)),
    )


def weights(
    result: Recommendation, cohorts: Sequence[str], history: Sequence[Sequence[float]]
) -> Plot:
    return Plot(
        "weights",
        lambda: plots.models.weights_plot(result, _heaviest(result), cohorts, history),
        "The weight of each model after each cohort."
        + _only("most probable", MAX_MODELS, len(result.models)),
    )


def _heaviest(result: Recommendation) -> list[int]:
    ranked = sorted(range(len(result.models)), key=lambda index: -result.models[index].weight)
    return sorted(ranked[:MAX_MODELS])


def _only(which: str, most: int, total: int) -> str:
    return f" Only the {which} {most} of {total:,} are shown." if total > most else ""
