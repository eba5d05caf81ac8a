"""The patients of a trial with arms. Each arm's rows are read as the listing of a single trial."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from dosefind.core.arm_states import ENDINGS, Ended
from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.core.trial import Reading, Record, Trial
from dosefind.core.wording import count, listed
from dosefind.design.arms import ArmsDesign
from dosefind.files.listings.cells import fold
from dosefind.files.listings.events import add_events
from dosefind.files.listings.identity import check_ids
from dosefind.files.listings.listing import MAX_CHOICES, Listing, rows_by
from dosefind.files.listings.outcomes import SOURCE
from dosefind.files.listings.questions import ACCEPTED, Answer, OpenQuestions, Question
from dosefind.files.listings.reader import (
    AsOf,
    Events,
    is_table,
    only_outcomes,
    read_trial,
    understand,
    wanted_by,
)
from dosefind.files.listings.roles import key_of
from dosefind.files.listings.steps import open_listing, select_rows

_HEADERS = ("actarm", "actualarm", "arm", "treatmentarm", "studyarm", "armname")
"""The first of these that a listing has is its column of arms."""
_ENDED = re.compile(
    rf"(?:(.{{1,200}}?) +)??({'|'.join(ENDINGS).replace('-', '[-_ ]')})", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class ArmsTrial:
    """It is no `Trial`, so that a design without arms cannot take it and pool them."""

    arms: Mapping[str, Trial]
    """In the design's order, with every arm, even one that has no patients."""
    reading: Reading
    ended: Mapping[str, Ended] = field(default_factory=dict)
    """The arms that had stopped, or been closed, before today. No listing shows that."""

    @cached_property
    def pooled(self) -> Trial:
        """For counting and listing the patients, and never for an analysis."""
        records = (r._replace(cohort=None) for arm in self.arms.values() for r in arm.records)
        return Trial(tuple(records), reading=self.reading)

    @property
    def records(self) -> tuple[Record, ...]:
        return self.pooled.records

    def with_arm(self, name: str, trial: Trial) -> "ArmsTrial":
        return replace(self, arms={**self.arms, name: trial})

    def to_dict(self) -> dict[str, Any]:
        found = self.pooled.to_dict()
        return {key: value for key, value in found.items() if not key.startswith("current")}


def read_arms(
    design: ArmsDesign,
    data: Any = None,
    *,
    current: Any = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> ArmsTrial:
    """A table with a column of arms; or outcomes by arm, as in "QD: 1NNN 2NNN; BID: 1NNN"."""
    if is_listing(design, data):
        listing = open_listing(data, wanted_by(design.arms[0].design, events), sheet)
        return understand_arms(design, listing, current=current, as_of=as_of, events=events)[0]
    trial = data if isinstance(data, ArmsTrial) else arms_from_outcomes(design, data)
    given, reading = trial.arms, trial.reading
    if lost := [name for name in given if given[name].records and name not in design.stack.names]:
        raise InputError(f"{design.source}: {listed(lost)} has patients, and is no arm here.")
    stated, ended = stated_by_arm(design, current)
    arms = {
        arm.name: read_trial(
            arm.design,
            given.get(arm.name),
            current=stated.get(arm.name),
            as_of=as_of,
            events=events,
        )
        for arm in design.arms
    }
    ended = {name: how for name, how in {**trial.ended, **ended}.items() if name in arms}
    return ArmsTrial(arms=arms, reading=reading, ended=ended)


def stated_by_arm(design: ArmsDesign, current: Any) -> tuple[dict[str, Any], dict[str, Ended]]:
    """The current doses and the arms that have ended, from such as `QD=40; BID=20 closed`."""
    doses, ended = by_arm(design, current, "current"), {}
    for name, value in list(doses.items()):
        if isinstance(value, str) and (found := _ENDED.fullmatch(value.strip())):
            ended[name] = ENDINGS[re.sub("[ _]+", "-", found[2].lower())]
            doses[name] = found[1] or None
    return {name: dose for name, dose in doses.items() if dose is not None}, ended


def is_listing(design: ArmsDesign, data: Any) -> bool:
    if isinstance(data, Mapping):
        return not all(isinstance(each, str) for each in data.values())
    if isinstance(data, str) and re.match(r"[^:]+:(?![/\\])", data):
        return design.index_of(data.partition(":")[0]) is None and is_table(data)
    return not isinstance(data, ArmsTrial) and is_table(data)


def _index(design: ArmsDesign, label: object, place: str) -> int:
    if (index := design.index_of(label)) is None:
        names = show(design.stack.names)
        raise InputError(f"{place}: there is no arm named {show(label)}. Write one of {names}.")
    return index


def by_arm(design: ArmsDesign, given: Any, key: str) -> dict[str, Any]:
    """From a dictionary, or from text such as `QD=40; BID=20`."""
    pairs: list[Any] = [*given.items()] if isinstance(given, Mapping) else []
    if isinstance(given, str) and "=" in given:
        parts = re.split(r"[;,](?=[^;,=]*=)", given)
        pairs = [tuple(text.strip() for text in part.partition("=")[::2]) for part in parts]
    elif given is not None and not isinstance(given, Mapping):
        example = "; ".join(f"{name}=DOSE" for name in design.stack.names[:2])
        raise InputError(f'{key}: {show(given)} does not say of which arm. Write "{example}".')
    found = {design.stack.names[_index(design, label, key)]: value for label, value in pairs}
    if len(found) < len(pairs):
        raise InputError(f"{key}: an arm is named twice. Name each once.")
    return found


def arms_from_outcomes(design: ArmsDesign, text: Any) -> ArmsTrial:
    """Cohorts are numbered through all the arms, in the order in which they are written."""
    found = dict.fromkeys(design.stack.names, Trial())
    if text is None or (isinstance(text, str) and not text.strip()):
        return ArmsTrial(arms=found, reading=Reading())
    if isinstance(text, Mapping):
        parts = list(text.items())
    elif isinstance(text, str) and ":" in text:
        parts = [part.partition(":")[::2] for part in re.split(r"[;\n](?=[^;\n]*:)", text)]
    elif isinstance(text, str) and len(found) == 1:
        parts = [(design.arms[0].name, text)]
    else:
        example = "; ".join(f"{name}: 1NNN" for name in design.stack.names[:2])
        raise InputError(f'{SOURCE}: does not say which arm each cohort is in. Write "{example}".')
    for label, outcomes in parts:
        arm = design.arms[_index(design, str(label).strip(), SOURCE)]
        try:
            more = only_outcomes(arm.design, outcomes)
        except InputError as error:
            raise InputError(*(f"{arm.name}, {each}" for each in error.problems)) from None
        own, before = found[arm.name], sum(len(each.cohorts) for each in found.values())
        labels = [str(before + rank + 1) for rank in range(len(more.cohorts))]
        records = (
            r._replace(cohort=len(own.cohorts) + rank, patient=f"cohort {labels[rank]}")
            for r, rank in ((r, r.cohort or 0) for r in more.records)
        )
        if labels:
            found[arm.name] = replace(
                more, records=(*own.records, *records), cohorts=(*own.cohorts, *labels)
            )
    return ArmsTrial(arms=found, reading=Reading(SOURCE))


def understand_arms(
    design: ArmsDesign, listing: Listing, *, current: Any, as_of: AsOf, events: Events
) -> tuple[ArmsTrial, dict[int, tuple[str, Record]]]:
    """The trial, and the arm and record of each of the grid's rows that counts."""
    (stated, ended), trials = (
        stated_by_arm(design, current),
        dict.fromkeys(design.stack.names, Trial()),
    )
    if not listing.grid.header and not listing.grid.rows:
        return ArmsTrial(arms=trials, reading=Reading(), ended=ended), {}
    events_file = None if events is None else add_events(listing, events)
    select_rows(listing)
    indices = _arm_of_each_row(design, listing)
    if not ACCEPTED.get():
        _check_daily_doses(design, listing, indices)
    if "dlts" not in listing and listing.filled("patient"):
        check_ids(listing)  # No patient is in two arms.
    counted: dict[int, tuple[str, Record]] = {}
    questions, notes = list(listing.questions), []
    for index, arm in enumerate(design.arms):
        part = _only(listing, [each == index for each in indices])
        try:
            trials[arm.name], records = understand(
                arm.design, part, current=stated.get(arm.name), as_of=as_of, events=None
            )
        except OpenQuestions as error:
            questions += [_of_arm(question, arm.name) for question in error.questions]
            continue
        counted |= {part.kept[row]: (arm.name, record) for row, record in records.items()}
        listing.passed |= part.passed
        listing.verdicts |= part.verdicts
        notes.append(f"{arm.name} has {count(trials[arm.name].accounting.treated, 'patient')}.")
    listing.questions = list({str(question): question for question in questions}.values())
    listing.stop_if_asked()
    listing.notes += notes
    day = next(iter(trials.values())).reading.as_of
    reading = replace(listing.reading(day), events=events_file)
    return ArmsTrial(arms=trials, reading=reading, ended=ended), counted


def _check_daily_doses(design: ArmsDesign, listing: Listing, indices: Sequence[int | None]) -> None:
    """An arm with a `scale` has its doses by administration, and a daily total is a multiple."""
    for place, role in enumerate(listing.wanted.dose_roles):
        scaled = {i for i, arm in enumerate(design.stack.arms) if arm.scale[place] != 1}
        daily = re.search(
            "total|daily|perday|tdd", key_of(listing.header(role).replace("/", "per"))
        )
        rows = [row for row, index in enumerate(indices) if index in scaled]
        if daily and rows and role not in listing.wanted.named:
            fault = "may be a day's total, in an arm whose doses the design scales. Give each dose."
            answer = listing.reading_as(role, listing.where[role], "They are the design's amounts")
            listing.ask(rows, role, fault, answer)


def _only(listing: Listing, wanted: Sequence[bool]) -> Listing:
    """The listing with these rows alone, and nothing noted or asked yet."""
    part = copy(listing)
    part.passed, part.verdicts, part.notes, part.questions = {}, {}, [], []
    part.where, part.columns = dict(listing.where), list(listing.columns)
    part.pass_over({row: "" for row, keep in enumerate(wanted) if not keep})
    return part


def _of_arm(question: Question, name: str) -> Question:
    def named(answer: Answer) -> Answer:
        dose = answer.options.get("current")
        return replace(answer, options={"current": f'"{name}={dose}"'}) if dose else answer

    text = question.text if question.rows or question.columns else f"in {name}, {question.text}"
    return replace(question, text=text, answers=tuple(map(named, question.answers)))


def _naming_arms(design: ArmsDesign, listing: Listing) -> Iterator[int]:
    """The columns without a role that hold nothing but the names of arms."""
    for column in listing.unread():
        values = set(listing.columns[column]) - {""}
        if values and all(design.index_of(value) is not None for value in values):
            yield column


def _arm_of_each_row(design: ArmsDesign, listing: Listing) -> list[int | None]:
    names, fitting = design.stack.names, list(_naming_arms(design, listing))
    headers = [fold(h) if design.arm_column else key_of(h) for h in listing.headers]
    wanted = [fold(design.arm_column)] if design.arm_column else _HEADERS
    found = [i for key in wanted for i, header in enumerate(headers) if header == key]
    found = [i for i in found if design.arm_column or i in listing.unread()]
    if not found and not design.arm_column and (len(names) == 1 or not len(listing)):
        return [0] * len(listing)  # The listing of the one arm, or of nobody.
    if not found:
        listing.ask_about(
            f"no column {show(design.arm_column or 'arm')} among the headers "
            f"{show(listing.grid.header)}. The design has the arms {listed(names)}, so each row "
            "must say which it is in.",
            *(
                Answer(meaning=f"{show(header)} holds the arm", settings={"arm": header})
                for header in (listing.headers[column] for column in fitting[:MAX_CHOICES])
            ),
        )
        listing.stop_if_asked()
    listing.where["arm"] = found[0]

    def arm(text: str) -> int | None:
        if (index := design.index_of(text)) is None:
            raise ValueError(
                f"is not an arm of the design, which has {listed(map(show, names))}. Correct it, "
                "add it to the labels of its [[arm]], or leave such rows out with columns.where."
            )
        return index

    indices = listing.parse("arm", arm, None)
    for column in fitting:
        header, others = listing.headers[column], listing.columns[column]
        # A site or a sex may be called A or 1 too, so only a longer name or the header is a sign.
        telling = column in found or max(map(len, others)) > 1
        differ = [
            row
            for text, rows in rows_by(others).items()
            for row in rows
            if text and indices[row] not in (None, design.index_of(text))
        ]
        if differ and telling:
            listing.ask(
                differ,
                column,
                f"disagrees with {show(listing.header('arm'))}. Which arm was the patient in?",
                listing.reading_as("arm", column, f"{show(header)} holds the arm"),
                listing.ignoring(column),
            )
    return indices
