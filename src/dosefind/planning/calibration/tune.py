"""A search over the settings of a design, for the best correct selection within limits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from dosefind.core.arguments import probability, whole_number
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.progress import Progress, part_of
from dosefind.core.settings import show
from dosefind.core.wording import count, fixed, listed, percent, setting
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.scenarios import Scenario, Scenarios, read_scenarios
from dosefind.planning import generated
from dosefind.planning.calibration.arguments import Problems, number
from dosefind.planning.calibration.checkpoint import Checkpoint
from dosefind.planning.calibration.score import Goal, Score, Task, score
from dosefind.planning.calibration.space import SIZE, Space, Variation, changed, in_words
from dosefind.planning.calibration.tuning import Aim, Candidate, Tuning
from dosefind.planning.compare import compare
from dosefind.planning.comparison import Comparison
from dosefind.planning.simulate import MAX_TRIALS, SEED, scenarios_or_generated
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.workers import Workers, checked_progress

HELD_OUT = 40
"""Random curves, where no held-out scenarios are given."""
TUNED, GIVEN = "Tuned", "As given"


def tune(
    design: DesignLike,
    scenarios: Scenarios | None = None,
    *,
    vary: Mapping[str, Iterable[Any]] | None = None,
    goal: Goal = "mean",
    max_overdosed: float | None = None,
    max_overdose_selected: float | None = None,
    accuracy: float | None = None,
    held_out: Scenarios | None = None,
    trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    sheet: str | None = None,
) -> Tuning:
    """Try every combination of settings, and keep the design with the highest correct selection.

    Args:
        vary: The values to try for keys of the design file, or for `halfwidth` or `mtd_level` of
            a CRM's skeleton. By default the prior is searched.
        max_overdosed: A limit on the mean number of patients treated at overdoses.
        max_overdose_selected: A limit on the probability of selecting an overdose. With neither
            limit, the winner may overdose hardly more than the design as given.
        goal: Take each figure as the "mean" over the scenarios, or as the "worst" of them.
        accuracy: Keep the best of the smallest designs that reach this correct selection.
        held_out: Scenarios on which the winner is scored again: by default, random curves.
        checkpoint: A `.jsonl` file, or a folder for one, from which an interrupted search goes on.
        design, scenarios, trials, seed, workers, scheduler, progress, sheet: As in `compare`.

    Example:
        >>> design, vary = "examples/bma-crm/design.toml", {"cohort_size": [2, 3]}
        >>> len(dosefind.calibrate.tune(design, vary=vary, trials=20, workers=1).candidates)
        2
    """
    base = load_design(design)
    most_patients(base)
    with Problems() as checked:
        given = checked(scenarios_or_generated, base, scenarios, sheet)
        aim = checked(_aim, goal, max_overdosed, max_overdose_selected, accuracy)
        space = checked(Space.of, base, vary, accuracy is not None)
        seed = SEED if seed is None else checked(whole_number, "seed", seed, 0, 2**63 - 2)
        pool, progress = checked(Workers, workers, scheduler), checked(checked_progress, progress)
    if trials is not None:
        trials = whole_number("trials", trials, 1, MAX_TRIALS // max(len(given), HELD_OUT))
    unseen = _held_out(base, held_out, given, seed)
    task = Task(base=base, scenarios=given, trials=trials, seed=seed)
    kept = Checkpoint(checkpoint, task)
    try:
        with pool:
            aim, candidates, refused = _search(
                task, space, aim, pool, kept, part_of(progress, 0, 0.98)
            )
        best = _best(aim, candidates, refused)
        winner = changed(base, best.settings)
        searched = _beside(winner, task, workers)
        # Fresh patients too, so that a lucky run of random numbers does not follow the winner.
        tested = _beside(winner, replace(task, scenarios=unseen, seed=seed + 1), workers)
    except BaseException as error:
        if not isinstance(error, InputError) or kept.worth_keeping:
            kept.save()
        if isinstance(error, InputError) and kept.path and kept.path.exists():
            resume = f"The scores so far are kept in {kept.path}, for the next search to use."
            raise InputError(*error.problems, resume) from None
        raise
    kept.finish()
    progress(1)
    return Tuning(
        design=winner,
        base=base,
        aim=aim,
        space=space,
        best=best,
        candidates=tuple(candidates),
        searched=searched,
        held_out=tested,
        seed=seed if held_out is None else None,
        notes=tuple(_notes(aim, space, best, refused, searched, tested)),
    )


def _search(
    task: Task, space: Space, aim: Aim, pool: Workers, kept: Checkpoint, progress: Progress
) -> tuple[Aim, list[Candidate], list[tuple[Variation, str]]]:
    """With an accuracy to reach, the sizes are tried from the smallest up, until one reaches it."""
    stages: dict[int, list[Variation]] = defaultdict(list)
    for changes in space:
        stages[changes[SIZE] if aim.accuracy else 0].append(changes)
    candidates, refused = [], []
    for place, (_, stage) in enumerate(sorted(stages.items())):
        jobs = [(task, changes) for changes in stage if kept.get(changes) is None]
        start = (place + 1 - len(jobs) / len(stage)) / len(stages)
        for job, found in pool.run(
            score, jobs, part_of(progress, start, (place + 1) / len(stages))
        ):
            kept.add(jobs[job][1], found)
        for changes in stage:
            if isinstance(outcome := kept.get(changes), Score):
                candidates.append(Candidate(settings=changes, score=outcome))
            else:
                refused.append((changes, str(outcome)))
        if not aim.has_limits:
            sizes = {each.score.max_patients for each in candidates} - aim.given.keys()
            given = {size: _as_given(task, size, pool, kept).by(aim.goal) for size in sorted(sizes)}
            aim = replace(aim, given={**aim.given, **given})
        if any(map(aim.reached_by, candidates)):
            break
    return aim, candidates, refused


def _as_given(task: Task, size: int, pool: Workers, kept: Checkpoint) -> Score:
    """The given design at that sample size, from which the default limits are taken."""
    changes: Variation = {} if size == (task.base.stop.max_patients or 0) else {SIZE: size}
    if kept.get(changes) is None:
        for _, found in pool.run(score, [(task, changes)], lambda done: None):
            kept.add(changes, found)
    if not isinstance(outcome := kept.get(changes), Score):
        raise InputError(
            "max_overdosed: state a limit (--max-overdosed N). The design as given cannot set "
            "one, since it cannot be simulated:",
            str(outcome),
        )
    return outcome


def _best(
    aim: Aim, candidates: Sequence[Candidate], refused: Sequence[tuple[Variation, str]]
) -> Candidate:
    if winners := list(filter(aim.reached_by, candidates)):
        return min(winners, key=aim.rank)
    if not candidates:
        changes, reason = refused[0]
        raise InputError(f"vary: no combination makes a design. With {in_words(changes)}:", reason)
    over = "as a mean over the scenarios" if aim.goal == "mean" else "in its worst scenario"
    if allowed := list(filter(aim.allows, candidates)):
        best = min(allowed, key=aim.rank)
        within = "within the limits " if len(allowed) < len(candidates) else ""
        raise InputError(
            f"accuracy: no design {within}reaches "
            f"{setting(aim.accuracy or 0)}. The best has "
            f"{percent(aim.standing(best).correct, near=[aim.accuracy])} {over}, with "
            f"{in_words(best.settings)}. Ask for less, or vary max_patients further."
        )
    if not aim.has_limits:
        safest = min(candidates, key=lambda each: aim.standing(each).overdosed)
        tried, given = aim.standing(safest), aim.given[safest.score.max_patients]
        raise InputError(
            f"Every design tried overdoses more than the one given, {over}. With "
            f"{in_words(safest.settings)}, {fixed(tried.overdosed)} patients are overdosed against "
            f"{fixed(given.overdosed)}, and an overdose is selected in "
            f"{percent(tried.overdose_selected)} of trials against "
            f"{percent(given.overdose_selected)}. Keep the design, or state what is acceptable "
            "with max_overdosed (--max-overdosed N)."
        )
    standings, least = list(map(aim.standing, candidates)), []
    if aim.max_overdosed is not None:
        fewest = fixed(min(s.overdosed for s in standings), near=[aim.max_overdosed])
        least.append(f"max_overdosed is {aim.max_overdosed:g}, and the least is {fewest} patients")
    if (limit := aim.max_overdose_selected) is not None:
        lowest = fixed(min(s.overdose_selected for s in standings), 3, near=[limit])
        least.append(f"max_overdose_selected is {limit:g}, and the least is {lowest}")
    raise InputError(
        f"No design of the {len(candidates):,} tried meets the limits on overdosing {over}: "
        f"{'; '.join(least)}. Raise a limit, or vary a setting that holds escalation back, such "
        "as limits.overdose."
    )


def _beside(winner: Design, task: Task, workers: int | None) -> Comparison:
    def run(designs: Mapping[str, Design]) -> Comparison:
        return compare(designs, task.scenarios, trials=task.trials, seed=task.seed, workers=workers)

    try:
        return run({TUNED: winner, GIVEN: task.base})
    except InputError:  # The search may be the cure for a prior that bars the first dose.
        return run({TUNED: winner})


def _aim(goal: Goal, overdosed: object, selected: object, accuracy: object) -> Aim:
    with Problems() as checked:
        if not isinstance(goal, str) or goal not in ("mean", "worst"):
            checked.add(f'goal: {show(goal)} is not a goal. Write "mean" or "worst".')
        most = None if overdosed is None else checked(number, "max_overdosed", overdosed, 0, 1e6)
        chances = {
            name: None if value is None else checked(probability, name, value)
            for name, value in (("max_overdose_selected", selected), ("accuracy", accuracy))
        }
        return Aim(goal=goal, max_overdosed=most, given={}, **chances)


def _held_out(
    base: Design, held_out: Scenarios | None, given: Sequence[Scenario], seed: int
) -> tuple[Scenario, ...]:
    seen = {scenario.truth for scenario in given}
    if held_out is None:
        # The search may itself use generated curves, with this seed or its neighbours.
        curves = generated.scenarios(base, random=HELD_OUT, seed=seed ^ 0x5EED)[-HELD_OUT:]
        return tuple(curve for curve in curves if curve.truth not in seen) or curves
    unseen = read_scenarios(base, held_out)
    if shared := [show(scenario.name) for scenario in unseen if scenario.truth in seen]:
        raise InputError(
            f"held_out: the search also uses {listed(shared)}, so it would be no fair test. "
            "Hold out only scenarios of their own."
        )
    return unseen


def _notes(
    aim: Aim,
    space: Space,
    best: Candidate,
    refused: Sequence[tuple[Variation, str]],
    searched: Comparison,
    tested: Comparison,
) -> Iterator[ResultWarning]:
    if refused:
        changes, reason = refused[0]
        yield ResultWarning(
            "some-refused",
            f"{count(len(refused), 'combination')} made no design. With {in_words(changes)}: "
            f"{reason}",
        )
    edges = [
        key
        for key, values in space.values.items()
        if _is_continuous(values) and best.settings[key] in (min(values), max(values))
    ]
    if edges:
        yield ResultWarning(
            "at-the-edge",
            f"The best value of {listed(edges)} is at an end of its range, so a better one may lie "
            "beyond it.",
        )
    if min(len(searched.designs), len(tested.designs)) < 2:
        return
    tuned, given = (Score.of(each).by(aim.goal) for each in searched.designs)
    unlimited = aim.has_limits and aim.max_overdosed is None
    if unlimited and tuned.overdosed > given.overdosed + 0.05:
        yield ResultWarning(
            "more-overdosing",
            f"The tuned design treats {fixed(tuned.overdosed, 1)} patients at overdoses, and the "
            f"one given {fixed(given.overdosed, 1)}. Set max_overdosed to limit that.",
        )
    rival = not aim.has_limits or aim.allows(
        Candidate(settings={}, score=Score.of(searched.designs[1]))
    )
    tuned, given = (Score.of(each).by(aim.goal) for each in tested.designs)
    if not aim.accuracy and tuned.correct < given.correct:
        yield ResultWarning(
            "no-gain-held-out",
            f"On the held-out scenarios the tuned design is correct less often than the one given: "
            f"{percent(tuned.correct, near=[given.correct])} against "
            f"{percent(given.correct, near=[tuned.correct])}."
            + ("" if rival else " The one given is over the limit on overdosing."),
        )


def _is_continuous(values: Sequence[object]) -> bool:
    kinds = set(map(type, values))
    return len(values) > 2 and float in kinds and kinds <= {int, float}
