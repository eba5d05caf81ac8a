"""Signs, in the columns that were passed over, that they should have been read."""

import re
from collections.abc import Iterator, Mapping

from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.settings import show
from dosefind.core.trial import Record
from dosefind.files.listings.cells import fold
from dosefind.files.listings.headers import key_of
from dosefind.files.listings.listing import Listing, listed

_COUNT_LIKE = r"\b(n|num|number|count|total|size|patients|subjects|pts|treated)\b"
_DIVIDING = ("study", "studyid", "trial", "part", "studypart", "schedule", "regimen")
_TELLING = re.compile(r"(back.?fill)|(not |non.?|un|in)evaluable|^pending$", re.I)


def check_unread(listing: Listing, records: Mapping[int, Record]) -> Iterator[ResultWarning]:
    for index in listing.layout.unread:
        header = listing.grid.header[index]
        if fold(header) in listing.ignored:
            continue
        column = listing.column(index)
        values = set(column) - {""}
        if values and _may_count_patients(listing, header, values):
            raise InputError(
                f"{listing.grid.place}: column {show(header)} may count patients. If so, head it "
                f'"patients"; if not, add ignore = [{show(header)}] under [columns] in the design.'
            )
        if key_of(header) in _DIVIDING and len(values) > 1 and "trial" not in listing.cells:
            message = f"Column {show(header)} was not read, so {show(sorted(values))} are pooled."
            yield ResultWarning("unread-column", message)
        elif telling := {text: match for text in values if (match := _TELLING.search(text))}:
            doubted = [
                (record.patient, column[row])
                for row, record in records.items()
                if column[row] in telling
                and (not record.backfill if telling[column[row]][1] else record.evaluated)
            ]
            if doubted:
                names = [f"{who} ({show(text)})" for who, text in sorted(doubted)]
                message = (
                    f"Column {show(header)} was not read, but it casts doubt on how these were "
                    f"counted: {listed(names)}."
                )
                yield ResultWarning("unread-column", message)


def _may_count_patients(listing: Listing, header: str, values: set[str]) -> bool:
    """Could rows that were taken for single patients be cohorts?"""
    return (
        "patient" not in listing.cells
        and "dlt" in listing.cells
        and re.search(_COUNT_LIKE, fold(header).replace("_", " ")) is not None
        and all(text[:1].isdigit() for text in {*values, *listing.cells["dlt"]} if text)
    )
