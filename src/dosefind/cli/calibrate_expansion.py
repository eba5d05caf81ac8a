"""`dosefind calibrate monitoring` and `dosefind calibrate expansion`."""

from typing import Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

from dosefind.cli.options import TERMINAL, Output
from dosefind.cli.ranges import number_list

Acceptable: TypeAlias = Annotated[float, Parameter(help="A DLT rate that is acceptable.")]

_BAYESIAN = Group("Thall and Simon's rule instead", sort_key=1)
_STATED = Group("Assess this comparison instead", sort_key=1)


def monitoring(
    *,
    patients: Annotated[int, Parameter(help="The most patients at one dose.")],
    acceptable: Acceptable,
    false_stop: Annotated[
        float, Parameter(help="The highest chance of pausing a dose that has that rate.")
    ] = 0.05,
    look_every: Annotated[int, Parameter(help="Look only after every so many patients.")] = 1,
    rates: Annotated[
        str | None, Parameter(metavar="LIST", help="True DLT rates to show, such as 0.2,0.4.")
    ] = None,
    standard: Annotated[
        str | None,
        Parameter(metavar="A,B", group=_BAYESIAN, help="The standard's rate is Beta(A, B)."),
    ] = None,
    prior: Annotated[
        str | None, Parameter(metavar="A,B", group=_BAYESIAN, help="The dose's. Default: 1,1.")
    ] = None,
    margin: Annotated[
        float | None, Parameter(group=_BAYESIAN, help="The excess that matters. Default: 0.")
    ] = None,
    cutoff: Annotated[
        float | None,
        Parameter(group=_BAYESIAN, help="Pause if its probability is above this. Default: 0.9."),
    ] = None,
    output: Output = TERMINAL,
) -> None:
    """The DLTs that pause an expansion dose after each patient, with the exact false-stop rate."""
    from dosefind.planning.calibration import monitoring as boundaries

    output.check()
    result = boundaries.monitoring(
        patients,
        acceptable,
        false_stop,
        look_every=look_every,
        rates=None if rates is None else number_list("--rates", rates),
        standard=None if standard is None else number_list("--standard", standard),
        prior=None if prior is None else number_list("--prior", prior),
        margin=margin,
        cutoff=cutoff,
    )
    output.deliver(result)


def expansion(
    *,
    acceptable: Acceptable,
    toxic: Annotated[float, Parameter(help="A DLT rate that is too high.")],
    futile: Annotated[float, Parameter(help="A response rate that is too low.")],
    active: Annotated[float, Parameter(help="A response rate that is worth having.")],
    doses: Annotated[int, Parameter(help="How many doses are compared, from 2 to 4.")] = 2,
    alpha: Annotated[
        float, Parameter(help="The highest chance of admitting a dose when none is good.")
    ] = 0.1,
    power: Annotated[float, Parameter(help="The least chance of success when some dose is.")] = 0.8,
    power_kind: Annotated[
        Literal[1, 2], Parameter(help="Success is to admit only good doses (1), or any (2).")
    ] = 2,
    correlation: Annotated[float, Parameter(help="Latent, between DLT and response.")] = 0.5,
    isotonic: Annotated[
        bool, Parameter(negative="--no-isotonic", help="Make both counts rise with dose.")
    ] = True,
    patients: Annotated[int | None, Parameter(group=_STATED, help="At each dose.")] = None,
    max_dlts: Annotated[int | None, Parameter(group=_STATED, help="To admit a dose.")] = None,
    min_responses: Annotated[int | None, Parameter(group=_STATED, help="To admit a dose.")] = None,
    output: Output = TERMINAL,
) -> None:
    """The smallest randomised comparison that meets a type I error and a power (MERIT)."""
    from dosefind.planning.calibration import merit

    output.check()
    result = merit.expansion(
        acceptable=acceptable,
        toxic=toxic,
        futile=futile,
        active=active,
        doses=doses,
        alpha=alpha,
        power=power,
        power_kind=power_kind,
        correlation=correlation,
        isotonic=isotonic,
        patients=patients,
        max_dlts=max_dlts,
        min_responses=min_responses,
    )
    output.deliver(result)
