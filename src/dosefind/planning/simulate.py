"""Operating characteristics: how a design behaves if the true DLT rates are these."""

from dataclasses import replace

from dosefind.core.arguments import whole_number
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.progress import Progress, onward, part_of
from dosefind.core.settings import show
from dosefind.design.calendar import Calendar, is_timed, needs_calendar
from dosefind.design.design import Design
from dosefind.engine.batch import Engine
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.scenarios import Scenario, Scenarios, read_scenarios
from dosefind.models.model import Cost
from dosefind.planning.generated import scenarios as generated
from dosefind.planning.simulation import Simulation
from dosefind.simulation.exact import exact
from dosefind.simulation.expansion import ExpansionCharacteristics, simulate_expansion
from dosefind.simulation.metrics import Estimates
from dosefind.simulation.monte_carlo import FirstTrials, monte_carlo
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.truth import Truth
from dosefind.simulation.workers import checked_progress

TRIALS = Cost().trials
SEED = 1
"""Unless another is given, so that the same call always gives the same tables."""
MAX_TRIALS = 1_000_000_000
"""Over all scenarios."""


@by_arms("arms.simulate:scenarios_or_generated")
def scenarios_or_generated(
    design: Design, scenarios: Scenarios | None, sheet: str | None = None
) -> tuple[Scenario, ...]:
    if scenarios is None and sheet is not None:
        raise InputError(f"sheet: there is no workbook to find {show(sheet)} in. Give its path.")
    return (
        generated(design) if scenarios is None else read_scenarios(design, scenarios, sheet=sheet)
    )


@by_arms("arms.simulate:simulate")
def simulate(
    design: DesignLike,
    scenarios: Scenarios | None = None,
    *,
    trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    max_states: int | None = None,
    progress: Progress | None = None,
    sheet: str | None = None,
) -> Simulation:
    """Selection, allocation, DLTs and stopping in each scenario; exact wherever that can be.

    Args:
        design: A design, its file or its settings.
        scenarios: True DLT rates: a path, a data frame or a list of lists. By default, those of
            `dosefind.scenarios(design)`.
        trials: Use Monte Carlo, with so many trials in each scenario. A design whose
            decisions depend on time always does, with 10,000 by default.
        seed: The same seed gives the same trials. It is 1 by default.
        workers: The number of processes: by default all cores, if that pays.
        max_states: Past so many trial states, Monte Carlo replaces the exact method.
        progress: A function that is called with the share done, and may raise to cancel.
        sheet: The sheet of scenarios in a workbook.

    Example:
        >>> dosefind.simulate("examples/bma-crm/design.toml", trials=100).method
        'monte-carlo'
    """
    design = load_design(design)
    return simulate_and_keep(
        design,
        scenarios,
        trials=trials,
        seed=seed,
        workers=workers,
        max_states=max_states,
        progress=progress,
        sheet=sheet,
    )


def simulate_and_keep(
    design: Design,
    scenarios: Scenarios | None,
    *,
    trials: int | None,
    seed: int | None,
    workers: int | None,
    progress: Progress | None,
    max_states: int | None = None,
    sheet: str | None = None,
    first: FirstTrials | None = None,
) -> Simulation:
    """As `simulate`. If it comes to Monte Carlo, `first` is filled."""
    most = most_patients(design)
    if is_timed(design):
        Calendar.of(design, most)
    given = scenarios_or_generated(design, scenarios, sheet)
    if trials is not None:
        trials = whole_number("trials", trials, 1, MAX_TRIALS // len(given))
    seed = SEED if seed is None else whole_number("seed", seed, 0, 2**63 - 1)
    workers = None if workers is None else whole_number("workers", workers, 1, 1024)
    if max_states is not None:
        max_states = whole_number("max_states", max_states, 1, 200_000_000)

    progress, engine = onward(checked_progress(progress)), Engine(design, rough=True)
    truth = Truth.under(design, given)
    warnings = list(design.warnings)
    if design.policy.reads_pending and not is_timed(design):
        warnings.append(_ONE_AT_A_TIME)
    if design.efficacy:  # Two outcomes multiply the states past any hope of adding them all up.
        trials = trials or design.cost.trials
    if design.cost.monte_carlo:
        trials = trials or design.cost.trials
        warnings.append(SAMPLED)
    expansion: tuple[ExpansionCharacteristics, ...] = ()
    if design.expansion:
        count, first_half = trials or design.cost.trials, part_of(progress, 0, 0.5)
        expansion = simulate_expansion(
            engine, truth, count, seed, workers=workers, progress=first_half
        )
        progress = part_of(progress, 0.5, 1)
    found = None
    if trials is None and not needs_calendar(design):
        found = exact(design, truth, max_states=max_states, progress=progress, engine=engine)
        if not found:
            warnings.append(_TOO_MANY_STATES)
    if not found or is_timed(design):
        count = trials or design.cost.trials
        simulated = monte_carlo(
            design,
            truth,
            count,
            seed,
            workers=workers,
            progress=progress,
            engine=engine,
            first=first,
        )
        found, trials = (_with_duration(found, simulated), None) if found else (simulated, count)
    progress(1)
    return Simulation(
        design=design,
        given=given,
        truth=truth,
        estimates=found,
        trials=trials,
        expansion=expansion,
        seed=None if trials is None and not (is_timed(design) or expansion) else seed,
        warnings=tuple(warnings),
    )


def _with_duration(exact: Estimates, simulated: Estimates) -> Estimates:
    """A trial that waits for each cohort gives the same doses however long it takes."""
    return replace(
        exact,
        figures=replace(exact.figures, days=simulated.figures.days),
        day_quantiles=simulated.day_quantiles,
        day_errors=simulated.day_errors,
    )


_TOO_MANY_STATES = ResultWarning(
    "monte-carlo",
    f"This design has too many possible states for exact figures, so these come from {TRIALS:,} "
    "simulated trials in each scenario. Ask for more trials to make their standard errors smaller.",
)
_ONE_AT_A_TIME = ResultWarning(
    "no-accrual",
    "The design has no accrual.gap, so each outcome is taken as known before the next patient "
    "comes. To enrol while outcomes are pending, add [accrual] with gap and window, in days.",
)
SAMPLED = ResultWarning(
    "sampled-model",
    "This model is fitted by sampling. A simulated decision within sampling error of a cutoff may "
    "differ from the one that a live analysis, with more draws, would give.",
)
