"""Could a column show that patients had another dose, or belong to another arm or cohort?"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

from dosefind.core.ladder import Drug, amounts_of
from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings import vocabulary as words
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.labels import amount_or_none, are_doses, split_label
from dosefind.files.listings.listing import rows_by
from dosefind.files.listings.roles import dose_role, role_of, split_unit

MAX_ARMS = 8
"""A column with more values than this holds measurements or names, and not arms."""

_BACKFILL = re.compile(r"(?<!no )(?<!not )(?<!non-)back.?fill", re.I)
_STAGES = re.compile("escalation|expansion", re.I)
"""A cohort may be labelled so, and still belongs to this trial."""


def another_dose(column: Column, context: Context) -> bool:
    """Amounts that differ from those read: the dose given, beside the dose planned."""
    listing, records = context.listing, context.counted.records
    drugs = listing.wanted.drugs
    role = role_of(column.header, drugs)
    if column.says(words.EXPOSURE) or column.says(r"days|dur|date|time|next|recommend"):
        return False
    for place, drug in enumerate(drugs):
        if len(drugs) > 1 and role != dose_role(drug):
            continue
        unit = split_unit(column.header, drug)[1]
        if unit and drug.unit and cells.unit_of(unit) != cells.unit_of(drug.unit):
            continue  # Such as the milligrams that a dose per square metre came to.
        found = {
            text: amount_or_none(text, drug, listing.marks) for text in list(column.values)[:1000]
        }
        amounts = {row: a[0] for row in records if (a := found.get(column.cells[row]))}
        differing = [row for row, a in amounts.items() if a != amounts_of(records[row].dose)[place]]
        headed = column.says(words.DOSE) or bool(unit and drug.unit)
        same_mostly = len(set(amounts.values())) > 1 and 2 * len(differing) <= len(amounts)
        on_ladder = set(amounts.values()) <= set(drug.doses)
        if not (
            headed or are_doses(column.values, drug, listing.marks) or (same_mostly and on_ladder)
        ):
            continue
        coded = column.says(words.CODE) and not unit and not any(a and a[1] for a in found.values())
        if coded and context.renames(column):
            continue
        if coded and column.says("level|dl") and not amounts:
            differing = _out_of_step(
                column, [r and r.dose for r in map(records.get, range(len(listing)))]
            )
        if set(amounts.values()) <= {0, 1} and not on_ladder:
            continue  # A flag.
        answers = context.reading_as(column, **{dose_role(drug): "It is the dose"}) * bool(amounts)
        fault = f"disagrees with {show(listing.header(dose_role(drug)))}. Which dose was given?"
        if context.ask(column, differing, fault, *answers):
            return True
    return False


def _out_of_step(column: Column, others: Sequence[Hashable]) -> list[int]:
    """The rows of the first value that goes with several of the others."""
    mixed = (rows for rows in column.values.values() if len({others[r] for r in rows} - {None}) > 1)
    return next(mixed, [])


def another_unit(column: Column, context: Context) -> bool:
    """Units of dose that are not the design's."""
    drugs = context.listing.wanted.drugs
    if len(column.values) > MAX_ARMS or not all(map(cells.is_unit, column.values)):
        return False
    units = {cells.unit_of(drug.unit) for drug in drugs}
    written = set(map(cells.unit_of, column.values))
    if not (
        written & units
        or column.says(words.DOSE)
        or any("g" in u[:2] and u != "kg" and "l" not in u for u in written)
    ):
        return False
    expected = units if "" not in units else {min(written)}
    rows = column.rows_where(
        lambda t: t and cells.unit_of(t) not in expected, context.counted.records
    )
    return context.ask(column, rows, "may be the unit of the dose. Units are never converted.")


def several_arms(column: Column, context: Context) -> bool:
    """Arms, parts, schedules or studies, which one dose-toxicity curve must not pool."""
    listing, records = context.listing, context.counted.records
    if column.role and column.header.casefold() in map(str.casefold, listing.settings.where):
        return False
    arms = _arms(column, context, listing.wanted.drugs[0])
    if len(set(arms.values())) < 2:
        return False
    if len(listing.wanted.drugs) > 1 and tells_which_drugs(column, context):
        return False
    trials = listing.cells("trial")
    for rows in rows_by({row: trials[row] for row in records}).values():
        groups = rows_by({row: arms[text] for row in rows if (text := column.cells[row]) in arms})
        if len(groups) > 1:
            choices = [sorted({column.cells[row] for row in group}) for group in groups.values()]
            first, *others = groups.values()
            fault = (
                f"differs from {show(column.cells[first[0]])} in row {listing.number(first[0])}."
            )
            answers = listing.keeping(column.index, sorted(choices))
            if column.role is None:
                answers.append(listing.ignoring(column.index, "Pool them"))
            else:
                everyone = listing.keeping(column.index, [sorted(set(column.cells))])[0]
                answers.append(replace(everyone, meaning="Pool them"))
            fault += " Which arm, part or schedule does this design describe?"
            listing.ask(others[0], column.index, fault, *answers)
            return True
    return False


def tells_which_drugs(column: Column, context: Context) -> bool:
    """Does it only say `Monotherapy` or `Combination`, as the amounts of the drugs already do?"""
    alone, together = ("mono", "monotherapy", "alone", "single agent"), ("combo", "combination")
    return all(
        words.words_of(column.cells[row])
        in (together if sum(map(bool, amounts_of(record.dose))) > 1 else alone)
        for row, record in context.counted.records.items()
    )


def _arms(column: Column, context: Context, drug: Drug) -> dict[str, str]:
    """The arm that each value stands for. Empty if the column is not one of arms."""
    texts = set(column.cells)
    if all(text.isdecimal() for text in texts) and (column.role or len(texts) > MAX_ARMS):
        return {}
    if column.role == "cohort":
        return {
            text: words.arm_of(_STAGES.sub("", text)) or _addition(text)
            for text in texts
            if "back" not in text.lower()
        }
    if column.role:
        amounts = (text for text in texts if amount_or_none(text, drug, context.listing.marks))
        return {
            text: split_label(text, drug)[1] if split_label(text, drug)[0] else ""
            for text in amounts
        }
    named = {text: words.arm_of(text) for text in list(texts)[:1000]}
    if column.says(words.SCHEDULE_HEADER) or column.says(words.ARM_HEADER):
        arms = {text: split_label(text, drug)[1] for text in named}
        arms = {
            text: arm if split_label(text, drug)[0] else named[text] or arm
            for text, arm in arms.items()
        }
        distinct = len(set(arms.values()))
        if distinct > MAX_ARMS or (distinct == len(column.cells) > 3 and not any(named.values())):
            return {}
        # Group 1, 2, 3 may be only the doses again. Two arms at two doses are still two arms.
        numbering = column.says("group|grp|trt|treatment") or (distinct > 2 and column.says("arm"))
        if numbering and not any(named.values()) and context.renames(column):
            return {}
        return (
            {}
            if column.numbers and column.says(words.DOSE) and not column.says(words.SCHEDULE_HEADER)
            else arms
        )
    return named if 2 * sum(map(bool, named.values())) >= len(column.values) else {}


def _addition(label: str) -> str:
    """What a cohort's label adds to the treatment, as in `4 (+G-CSF)` or `5 with steroids`."""
    found = re.search(r"(?:\+|\b(?:with|plus|w/)) ?([^\W\d].*)", label.lower())
    return words.words_of(found[1]) if found else ""


def placebo(column: Column, context: Context) -> bool:
    """Under any header, even that of a kit or a batch."""
    if column.says("prior|previous|histor"):
        return False
    rows = column.rows_where(
        lambda text: text.lower() in ("placebo", "pbo"), context.counted.records
    )
    treated = sorted(set(column.cells) - {column.cells[row] for row in rows})
    answers = context.listing.keeping(column.index, [treated]) if rows and treated else []
    return context.ask(
        column, rows, "is beside a patient who counts as having had the dose.", *answers
    )


def unmarked_backfill(column: Column, context: Context) -> bool:
    """Backfill that is taken for the last cohort would move the current dose."""
    main = [row for row, record in context.counted.records.items() if not record.backfill]
    rows = column.rows_where(_BACKFILL.search, main)
    answers = context.reading_as(column, backfill="It marks the backfill patients")
    fault = "is beside a patient who does not count as backfill."
    return context.ask(column, rows, fault, *answers * (not column.is_comment))


def another_cohort(column: Column, context: Context) -> bool:
    """A second column of cohorts that groups the patients differently."""
    listing, records = context.listing, context.counted.records
    role = role_of(column.header, listing.wanted.drugs)
    twin = role == "patient" and role in listing and listing.header(role) == column.header
    if role is None or role not in listing or not (twin or role == "cohort"):
        return False
    read = listing.cells(role)
    if twin:  # Two tables side by side.
        rows = [row for row in records if column.cells[row] not in ("", read[row])]
    else:
        rows = [] if context.renames(column) else _out_of_step(column, read) or list(records)
    answers = context.reading_as(column, **{role: "It is the one to read"})
    return context.ask(column, rows, f"disagrees with {show(listing.header(role))}.", *answers)
