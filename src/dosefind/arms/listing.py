"""`read`, `changes` and `replay`: what a listing with arms holds, and how it came to be."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

from dosefind.analysis.changes import Change, compare_listings, corrections_warning
from dosefind.analysis.replay import MAX_COHORTS, Replay, ReplayStep, step_of
from dosefind.arms.frames import by_arm_frame
from dosefind.arms.recommend import ArmsRecommendation, recommend
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.trial import Record, Trial
from dosefind.design.arms import ArmsDesign
from dosefind.design.differences import Difference, differences
from dosefind.files.listings.arms import ArmsTrial, is_listing, read_arms, understand_arms
from dosefind.files.listings.followup import as_it_stood, is_dated
from dosefind.files.listings.questions import OpenQuestions
from dosefind.files.listings.read import ListingRead, RowRead, columns_read, row_read
from dosefind.files.listings.reader import AsOf, Events, wanted_by
from dosefind.files.listings.steps import open_listing
from dosefind.result import Result


@dataclass(frozen=True, kw_only=True)
class ArmRowRead(RowRead):
    arm: str | None = None


@dataclass(frozen=True, kw_only=True)
class ArmsListingRead(ListingRead):
    """Its `trial` has the patients of all arms together, and each of its `rows` has an `arm`."""

    view = "arms.listing"

    arms: ArmsTrial | None

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        arms = self.arms.arms.items() if self.arms else ()
        return tuple(replace(w, message=f"{n}: {w.message}") for n, t in arms for w in t.warnings)

    def to_dict(self) -> dict[str, Any]:
        arms = self.arms.arms.items() if self.arms else ()
        return super().to_dict() | {
            "data": self.arms and self.arms.to_dict(),
            "arms": [{"name": name, "data": trial.to_dict()} for name, trial in arms],
        }

    def to_frame(self) -> "lazy.DataFrame":
        rows = [row.to_dict() for row in self.rows]
        return lazy.DataFrame(rows, columns=[*ArmRowRead().to_dict()])


def read(
    design: ArmsDesign,
    data: Any,
    *,
    current: Any = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> ArmsListingRead:
    def row(trial: ArmsTrial, arm: str, record: Record, *origin: Any) -> ArmRowRead:
        return ArmRowRead(**vars(row_read(trial.arms[arm], record, *origin)), arm=arm)

    trial, questions, columns = None, tuple[Any, ...](), tuple[Any, ...]()
    if is_listing(design, data):
        listing = open_listing(data, wanted_by(design.arms[0].design, events), sheet)
        try:
            trial, counted = understand_arms(
                design, listing, current=current, as_of=as_of, events=events
            )
        except OpenQuestions as error:
            questions, counted = error.questions, {}
        absent = "first dosed after the cut-off" if as_of else "no patients"
        notes = (dict.fromkeys(listing.kept, absent) if trial else {}) | listing.passed
        rows = [
            row(trial, *counted[place], *listing.origin(place))
            if trial and place in counted
            else ArmRowRead(sheet=listing.origin(place)[0], row=listing.origin(place)[1], note=note)
            for place, note in sorted(notes.items())
        ]
        source, sha256 = listing.grid.name, listing.grid.sha256
        columns = columns_read(listing, questions)
    else:
        trial = read_arms(design, data, current=current, as_of=as_of, events=events)
        rows = [row(trial, arm, r) for arm, own in trial.arms.items() for r in own.records]
        source, sha256 = trial.reading.source, trial.reading.sha256
    return ArmsListingRead(
        design=design,
        source=source,
        sha256=sha256,
        trial=trial.pooled if trial else None,
        arms=trial,
        columns=columns,
        rows=tuple(rows),
        questions=questions,
    )


def compare_arms(before: ArmsTrial, now: ArmsRecommendation) -> tuple[Change, ...]:
    """A patient who has changed arm is removed from one, and new in the other."""
    found = []
    for name in {**now.trial.arms, **before.arms}:
        ladder = now.arms.get(name, next(iter(now.arms.values()))).ladder
        then, today = (each.arms.get(name, Trial()) for each in (before, now.trial))
        found += [c._replace(who=f"{name}: {c.who}") for c in compare_listings(then, today, ladder)]
    return tuple(found)


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsChanges(Result):
    """The result of `changes` for a design with arms."""

    view = "arms.changes"

    before: ArmsRecommendation
    now: ArmsRecommendation

    @cached_property
    def entries(self) -> tuple[Change, ...]:
        return compare_arms(self.before.trial, self.now)

    @cached_property
    def design_changes(self) -> tuple[Difference, ...]:
        return differences(self.before.design, self.now.design)

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        found = [*self.now.warnings, *corrections_warning(self.entries)]
        if self.design_changes:
            listed = "; ".join(map(str, self.design_changes))
            message = f"The two results come from different designs: {listed}."
            found.append(ResultWarning("design-changed", message))
        return tuple(found)

    def to_frame(self) -> "lazy.DataFrame":
        return lazy.DataFrame(self.entries, columns=Change._fields)

    def to_dict(self) -> dict[str, Any]:
        return self.now.to_dict() | {
            "warnings": self._plain_warnings(),
            "changes": [entry._asdict() for entry in self.entries],
            "design_changes": [asdict(each) for each in self.design_changes],
            "previous": self.before.to_dict(),
        }


def changes(before: object, now: object) -> ArmsChanges:
    if not (isinstance(before, ArmsRecommendation) and isinstance(now, ArmsRecommendation)):
        raise InputError("before: only one of the two has arms. Use one design for both listings.")
    return ArmsChanges(before=before, now=now)


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsReplay(Result):
    """The result of `replay` for a design with arms."""

    view = "arms.replay"

    design: ArmsDesign
    trial: ArmsTrial
    arms: dict[str, Replay]
    """Each arm's advice before each of its cohorts, on all that any arm had shown by then."""

    def to_frame(self) -> "lazy.DataFrame":
        return by_arm_frame(self.arms)

    def to_dict(self) -> dict[str, Any]:
        steps = [
            {"arm": name} | step.to_dict() for name, arm in self.arms.items() for step in arm.steps
        ]
        basis = next(iter(self.arms.values())).basis
        return {"data": self.trial.to_dict(), "basis": basis, "steps": steps}


def _openings(trial: ArmsTrial) -> list[tuple[Any, str, int]]:
    """(when, arm, rank) for every cohort, in order: by date, or else by number."""
    cohorts: dict[tuple[str, int], list[Record]] = {}
    for name, arm in trial.arms.items():
        for record in arm.records:
            cohorts.setdefault((name, -1 if record.cohort is None else record.cohort), []).append(
                record
            )
    if len(cohorts) > MAX_COHORTS:
        raise InputError(f"{trial.reading.source}: more than {MAX_COHORTS} cohorts to replay.")
    if all(rank >= 0 for _, rank in cohorts):
        if all(record.start for record in trial.records):
            days = {key: min(r.start or date.min for r in own) for key, own in cohorts.items()}
            return sorted((day, *key) for key, day in days.items())
        labels = {(name, rank): trial.arms[name].cohorts[rank] for name, rank in cohorts}
        if all(map(str.isdecimal, labels.values())) and len({*map(int, labels.values())}) == len(
            labels
        ):
            return sorted((int(label), *key) for key, label in labels.items())
    raise InputError(
        f"{trial.reading.source}: the order of the cohorts across the arms is unknown, so the "
        "trial cannot be replayed. Number the cohorts in one series through all the arms, or give "
        "each patient a start_date."
    )


def replay(
    design: ArmsDesign,
    data: Any = None,
    *,
    current: Any = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> ArmsReplay:
    trial = read_arms(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    if trial.pooled.is_expanding:
        raise InputError(
            f"{trial.reading.source}: an arm is in its expansion, whose patients have no place in "
            "the order of the cohorts. To replay the trial until then, give an earlier --as-of."
        )
    openings, today = _openings(trial), recommend(design, trial)
    dated = all(map(is_dated, trial.arms.values())) and design.followup is not None

    def before(when: Any) -> ArmsTrial:
        arms = {}
        for name, own in trial.arms.items():
            ranks = [rank for at, arm, rank in openings if arm == name and at < when]
            arms[name] = own.through(max(ranks)) if ranks else Trial()
            if dated and design.followup:
                arms[name] = as_it_stood(arms[name], when, design.followup.window)
        return replace(trial, arms=arms, ended={})

    def steps(name: str) -> Iterator[ReplayStep]:
        last, records = None, trial.arms[name].records
        for when, rank in sorted(
            ((at, k) for at, arm, k in openings if arm == name), key=lambda o: o[1]
        ):
            if following := [r for r in records if r.cohort == rank and not r.backfill]:
                then = before(when)
                if last is not None:  # Two of its cohorts may have opened on one day.
                    own = trial.arms[name].through(rank - 1)
                    window = design.followup.window if dated and design.followup else None
                    then = then.with_arm(name, as_it_stood(own, when, window) if window else own)
                yield step_of(recommend(design, then).arms[name], last, following)
                last = rank
        yield step_of(today.arms[name], last, [])

    arms = {
        arm.name: Replay(
            design=arm.design, trial=trial.arms[arm.name], steps=(*steps(arm.name),), dated=dated
        )
        for arm in design.arms
    }
    return ArmsReplay(design=design, trial=trial, arms=arms)
