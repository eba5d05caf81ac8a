"""What one cell means. Each parser takes text, and raises ValueError with the cause and remedy."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from math import isclose, isfinite
from unicodedata import normalize

from dosefind.core.ladder import Drug
from dosefind.core.settings import MAX_PATIENTS


class Outcome(Enum):
    YES = "yes"
    NO = "no"
    PENDING = "pending"
    NOT_EVALUABLE = "not evaluable"
    NOT_DOSED = "not dosed"
    OFF_STUDY = "off study"
    BLANK = ""


_WORDS = {
    Outcome.YES: "y|yes|true|t|1|ja|j|oui|sí|si|wahr|vrai",
    Outcome.NO: "n|no|false|f|0|nein|non|falsch|faux",
    Outcome.PENDING: "pending|p|ongoing|on going|in follow up|in followup|in progress",
    Outcome.NOT_EVALUABLE: "ne|n e|not evaluable|non evaluable|nonevaluable|unevaluable"
    "|inevaluable|not dlt evaluable",
}
ANSWERS = {word: answer for answer, words in _WORDS.items() for word in words.split("|")}
_OUTCOMES = ANSWERS | {"dlt": Outcome.YES, "no dlt": Outcome.NO}
_OUTCOMES |= dict.fromkeys(("not dosed", "screen failure"), Outcome.NOT_DOSED)

MISSING = frozenset({"", "na", "n/a", "nan", "nat", "null", "none", ".", "-", "–", "—"})
"""How programs and people leave an optional cell empty. In `dlt`, only a blank will do."""

ERROR = re.compile(r"#[A-ZÄÖÜ¡¿][A-Z/0_]+[!?]|#N/?[AVD]|#NUM|#{3,}|Err:\d{3}")
"""A spreadsheet's error, in any language, which a CSV export keeps as text."""

SINGLE_PRECISION = 1.2e-7
"""The relative error of a dose that has been stored as a float32, such as 0.10000000149."""

_NUMBER = re.compile(r"\+?((?:\d[\d.,' ]*\d|[.,]\d+|\d)\.?)(e[-+]?\d{1,3})?\s*(.*)", re.A | re.S)
_GROUPED = re.compile(r"([1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_PLAIN = re.compile(r"\d*[.,]?\d*")
_UNIT = re.compile(r"([munpk]?(g|l|mol|ci)|[mk]?i?u|c?gy|[kmg]?bq|cells|pfu|vp|vg)(/[a-z2/]+)?")
_SPELLINGS = (
    (r"\s+per\s+", "/"),
    (r"[\s^]|\.$", ""),
    ("μ|micro|mc(?=g)", "u"),
    ("milli", "m"),
    ("nano", "n"),
    ("kilo", "k"),
    ("gram(me)?s?", "g"),
    (r"/(d|die|24h)$", "/day"),
    (r"/wk$", "/week"),
    ("sqm", "m2"),
)


@dataclass(frozen=True, kw_only=True)
class Marks:
    """What is known about a file's decimal mark, which matters only for such as 1,250 and 1.250."""

    decimal: str | None = "."
    stated: bool = False


def fold(text: str) -> str:
    """Text without the differences that nobody sees or means: case, spacing, Unicode forms."""
    if not text.isascii():
        text = re.sub("[\u200b-\u200f\u2060\ufeff\xad]", "", normalize("NFKC", text))
        text = text.replace("’", "'").replace("−", "-")
    return " ".join(text.casefold().split())


def is_missing(text: str) -> bool:
    return (len(text) < 5 or not text.isascii()) and fold(text) in MISSING


def word_of(text: str) -> str:
    """A short answer without its punctuation: `Non-evaluable` is `non evaluable`."""
    word = fold(text)
    if digit := re.fullmatch(r"([01])[.,]0+", word):
        return digit[1]
    if coded := re.fullmatch(r"\d ?[-–=:,] ?(yes|no)|(yes|no) ?\(\d\)", word):
        return coded[1] or coded[2]  # A code beside its label, as in `0 = No`.
    return re.sub(r"(?<=[a-z])[-_/.]", " ", word).strip()


_OFF_STUDY = re.compile(
    r"(off|left( the)?) (study|trial)|died|death|dead|deceased|lost( to (follow ?up|fu))?|ltfu"
    r"|drop(ped)? ?out|(consent )?withdr(awn|ew|awal)( (of )?consent| from (the )?(study|trial)"
    r"| by (subject|patient))?|discontinued (from )?(the )?(study|trial)"
)
_UNRELATED = re.compile(
    r" ?[(,:;–] ?(pd|(disease )?progression|progressive disease|unrelated|not related|day \d+"
    r"|(withdrew )?consent( withdrawn)?)\)?$"
)


def is_off_study(text: str) -> bool:
    """Has the patient left the study? A cause that could be toxicity is not understood."""
    return _OFF_STUDY.fullmatch(word_of(_UNRELATED.sub("", fold(text[:100])))) is not None


@lru_cache(maxsize=256)
def outcome(text: str) -> Outcome:
    if not fold(text):
        return Outcome.BLANK
    if found := _OUTCOMES.get(word_of(text)):
        return found
    raise ValueError(
        "is not an outcome. Write yes (Y, 1, TRUE), no (N, 0, FALSE), pending, "
        "or not evaluable (NE)."
    )


def answer(text: str) -> Outcome:
    """Is the patient evaluable, or dosed, or through the window? YES, NO, PENDING or BLANK."""
    if is_missing(text):
        return Outcome.BLANK
    word = word_of(text)
    if word in ("evaluable", "complete", "completed", "x"):
        return Outcome.YES
    if found := ANSWERS.get(word):
        return Outcome.NO if found is Outcome.NOT_EVALUABLE else found
    raise ValueError("is not yes, no or pending. Write one of those.")


def flag(text: str) -> bool:
    """A mark on a few rows, so that a blank is no."""
    word = word_of(text)
    if ANSWERS.get(word) is Outcome.YES or word == "x":
        return True
    if ANSWERS.get(word) is Outcome.NO or fold(text) in MISSING:
        return False
    raise ValueError("is neither yes nor no. Write yes, or no, or leave it blank.")


def backfill(text: str) -> bool:
    word = word_of(text).removeprefix("dose ")
    return word != "escalation" and (word in ("backfill", "back fill", "bf") or flag(text))


def quantity(text: str, marks: Marks, expected: tuple[float, ...] = ()) -> tuple[float, str] | None:
    """A number that is not negative, and the words after it; None if there is no such number.

    Of the two readings of 1,250, the one that is `expected` is taken if the other is not.
    """
    match = _NUMBER.fullmatch(fold(text)) if len(text) < 100 else None
    if not match:
        return None
    digits, exponent, rest = match[1], match[2] or "", match[3]
    readings = []
    if _PLAIN.fullmatch(digits):
        readings.append(float(digits.replace(",", ".") + exponent))
    if not exponent and (grouped := _GROUPED.fullmatch(digits)):
        readings.append(float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"))
    if len(readings) == 2:
        small, large = readings
        likely = [reading for reading in readings if reading in expected]
        if digits[-4] == marks.decimal:
            readings = [small] if marks.stated or likely != [large] else []
        else:
            readings = [large] if marks.stated else likely
        if len(readings) != 1:
            raise ValueError(
                f"could be {small:g} or {large:g}. Write it without a thousands mark or with "
                'another number of decimals, or state decimal = "." or "," under [columns].'
            )
    return (readings[0], rest) if readings and isfinite(readings[0]) else None


@lru_cache(maxsize=256)
def unit_of(text: str) -> str:
    """One spelling for each unit, so that µg, ug and mcg compare equal."""
    text = fold(text)
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    return text


def is_unit(text: str) -> bool:
    return _UNIT.fullmatch(unit_of(text)) is not None


def check_unit(unit: str, drug: Drug) -> None:
    if unit and drug.unit and unit_of(unit) != unit_of(drug.unit):
        raise ValueError(
            f"is not in {drug.unit}, the design's unit. Units are never converted: "
            f"give the amount in {drug.unit} and nothing else."
        )


@lru_cache(maxsize=1024)
def amount(text: str, drug: Drug, marks: Marks) -> tuple[float, str]:
    """An amount of a drug, snapped to the planned one that it equals, and its unit if written."""
    if not text:
        raise ValueError(
            "where a dose is needed. Write it in every row (merged cells leave blanks), with 0 "
            "for a drug of a combination that was not given."
        )
    found = quantity(text, marks, drug.doses)
    if found is None and re.match(r"(dl|(dose ?)?level|l|d)[ _]?-?\d", fold(text)):
        raise ValueError("is a dose level. Write the amount that was given instead.")
    if found is None and is_unit(text.strip("()[]")):
        raise ValueError("is a unit. Put it in the header, as Dose (mg), and remove this row.")
    if found is not None:
        value, unit = found[0], unit_of(found[1])
        if not unit or unit == unit_of(drug.unit) or is_unit(unit):
            check_unit(unit, drug)
            near = [dose for dose in drug.doses if isclose(dose, value, rel_tol=SINGLE_PRECISION)]
            return near[0] if len(near) == 1 else drug.snap(value), unit
    example = f"{drug.doses[-1]:.10g}" if drug.doses else "25"
    raise ValueError(
        f"is not a dose. Write one amount, such as {example} {drug.unit}".strip() + "."
    )


@lru_cache(maxsize=256)
def count(text: str, marks: Marks) -> int | None:
    if not text:
        return None
    found = quantity(text, marks)
    if found is None or found[1] or found[0] % 1 or found[0] > MAX_PATIENTS:
        raise ValueError(f"is not a count. Write a whole number from 0 to {MAX_PATIENTS:,}.")
    return int(found[0])


def days(text: str, marks: Marks) -> float | None:
    if is_missing(text):
        return None
    if re.fullmatch(r"9{3,}|8{3,}|7{3,}|99+[78]", text):
        raise ValueError("looks like a code for unknown. Write the days, or leave it blank.")
    found = quantity(text.removesuffix(" 00:00:00"), marks)  # As pandas writes a duration.
    if found is None or found[1] not in ("", "d", "day", "days") or found[0] > 36_500:
        raise ValueError("is not a number of days. Write the days since the first dose, from 0.")
    return found[0]


def probability(text: str) -> float:
    found = quantity(text, Marks(decimal=",", stated=True) if "," in text else Marks())
    if found is not None and found[1] in ("", "%"):
        value = found[0] / 100 if found[1] else found[0]
        if value <= 1:
            return value
        if value <= 100 and not found[1]:
            raise ValueError(f"is not a probability. For {value:g}%, write {value / 100:g}.")
    raise ValueError("where a probability is needed. Write a number from 0 to 1.")
