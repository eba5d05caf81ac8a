"""`check` and `protocol` for a design with arms."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

from dosefind.arms.engine import ArmsEngine
from dosefind.arms.frames import by_arm_frame
from dosefind.arms.next_cohort import after_each_outcome
from dosefind.arms.pathways import ArmsPathways, pathways
from dosefind.arms.recommend import ArmsRecommendation, recommend
from dosefind.arms.simulate import ArmsSimulation, simulate
from dosefind.arms.trials import turns
from dosefind.core import lazy
from dosefind.core.decisions import Status
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.progress import Progress
from dosefind.core.settings import show
from dosefind.design.arms import ArmsDesign
from dosefind.design.in_force import settings_in_force
from dosefind.engine.advice import Advice
from dosefind.files.listings.arms import arms_from_outcomes
from dosefind.planning import design_check
from dosefind.planning.check import Check
from dosefind.planning.design_check import DesignCheck, Path, Step, outcome_string
from dosefind.planning.hypothetical import MAX_CASES
from dosefind.planning.protocol import UNTIMED, as_simulated
from dosefind.result import Result


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsCheck(Result):
    """The result of `check` for a design with arms."""

    view = "arms.check"

    design: ArmsDesign
    arms: Mapping[str, Check]
    """Each arm's prior, and its decisions while no other arm has a DLT."""
    without_dlts: str
    """The trial in which nobody has one, as an outcome string."""

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        arms = self.arms.items()
        flags = (replace(f, message=f"{name}: {f.message}") for name, a in arms for f in a.flags)
        return (*self.design.warnings, *flags)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.design.name,
            "arms": [arm.to_dict() | {"name": name} for name, arm in self.arms.items()],
            "without_dlts": self.without_dlts,
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """The prior at each dose of each arm."""
        return by_arm_frame(self.arms)


def check(design: ArmsDesign) -> ArmsCheck:
    """The arms take turns without a DLT, and at each cohort every other outcome is tried too."""
    engine, states = ArmsEngine(design, design.rules_on()), design.beginning()
    engine.expect(sum(arm.design.stop.max_patients or 60 for arm in design.arms))
    clean: list[Path] = [()] * len(design.arms)
    paths: list[dict[Path, str]] = [{} for _ in design.arms]
    so_far: list[str] = []
    for index in islice(turns(design), design_check.MAX_COHORTS * len(design.arms)):
        arm, now = design.arms[index], engine.decide(index, states)
        if now.stops[0] or now.status[0] == Status.WAIT:
            continue
        plan, row = arm.design.plan, int(now.dose[0])
        size = int(plan.next_size(states.arms[index], now.dose)[0])
        most = min(size, design_check.MAX_DLTS)
        after, then = after_each_outcome(engine, states, index, row, size, most)
        steps = [Step(row, size, y, Advice.of(plan.ladder, row, then, y)) for y in range(most + 1)]
        cohorts = [f"{arm.name}: {outcome_string((step,))}" for step in steps]
        for step, cohort in zip(steps, cohorts, strict=True):
            paths[index][*clean[index], step] = "; ".join([*so_far, cohort])
        states, clean[index] = after.take(slice(1)), (*clean[index], steps[0])
        so_far.append(cohorts[0])
    arms = {
        arm.name: Check(
            design=arm.design, first_decisions=_flagged(arm.name, arm.design, own, so_far)
        )
        for arm, own in zip(design.arms, paths, strict=True)
    }
    return ArmsCheck(design=design, arms=arms, without_dlts="; ".join(so_far))


def _flagged(name: str, design: Any, paths: Mapping[Path, str], so_far: list[str]) -> DesignCheck:
    """Each flag's outcomes are those of the whole trial, as `recommend` reads them."""
    if not paths:
        finding = "With no DLT at all in the trial, this arm never opens."
        remedy = "Start it lower, loosen behind, or give the arm that leads more patients."
        flag = design_check.Flag("never-opens", f"{finding} {remedy}", "; ".join(so_far), finding)
        return DesignCheck((), (), (flag,), 0)
    found = design_check.rehearse(design, [*paths])
    whole = {outcome_string(path): text for path, text in paths.items()}
    flags = (
        replace(f, outcomes=whole.get(f.outcomes, f"{name}: {f.outcomes}")) for f in found.flags
    )
    return replace(found, flags=tuple(flags))


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsProtocol(Result):
    """The result of `protocol` for a design with arms."""

    view = "arms.protocol"

    design: ArmsDesign
    check: ArmsCheck
    cases: Mapping[str, ArmsRecommendation]
    """The analysis of each invented outcome string."""
    pathways: ArmsPathways | str
    """Or else why there are none."""
    simulation: ArmsSimulation

    @property
    def untimed(self) -> bool:
        """Was it simulated with complete follow-up and no backfill, for want of [accrual]?"""
        return self.simulation.design is not self.design

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        own = [UNTIMED] if self.untimed else []
        own += (
            [ResultWarning("no-pathways", self.pathways)] if isinstance(self.pathways, str) else []
        )
        return tuple(dict.fromkeys([*self.check.warnings, *own, *self.simulation.warnings]))

    def to_dict(self) -> dict[str, Any]:
        design, paths = self.design, self.pathways
        arms = [
            {
                "name": arm.name,
                "rules": [clause.to_dict() for clause in design.rules_on(arm=index).describe()],
                "settings": [setting._asdict() for setting in settings_in_force(arm.design)],
            }
            for index, arm in enumerate(design.arms)
        ]
        return {
            "name": design.name,
            "design": design.to_dict(),
            "models": [
                {"name": model.name, "weight": model.weight} | asdict(model.statement(design.stack))
                for model in design.models
            ],
            "arms": arms,
            "check": self.check.to_dict(),
            "cases": [{"outcomes": t, "arms": c.to_dict()["arms"]} for t, c in self.cases.items()],
            "pathways": None if isinstance(paths, str) else paths.to_dict(),
            "simulation": self.simulation.to_dict(),
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        return self.simulation.to_frame()


def protocol(
    design: ArmsDesign,
    scenarios: Any = None,
    *,
    cases: str | Sequence[str] = (),
    cohorts: int | None = None,
    trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    sheet: str | None = None,
) -> ArmsProtocol:
    texts = [cases] if isinstance(cases, str) else cases
    if not isinstance(texts, Sequence) or len(texts) > MAX_CASES:
        raise InputError(f"cases: {show(cases)} cannot be used. List up to {MAX_CASES} strings.")
    own = {str(text): arms_from_outcomes(design, text) for text in texts}
    paths: ArmsPathways | str
    try:
        paths = pathways(design, cohorts=1 if cohorts is None else cohorts)
    except InputError as error:
        if cohorts is not None:
            raise
        paths = f"The appendix has no pathways. {error}"
    simulated = as_simulated(design)
    assert isinstance(simulated, ArmsDesign)
    options = {"trials": trials, "seed": seed, "workers": workers, "progress": progress}
    simulation, checked = simulate(simulated, scenarios, sheet=sheet, **options), check(design)  # type: ignore[arg-type]
    found = {text: recommend(design, text) for text in _usual_cases(design, checked.without_dlts)}
    found |= {text: recommend(design, trial) for text, trial in own.items()}
    return ArmsProtocol(
        design=design, check=checked, cases=found, pathways=paths, simulation=simulation
    )


def _usual_cases(design: ArmsDesign, without_dlts: str) -> list[str]:
    """The trial climbs without a DLT, and each arm meets 0, 1 or 2 in its second cohort."""
    cohorts, cases = without_dlts.split("; "), []
    for name in design.stack.names:
        with suppress(IndexError):
            place = [i for i, each in enumerate(cohorts) if each.startswith(f"{name}: ")][:2][-1]
            level = cohorts[place].rstrip("N")
            size = len(cohorts[place]) - len(level)
            lasts = (f"{level}{'N' * (size - y)}{'T' * y}" for y in range(min(size, 2) + 1))
            cases += ["; ".join([*cohorts[:place], last]) for last in lasts]
    return cases
