"""A dose within a longer text, such as `20 mg BID` or `Cohort 3: ZX-101 20 mg QD`."""

import re
from collections.abc import Collection
from functools import lru_cache

from dosefind.core.ladder import Drug
from dosefind.files.listings import cells
from dosefind.files.listings.vocabulary import arm_of, words_of

_AMOUNT = re.compile(r"(?<![\w.,<>≤≥])(\d[\d.,]*) ?([^\W\d][\w/^]*)")
_NUMBERING = re.compile(r"\b(dose level|level|dl|cohort|c|group|dose)[ _]?-?\d+[a-z]?\b")
_ARITHMETIC = re.compile(
    r"\d ?(x(?![a-z]{3})|[×*])|((?<![a-z])x|[×*]) ?\d|[<>≤≥]"
    r"|^\W*\d[\d.,]* ?(-|–|to|/|or|\+|→) ?$|^-$"
)


@lru_cache(maxsize=4096)
def split_label(text: str, drug: Drug) -> tuple[str, str]:
    """The one amount in a text, with its unit, and what else the text says of the treatment.

    Numbering says nothing, and each schedule has one spelling. With no amount, or with several,
    the first part is blank.
    """
    text = cells.fold(text)[:200]
    amounts = [
        match
        for match in _AMOUNT.finditer(text)
        if cells.is_unit(match[2]) or cells.unit_of(match[2]) == cells.unit_of(drug.unit)
    ]
    if len(amounts) == 1:
        amount, before, after = amounts[0][0], text[: amounts[0].start()], text[amounts[0].end() :]
        if not any(map(_ARITHMETIC.search, (before, after))):
            before = re.sub(r"^\d+[a-z]? ?[(:]", "", before)
            rest = words_of(_NUMBERING.sub("", f"{before} {after}"))
            arm = arm_of(rest)
            return amount, arm if arm and re.fullmatch(
                r"(\w+ ){0,2}(\w{2,3}|daily)", rest
            ) else rest
    number, _, rest = text.partition(" ")
    if not amounts and re.fullmatch(r"[\d.,]+", number) and rest.isalpha() and arm_of(rest):
        return number, arm_of(rest)
    return "", words_of(_NUMBERING.sub("", text))


def amount_in(text: str, drug: Drug, marks: cells.Marks) -> tuple[float, str]:
    """As `cells.amount`, for an amount that may be within a label."""
    try:
        return cells.amount(text, drug, marks)
    except ValueError:
        if amount := split_label(text, drug)[0]:
            return cells.amount(amount, drug, marks)
        raise


def amount_or_none(text: str, drug: Drug, marks: cells.Marks) -> tuple[float, str] | None:
    try:
        return amount_in(text, drug, marks)
    except ValueError:
        return None


def are_doses(texts: Collection[str], drug: Drug, marks: cells.Marks, unit: str = "") -> bool:
    """Are most of these values doses of the design, with a unit in the cell or as `unit`?"""
    filled = [text for text in texts if text]
    if not filled or len(filled) > 1000:
        return False
    found = filter(None, (amount_or_none(text, drug, marks) for text in filled))
    doses = sum(amount in drug.doses and bool(written or unit) for amount, written in found)
    return 2 * doses > len(filled)
