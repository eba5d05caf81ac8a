"""A column under examination, and what it is compared with."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

from dosefind.core.ladder import amounts_of
from dosefind.files.listings import cells, vocabulary
from dosefind.files.listings.concerns import WORDS_OF_CONCERN
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.dates import dates_among
from dosefind.files.listings.followup import USUAL_WINDOW, Calendar
from dosefind.files.listings.listing import Listing, rows_by
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.standing import standing_of

_DIGITS_AS_ONE = str.maketrans("0123456789", "1" * 10)
_LONG_NUMBER = re.compile(r"[0-9]{4,}")
_OF_A_FORM = re.compile(r"(data )?(page|form|folder|e?crf) (name|title|label|status|oid)")
_TOPICS = (
    vocabulary.DLT, vocabulary.OUTCOME, vocabulary.REQUIRED, vocabulary.EXCLUDING, vocabulary.DOSE,
    vocabulary.SCHEDULE_HEADER, vocabulary.ARM_HEADER, vocabulary.TIME, vocabulary.EXPOSURE,
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Column:
    index: int
    header: str
    role: str | None
    words: str
    """The words of its header, and of its label in a SAS file."""
    cells: Sequence[str]

    @classmethod
    def of(cls, listing: Listing, index: int, role: str | None = None) -> Self:
        header = listing.headers[index]
        words = vocabulary.words_of(f"{header} {listing.label(index)}")
        return cls(index=index, header=header, role=role, words=words, cells=listing.columns[index])

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.cells)

    @cached_property
    def values(self) -> Mapping[str, list[int]]:
        """The rows of each value that is not missing."""
        return {t: rows for t, rows in rows_by(self.cells).items() if not cells.is_missing(t)}

    @cached_property
    def numbers(self) -> Mapping[str, tuple[float, str]]:
        """Each value as a number and the words after it; empty unless most values are numbers."""
        found = {}
        for text in self.values:
            if match := re.fullmatch(r"[<>≥≤]? ?(\d{1,9}(?:[.,]\d+)?)\+? ?([^\d]{0,12})", text):
                found[text] = float(match[1].replace(",", ".")), cells.fold(match[2])
        return found if 2 * len(found) > len(self.values) else {}

    @cached_property
    def remarkable(self) -> list[str]:
        """The texts that have a word worth reading. Each word is looked up once, for speed."""
        words = set(" ".join(self.distinct).translate(_DIGITS_AS_ONE).split())
        words = {
            word
            for word in words
            if vocabulary.REMARKABLE.search(word.lower()) or WORDS_OF_CONCERN.search(word.lower())
        }
        texts = self.values if words else ()
        return [t for t in texts if not words.isdisjoint(t.translate(_DIGITS_AS_ONE).split())]

    def in_outline(self) -> Self:
        """The column with every long number made the same, so that like texts are read once."""
        texts = _LONG_NUMBER.sub("1000", "\0".join(self.cells)).split("\0")
        return replace(self, cells=texts) if len(texts) == len(self.cells) else self

    @cached_property
    def is_dates(self) -> bool:
        some = list(islice(self.values, 5))
        if self.says(vocabulary.IDENTIFIER) and all(map(str.isdecimal, some)):
            return False  # A number such as 45012 is also one of Excel's dates.
        return bool(dates_among(some, "day-first") or dates_among(some, "month-first"))

    def says(self, topic: vocabulary.Stems | re.Pattern[str] | str) -> bool:
        pattern = topic.compiled if isinstance(topic, vocabulary.Stems) else topic
        return re.search(pattern, self.words) is not None

    @cached_property
    def is_background(self) -> bool:
        decisive = self.says(vocabulary.DLT) or self.says(vocabulary.DECISIVE)
        if self.words == "state" and all(len(text) == 2 for text in self.values):
            return True  # Where NE is Nebraska.
        if decisive or self.is_comment:
            return False
        if self.says(vocabulary.BACKGROUND):
            return self.says(vocabulary.ALWAYS_BACKGROUND) or not self.says(vocabulary.JUDGEMENT)
        if self.is_topical:
            return False
        # A name or a place is in most rows, is no yes or no, and tells of no patient's standing.
        some = [text for text in islice(self.values, 20) if len(text) > 2 or text in ("Y", "N")]
        named = not any(standing_of(t) or cells.word_of(t) in cells.ANSWERS for t in some)
        named = named and 2 * self.cells.count("") < len(self.cells)
        return (self.says(vocabulary.WHO_OR_WHERE) and named) or self._has_traits

    @property
    def _has_traits(self) -> bool:
        """Do the values show such a thing as sex, whatever the header?"""
        some = [vocabulary.words_of(text) for text in islice(self.values, 20)]
        return len(some) > 1 and any(all(map(trait.fullmatch, some)) for trait in vocabulary.TRAITS)

    @property
    def names_the_form(self) -> bool:
        """An export repeats its form's name, such as DLT Assessment, and its state on each row."""
        if len(self.distinct) > 1 or not _OF_A_FORM.fullmatch(self.words):
            return False
        return not self.says("status") or bool(
            re.match("lock|froz|sign|compl", self.cells[0], re.I)
        )

    @cached_property
    def is_comment(self) -> bool:
        return self.says(vocabulary.COMMENT)

    @cached_property
    def is_status(self) -> bool:
        return self.role == "status" or bool(
            vocabulary.STATUS.fullmatch(self.words.removeprefix("site "))
        )

    @cached_property
    def is_topical(self) -> bool:
        """Does the header speak of anything that could change the result?"""
        return not self.is_comment and (self.is_status or any(map(self.says, _TOPICS)))

    def rows_where(self, holds: Callable[[str], object], among: Iterable[int]) -> list[int]:
        chosen = {text for text in self.distinct if holds(text)}
        return [row for row in among if self.cells[row] in chosen] if chosen else []


@dataclass(frozen=True, kw_only=True)
class Context:
    listing: Listing
    counted: Counted
    last_cohort: Sequence[int]
    calendar: Calendar

    @cached_property
    def clear(self) -> Sequence[int]:
        """The rows that count a patient as free of DLT, which is what allows an escalation."""
        return sorted(row for row, r in self.counted.records.items() if r.evaluated > r.dlts)

    @cached_property
    def unvouched(self) -> Sequence[int]:
        """Those of them that have nothing but "no DLT" to show for a whole window."""
        return [row for row in self.clear if row not in self.counted.vouched_for]

    @cached_property
    def unassessed(self) -> Sequence[int]:
        """Those of them not marked evaluable: follow-up does not show that a drug was taken."""
        if "dlts" in self.listing:
            return self.unvouched
        marks = self.listing.cells("evaluable")
        return [r for r in self.clear if not marks[r] or r not in self.counted.vouched_for]

    @cached_property
    def stayed(self) -> Collection[int]:
        """The rows whose treatment ended after the window, so that why it ended cannot matter."""
        return self.after_the_window(vocabulary.END_OF_TREATMENT)

    def after_the_window(self, topic: vocabulary.Stems) -> set[int]:
        """The rows with a date beyond the window, in a column with such a header."""
        listing = self.listing
        found = (
            i for i in listing.unread() if topic.search(vocabulary.words_of(listing.headers[i]))
        )
        return {row for i in found for row in self.later_than_the_window(listing.columns[i])}

    def later_than_the_window(self, texts: Sequence[str]) -> set[int]:
        """The rows in which these cells are such a date."""
        listing, window = self.listing, self.calendar.window or USUAL_WINDOW
        days = dates_among({*texts, *listing.cells("start_date")}, listing.settings.date_order)
        return {
            row
            for row, (start, text) in enumerate(zip(self.counted.starts, texts, strict=False))
            if start and text in days and (days[text] - start).days + 1 >= window
        }

    @cached_property
    def without_dlt(self) -> Sequence[int]:
        return sorted(row for row in self.counted.records if row not in self.counted.with_dlt)

    @cached_property
    def latest(self) -> Collection[int]:
        """The last cohort or, where the order is unknown, the highest dose."""
        records = self.counted.records
        if self.last_cohort or self.listing.wanted.history:
            return set(self.last_cohort)
        highest = max((record.dose for record in records.values()), key=amounts_of, default=None)
        return {row for row, record in records.items() if record.dose == highest}

    @cached_property
    def cohorts(self) -> Sequence[list[int]]:
        """The rows of each cohort or, where cohorts are unknown, of each dose, in order."""
        records = self.counted.records
        if "dlts" in self.listing:
            return [[row] for row in sorted(records)]
        groups = rows_by({row: (r.cohort or 0, amounts_of(r.dose)) for row, r in records.items()})
        return [groups[key] for key in sorted(groups)]

    def renames(self, column: Column) -> bool:
        """Is each of its values just another name for one dose, or for one cohort?"""
        records, labels = self.counted.records, self.listing.cells("cohort")
        doses = {(column.cells[row], record.dose) for row, record in records.items()}
        cohorts = {(column.cells[row], labels[row]) for row in records}
        return any(
            len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
            for pairs in (doses, cohorts)
        )

    def ask(self, column: Column, rows: Sequence[int], text: str, *answers: Answer) -> bool:
        """Ask, if there are any such rows. To ignore the column is always an answer."""
        listing = self.listing
        if rows and column.header and listing.headers.count(column.header) > 1:
            listing.ask(rows, column.index, f"{text} Two columns have this header: rename one.")
        elif rows:
            listing.ask(rows, column.index, text, *answers, listing.ignoring(column.index))
        return bool(rows)

    def reading_as(self, column: Column, **meanings: str) -> list[Answer]:
        """An answer for each of these roles, with what it would mean."""
        if not column.header or self.listing.headers.count(column.header) > 1:
            return []
        return [self.listing.reading_as(r, column.index, text) for r, text in meanings.items()]
