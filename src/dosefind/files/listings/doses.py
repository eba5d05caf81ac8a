"""The doses that a listing or a caller gives, checked against the design's."""

import re
from collections.abc import Iterable, Sequence
from math import isclose

from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, Drug, Ladder, amounts_of, dose_of, plain
from dosefind.core.settings import MAX_DOSES, show
from dosefind.core.wording import listed
from dosefind.files.listings import cells
from dosefind.files.listings.labels import amount_in
from dosefind.files.listings.listing import Listing, rows_by
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.roles import dose_role, key_of, split_unit
from dosefind.files.tables.grid import text_of

_FAULTY = (-1.0, "")
_POINT = cells.Marks()


def read_amounts(listing: Listing, drug: Drug, *, blank_is_zero: bool = False) -> list[float]:
    """One drug's column. A cell that is in question reads as negative."""
    role = dose_role(drug)
    column, header = listing.where[role], listing.header(role)

    def parse(text: str) -> tuple[float, str]:
        if blank_is_zero and cells.is_missing(text):
            return 0.0, ""
        return amount_in(text, drug, listing.marks)

    def parse_unit(text: str) -> str:
        cells.check_unit(text, drug)
        return text

    parsed = listing.parse(role, parse, _FAULTY)
    units = {unit for _, unit in set(parsed)}
    try:
        units.add(parse_unit(split_unit(header, drug)[1]))
        units.add(parse_unit(split_unit(listing.label(column), drug)[1]))
    except ValueError as error:
        listing.ask_about(f"its header or label {error}", columns=[column])
    if "unit" in listing and len(listing.wanted.drugs) == 1:
        units.update(listing.parse("unit", parse_unit, ""))
    units = {cells.unit_of(unit) for unit in units if unit}
    if len(units) > 1:
        listing.ask_about(f"mixes the units {listed(sorted(units))}. Use one.", columns=[column])
    amounts = [amount for amount, _ in parsed]
    if not units and amounts and re.search("level|^dosen$", key_of(header)):
        levels = dict(enumerate(drug.doses, 1))
        if all(a in levels for a in amounts) and any(levels[int(a)] != a for a in amounts):
            fault = "may be a dose level. Write amounts, in a column headed dose or with the unit."
            listing.ask([0], role, fault)
    return amounts


def read_doses(listing: Listing, ladder: Ladder, accepts_unplanned: bool) -> list[Dose]:
    columns = [read_amounts(listing, drug) for drug in ladder.drugs]
    doses: list[Dose] = list(columns[0] if len(columns) == 1 else zip(*columns, strict=True))
    off = {
        dose: rows
        for dose, rows in rows_by(doses).items()
        if dose not in ladder.rows and min(amounts_of(dose)) >= 0
    }
    if not off:
        return doses
    confirmed = listing.settings.unplanned if accepts_unplanned else ()
    new = {dose: _new_amounts(dose, ladder).difference(confirmed) for dose in off}
    doubted = {dose for dose in off if new[dose] or not confirmed}
    given = Answer(
        meaning="These amounts were really given",
        settings={"unplanned": [*map(plain, sorted({*confirmed}.union(*new.values())))]},
    )
    # Levels 1, 2, 3 can meet the doses by chance, so for them half of the rows is enough.
    levels = set(doses) == set(range(1, len(set(doses)) + 1))
    mostly = 2 * sum(len(off[dose]) for dose in doubted) + levels > len(doses)
    sums = [sum(column) for column in columns]
    for dose, rows in off.items():
        amounts = amounts_of(dose)
        index = next((i for i, d in enumerate(ladder.drugs) if amounts[i] not in d.doses), 0)
        drug = ladder.drugs[index]
        fault = f"is not one of the design's doses, {show(drug.doses)}."
        if not any(amounts):
            fault = "means that no drug was given. Remove rows of placebo and untreated patients."
        elif mostly and dose in doubted:
            fault += (
                " Most rows are off that list, so these may be dose levels or another unit. "
                f"Write the amounts given{drug.unit and ' in ' + drug.unit}."
            )
        elif dose in doubted and len(doses) > 3 and isclose(2 * amounts[index], sums[index]):
            fault += " It is the sum of the other rows: remove a total row, or label it Total."
        elif not accepts_unplanned:
            fault += " Correct it or add it to the design; only a blrm accepts an unplanned dose."
        elif len(off) > MAX_DOSES:
            fault += f" At most {MAX_DOSES} different doses may be unplanned."
        else:
            continue
        settles = accepts_unplanned and len(off) <= MAX_DOSES and new[dose]
        listing.ask(rows, dose_role(drug), fault, *([given] if settles else []))
    return doses


def _new_amounts(dose: Dose, ladder: Ladder) -> set[float]:
    """Those that are not among their drug's doses."""
    pairs = zip(amounts_of(dose), ladder.drugs, strict=True)
    return {amount for amount, drug in pairs if amount and amount not in drug.doses}


def unplanned_warning(given: Iterable[Dose], ladder: Ladder) -> tuple[ResultWarning, ...]:
    unplanned = sorted({dose for dose in given if dose not in ladder.rows}, key=amounts_of)
    if not unplanned:
        return ()
    message = (
        f"Given, but not among the design's doses: {listed([*map(ladder.label, unplanned)])}. "
        "These patients count at the amount that they had. Check that it is not a typing error."
    )
    return (ResultWarning("unplanned-dose", message),)


def parse_dose(value: object, ladder: Ladder, marks: cells.Marks = _POINT) -> Dose:
    """25, "25 mg"; with several drugs [6, 400], "6,400", "6+400", "6/400" or the dose's label."""
    drugs = ladder.drugs
    parts: Sequence[object] = [value]
    if hasattr(value, "tolist"):
        value = value.tolist() if getattr(value, "ndim", 0) else value
    if isinstance(value, list | tuple):
        parts = value
    elif isinstance(value, str) and len(drugs) > 1:
        text = value.strip("()[] ")
        for labels in (ladder.labels, ladder.full_labels):
            if text in labels:
                return ladder.doses[labels.index(text)]
        parts = _by_name(text, drugs) or re.split(
            r"\+|;" if re.search(r"\+|;", text) else r",|/(?= *[\d.])", text
        )
    if len(parts) == 1 == len(ladder.given):  # A monotherapy arm needs no 0 for the other drugs.
        parts = [parts[0] if drug in ladder.given else 0 for drug in drugs]
    if len(parts) != len(drugs):
        if len(drugs) == 1:
            raise ValueError(f"is not a dose. Write one amount, such as {ladder.labels[0]}.")
        example = "+".join(f"{amount:.10g}" for amount in amounts_of(ladder.doses[-1]))
        names = listed([drug.name for drug in drugs])
        raise ValueError(f"is not a dose. Write an amount for each of {names}, such as {example}.")
    texts = (
        cells.fold(text_of(part)).removeprefix(cells.fold(drug.name) + " ") or "none"
        for part, drug in zip(parts, drugs, strict=True)
    )
    pairs = zip(texts, drugs, strict=True)
    return dose_of(cells.amount(text, drug, marks)[0] for text, drug in pairs)


def _by_name(text: str, drugs: Sequence[Drug]) -> list[str]:
    """A part for each drug, from `A 6 mg alone` or `A 6 + B 400 without C`; otherwise none."""
    found = re.fullmatch(r"(.+?) (?:alone|without .+)", cells.fold(text)[:500])
    parts = [part.strip() for part in found[1].split("+")] if found else []
    own = [
        [p for p in parts if re.match(rf"{re.escape(cells.fold(d.name))} [\d.]", p)] for d in drugs
    ]
    if not parts or sum(map(len, own)) != len(parts) or max(map(len, own)) > 1:
        return []
    return [each[0] if each else "0" for each in own]


def read_current(value: object, ladder: Ladder, given: Iterable[Dose]) -> Dose:
    try:
        dose = parse_dose(value, ladder)
        if dose not in ladder.rows and dose not in given:
            raise ValueError(
                "is neither a dose of the design nor one that was given. "
                f"Write an amount, not a level: {listed(ladder.labels, 'or')}."
            )
    except ValueError as error:
        shown = value if isinstance(value, list | tuple) else text_of(value)
        raise InputError(f"current: {show(shown)} {error}") from None
    return dose
