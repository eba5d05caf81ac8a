"""Everything that the statistical appendix of a protocol says about a design."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from math import log
from typing import Any

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.arguments import whole_number
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import plain
from dosefind.core.progress import Progress
from dosefind.design.calendar import needs_calendar
from dosefind.design.design import Design
from dosefind.design.in_force import Setting, settings_in_force
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.scenarios import Scenarios
from dosefind.planning.check import Check, check
from dosefind.planning.compare import compare
from dosefind.planning.comparison import Comparison
from dosefind.planning.counterparts import counterparts, fitting_types
from dosefind.planning.decision_table import DecisionTable, decision_table
from dosefind.planning.hypothetical import case_to_dict, generated_cases, given_cases
from dosefind.planning.pathways import MAX_COHORTS, Pathways, pathways
from dosefind.planning.simulate import scenarios_or_generated
from dosefind.planning.simulation import Simulation
from dosefind.result import Result
from dosefind.simulation.sample_size import most_patients

USUAL_PATHS = 64
"""By default the pathways cover as many cohorts as give no more paths than this."""
USUAL_COHORTS = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Protocol(Result):
    """The result of `protocol`: all that the statistical appendix says about a design."""

    view = "protocol"

    design: Design
    check: Check
    cases: tuple[Recommendation, ...]
    """The analysis of each set of invented outcomes."""
    own_cases: tuple[str, ...]
    """The outcome strings behind the last of those, if any were given."""
    pathways: Pathways
    comparison: Comparison
    """The design first; then the comparators that fit it, unless it is itself one of them."""
    sheet: str | None = None
    """The sheet of the workbook of scenarios, if one was named."""

    @property
    def simulation(self) -> Simulation:
        """The design's own operating characteristics."""
        return self.comparison.designs[0]

    @cached_property
    def settings(self) -> tuple[Setting, ...]:
        return settings_in_force(self.design)

    @cached_property
    def decision_table(self) -> DecisionTable | None:
        """Of a BOIN, Keyboard or 3+3 design."""
        return decision_table(self.design) if self.design.counting else None

    @property
    def untimed(self) -> bool:
        """Was it simulated with complete follow-up and no backfill, for want of [accrual]?"""
        return needs_calendar(self.design) and not self.simulation.timed

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        """What the author should see before the appendix goes into a protocol."""
        untimed = [UNTIMED] if self.untimed else []
        return tuple(dict.fromkeys([*self.check.warnings, *untimed, *self.simulation.warnings]))

    def to_dict(self) -> dict[str, Any]:
        design = self.design
        return {
            "name": design.name,
            "doses": [plain(dose) for dose in design.doses],
            "design": design.to_dict(),
            "models": [
                {"name": model.name, "weight": model.weight}
                | asdict(model.statement(design.ladder))
                for model in design.models
            ],
            "followup": design.followup and design.followup.describe(design.fits_curve),
            "rules": [clause.to_dict() for clause in design.clauses],
            "settings": [setting._asdict() for setting in self.settings],
            "decision_table": self.decision_table and self.decision_table.to_dict(),
            "check": self.check.to_dict(),
            "cases": [case_to_dict(case) for case in self.cases],
            "pathways": self.pathways.to_dict(),
            "comparison": self.comparison.to_dict(),
            "warnings": self._plain_warnings(),
        }


@by_arms("arms.check:protocol")
def protocol(
    design: DesignLike,
    scenarios: Scenarios | None = None,
    *,
    cases: str | Sequence[str] = (),
    cohorts: int | None = None,
    trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    sheet: str | None = None,
) -> Protocol:
    """The statistical appendix of a protocol.

    Args:
        cases: Outcome strings, such as "1NNN 2NTN", to add to the hypothetical data scenarios.
        cohorts: How far the pathways go: by default, as far as fits a page.
        design, scenarios, trials, seed, workers, progress, sheet: As in `simulate`.

    Example:
        >>> result = dosefind.protocol("examples/bma-crm/design.toml", trials=100)
        >>> result.report("appendix.xlsx")
    """
    design = load_design(design)
    most_patients(design)
    given = scenarios_or_generated(design, scenarios, sheet)
    own = given_cases(design, cases)
    cohorts = (
        _usual_cohorts(design)
        if cohorts is None
        else whole_number("cohorts", cohorts, 1, MAX_COHORTS)
    )
    paths = pathways(design, cohorts=cohorts)
    simulated = as_simulated(design)
    designs = {"This design": simulated} | {other.name: other for other in _comparators(simulated)}
    comparison = compare(
        designs, given, trials=trials, seed=seed, workers=workers, progress=progress
    )
    checked = check(design)
    usual = generated_cases(design, checked.first_decisions.without_dlts)
    return Protocol(
        design=design,
        check=checked,
        cases=(*usual, *own),
        own_cases=(cases,) if isinstance(cases, str) else tuple(cases),
        pathways=paths,
        comparison=comparison,
        sheet=sheet,
    )


def _usual_cohorts(design: Design) -> int:
    outcomes = design.endpoint.cohort_outcomes(min(design.plan.largest_cohort, USUAL_PATHS)).shape[
        1
    ]
    return min(max(int(log(USUAL_PATHS + 0.5) / log(outcomes)), 1), USUAL_COHORTS)


def as_simulated(design: Design) -> Design:
    """With no rate of arrivals there is no calendar, and each cohort is followed to the end."""
    one = design.of_arm(None)
    if not needs_calendar(one) or (one.accrual and one.accrual.gap):
        return design
    return design.changed(followup=None, backfill=None)


def _comparators(design: Design) -> tuple[Design, ...]:
    kinds = [kind for kind in fitting_types(design) if kind != design.models[0].type]
    return counterparts(design, kinds) if kinds else ()


UNTIMED = ResultWarning(
    "no-accrual",
    "The design has no accrual.gap, so its operating characteristics are those of a trial that "
    "follows each cohort to the end of the window, with no backfill. One that enrols sooner may "
    "overdose more patients. To simulate that, add [accrual] with gap, the mean days between "
    "arrivals.",
)
