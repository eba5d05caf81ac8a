"""Storing a design: the first version, and each amendment with what it does to the advice."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.progress import Progress
from dosefind.core.wording import listed
from dosefind.design.design import Design
from dosefind.design.differences import Difference, differences
from dosefind.design.in_force import entries_of
from dosefind.design.written_out import written_out
from dosefind.files.by_arms import counterpart
from dosefind.files.design_file import DesignLike, load_design, read_settings
from dosefind.files.listings.questions import as_accepted
from dosefind.files.scenarios import Scenarios
from dosefind.files.tables.source import Upload
from dosefind.study.characteristics import before_and_after
from dosefind.study.entries import DesignEntry, StoredInput, advice_dict
from dosefind.study.history import DESIGN, History, StudyResult
from dosefind.study.inputs import advised, analyse, to_store


@dataclass(frozen=True, eq=False, kw_only=True)
class Amendment(StudyResult):
    """The result of `Study.amend`: what changed, and the advice `before` and `after`."""

    view = "amendment"

    folder: Path
    earlier_design: Design
    design: Design
    before: Recommendation | None
    after: Recommendation | None
    """Both are on the listing of the last meeting; None if there has been no meeting."""
    stored: bool
    warnings: tuple[ResultWarning, ...] = ()
    _entry: DesignEntry

    @property
    def version(self) -> int:
        return self._entry.version

    @property
    def changes(self) -> tuple[Difference, ...]:
        """Empty if only [columns] or the name changed, which is no amendment."""
        return self._entry.changes

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each setting that changed."""
        return lazy.DataFrame(
            [*map(asdict, self.changes)], columns=["key", "title", "before", "now"]
        )

    def to_dict(self) -> dict[str, Any]:
        extra = {"stored": self.stored, "warnings": self._plain_warnings()}
        return amendment_dict(self._entry) | extra


def amendment_dict(entry: DesignEntry) -> dict[str, Any]:
    sides = {"before": entry.advice_before, "after": entry.advice_after}
    return {
        "design_version": entry.version,
        "after_meeting": entry.after_meeting,
        "reason": entry.reason or None,
        "changes": [*map(asdict, entry.changes)],
        "advice": {side: advice_dict(each) if each else None for side, each in sides.items()},
        "characteristics": [each.model_dump(mode="json") for each in entry.characteristics],
        "trials": entry.trials,
        "recorded": entry.recorded and entry.recorded.isoformat(),
    }


@dataclass(frozen=True, kw_only=True)
class DesignFiles:
    """A design, ready to be stored."""

    design: Design
    """As it will be read back, under the name and checksum of the file that was given."""
    files: Mapping[str, bytes]
    given: tuple[StoredInput, ...]
    warnings: tuple[ResultWarning, ...]


def design_files(given: DesignLike) -> DesignFiles:
    design = load_design(given)
    content = written_out(design).to_toml().encode(errors="replace")
    originals = []
    if not isinstance(given, Design | Mapping):
        originals.append(to_store(given, "as-given"))
    if not isinstance(given, Design | Upload):
        folder = Path() if isinstance(given, Mapping) else Path(given).parent
        models = read_settings(given)[0]["model"]
        named = (each.get("history") for each in (models if isinstance(models, list) else [models]))
        paths = dict.fromkeys(folder / name for name in named if isinstance(name, str | Path))
        originals += [to_store(path, f"history-{n}") for n, path in enumerate(paths, 1)]
    return DesignFiles(
        design=type(design)(
            read_settings(Upload(DESIGN, content))[0], source=design.source, sha256=design.sha256
        ),
        files={DESIGN: content} | {stored.file: each for stored, each in originals},
        given=tuple(stored for stored, _ in originals),
        warnings=design.warnings,
    )


def amend(
    history: History,
    new: DesignFiles,
    reason: str,
    *,
    scenarios: Scenarios | None,
    preview: bool,
    workers: int | None,
    progress: Progress,
) -> Amendment:
    old, design, warnings = history.design(), new.design, list(new.warnings)
    changes = differences(old, design)
    has_arms, same_reading = old.has_arms or design.has_arms, _reading(old) == _reading(design)
    if not changes and same_reading and old.stated_name == design.stated_name:
        raise InputError(f"This design is the same as version {history.version}. Nothing to amend.")
    if changes and not reason and not preview:
        raise InputError("An amendment needs its reason. Give it with --reason.")
    warnings += _left_behind(old.of_arm(None), design.of_arm(None))
    before = after = None
    entry = DesignEntry(
        version=history.version + bool(changes),
        given=new.given,
        reason=reason,
        after_meeting=len(history.meetings),
        before_decision=history.undecided is not None,
        changes=changes,
    )
    if changes and history.meetings:
        if has_arms:
            before, after = counterpart("study.arms:advice_under")(history, design)
        else:
            before, after = _advice(history, design, warnings)
        sides = {"advice_before": before, "advice_after": after}
        entry = entry.model_copy(update={k: advised(each) for k, each in sides.items() if each})
    if changes and all(map(_leaves_escalation_alone, changes)):
        message = "No rule of the escalation has changed, so the two versions were not simulated."
        warnings.append(ResultWarning("not-simulated", message))
    elif changes:
        slow = has_arms or old.cost.monte_carlo or design.cost.monte_carlo
        among = _a_few if slow and scenarios is None else list
        compared, trials = before_and_after(
            old, design, scenarios, warnings, workers, progress, among
        )
        entry = entry.model_copy(update={"characteristics": compared, "trials": trials})
    entry = history.record.next_place(entry)
    if not preview:
        history.record.append(entry, new.files)
    return Amendment(
        folder=history.record.folder,
        earlier_design=old,
        design=design,
        before=before,
        after=after,
        stored=not preview,
        warnings=tuple(warnings),
        _entry=entry,
    )


def _leaves_escalation_alone(change: Difference) -> bool:
    """[accrual] is only an assumption, and [expansion] comes after. A key may begin with an arm."""
    return not {"accrual", "expansion"}.isdisjoint(change.key.split(".")[:2])


def _a_few(curves: Sequence[Any]) -> list[Any]:
    """Of the generated scenarios: the MTD low, midway and high; the extremes; an arm more toxic."""
    placed = [c.name for c in curves if c.name.startswith("MTD at") and ";" not in c.name]
    kept = {placed[0], placed[len(placed) // 2], placed[-1]}
    return [
        c for c in curves if c.name in kept or c.name.startswith("All ") or "more toxic" in c.name
    ]


def _reading(design: Design) -> object:
    """How it reads a listing."""
    labels = [arm.table.labels for arm in getattr(design, "arms", ())]
    return design.columns.model_dump(), getattr(design, "arm_column", None), labels


def _left_behind(old: Design, new: Design) -> Iterator[ResultWarning]:
    """A stored design states these as numbers, so in a copy of it they no longer follow."""

    def following(design: Design) -> dict[tuple[str, str], object]:
        model = entries_of(design.counting or design.models[0], design)
        too_toxic = design.stop.too_toxic
        return {
            ("target", "interval"): design.interval,
            ("target", "stop.too_toxic.above"): too_toxic and too_toxic.above,
            ("target", "model.p_saf"): model.get("p_saf"),
            ("target", "model.p_tox"): model.get("p_tox"),
            ("cohort_size", "limits.min_complete"): design.limits.min_complete,
        }

    was, now = following(old), following(new)
    for leader in ("target", "cohort_size"):
        same = [key for (by, key), v in now.items() if by == leader and v and v == was[by, key]]
        if same and getattr(old, leader) != getattr(new, leader):
            yield ResultWarning(
                "left-unchanged",
                f"In the design file, {leader} has changed, but not {listed(same, 'or')}, which by "
                "default would follow it. Check that this is meant.",
            )


def _advice(
    history: History, design: Design, warnings: list[ResultWarning]
) -> tuple[Recommendation | None, Recommendation | None]:
    """Under the design in force and under the new one, on the last meeting's listing."""
    meeting = history.meetings[-1].entry
    then, files = history.design(meeting), history.files(meeting)
    if [drug.name for drug in then.ladder.drugs] != [drug.name for drug in design.ladder.drugs]:
        raise InputError(
            "drug: the record's doses are of the drugs that the study has, in their order. Keep "
            "those, or start another study."
        )
    inputs = meeting.inputs.model_copy(update={"cohort_size": None})
    given = {dose for dose, row in history.stored_doses(meeting)[0].items() if row.get("treated")}
    lost = [then.ladder.label(dose) for dose in sorted(given) if dose not in design.ladder.rows]
    if lost and not design.accepts_unplanned:
        raise InputError(
            f"doses: patients have had {listed(lost)}, and this model cannot use their outcomes "
            "without that dose. Keep it in the design."
        )

    def under(version: Design) -> Recommendation | None:
        try:
            stored = dict(files)
            if inputs.listing.form == "outcomes":
                name = inputs.listing.file
                stored[name] = _with_levels_of(version, then, files[name].decode()).encode()
            with as_accepted():
                return analyse(version, inputs, stored)
        except InputError as error:
            message = f"The listing of meeting {meeting.number} does not suit the design: {error}"
            warnings.append(ResultWarning("no-advice", message))
            return None

    if inputs.listing.form == "outcomes" and then.doses != design.doses[: len(then.doses)]:
        message = "The dose levels have changed. Renumber them in the next outcome string."
        warnings.append(ResultWarning("levels-changed", message))
    return under(history.design()), under(design)


def _with_levels_of(design: Design, then: Design, outcomes: str) -> str:
    """An outcome string counts levels, which move when a dose is added or dropped."""

    def level(found: re.Match[str]) -> str:
        dose = then.doses[int(found[0]) - 1]
        if dose not in design.ladder.rows:
            raise InputError(f"an outcome string has no level for {then.ladder.label(dose)}.")
        return str(design.ladder.rows[dose] + 1)

    return re.sub("[0-9]+", level, outcomes)
