"""Every row is accounted for: it is a patient or a cohort, or is shown to be something else."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings.cells import ERROR, Outcome, fold
from dosefind.files.listings.headers import RATIO
from dosefind.files.listings.labels import amount_or_none
from dosefind.files.listings.listing import ADDED, MAX_QUESTIONS, STRUCK, Listing, rows_by
from dosefind.files.listings.questions import ACCEPTED
from dosefind.files.listings.remarks import STATED_SIZE, check_remarks
from dosefind.files.listings.standing import Standing, standing_of
from dosefind.files.tables.grid import text_of
from dosefind.files.tables.source import MAX_ROWS, check_size

_TOTAL = re.compile(
    r"((grand |sub-? ?)?totals?|sum|summe|gesamt|overall|all|pooled|combined)"
    r"( (doses?|dose levels|cohorts?|patients|subjects|dlts?|\d+( ?\w+)?))?\W*(n ?= ?\d+\W*)?"
    r"|(cohort|dose|level) \w+ (sub-?)?total"
)
_PROSE = re.compile(r"# |[*†‡§^]|.*[^\W\d]: |.*:$|\S+ \S+ \S+|end of|page \d|\(?\d+ rows", re.I)


def is_remark(row: Iterable[object]) -> bool:
    """Does the row begin like a footnote or a comment?"""
    return _PROSE.match(next(filter(None, map(text_of, row)), "")) is not None


def is_patient(listing: Listing, texts: Sequence[str]) -> bool:
    """Does a row of cells hold a dose and an outcome?"""
    dose, drug = texts[listing.where[listing.wanted.dose_roles[0]]], listing.wanted.drugs[0]
    outcome = texts[listing.where.get("dlt", listing.where.get("dlts", 0))]
    answered = outcome.isdigit() or cells.word_of(outcome) in cells.ANSWERS
    if amount_or_none(dose, drug, listing.marks) is None:
        return False
    return answered or (not outcome and dose[0].isdigit())


def account_for_rows(listing: Listing) -> None:
    """Leave only the rows of patients or cohorts that the design asks for."""
    listing.grid.refuse_data_above(partial(is_patient, listing))
    _check_widths(listing)
    _pass_over_other_rows(listing)
    check_size(listing.grid.place, len(listing), 0, MAX_ROWS)
    _keep_where(listing)
    for index in sorted(set(listing.where.values())):
        ask_about_errors(listing, index)


def ask_about_errors(listing: Listing, column: int) -> bool:
    """Ask about each spreadsheet error in a column. Was there any?"""
    texts = listing.columns[column]
    errors = {text for text in set(texts) if text[:1] in "#E" and ERROR.fullmatch(text)}
    remedies = {
        "#UNCALCULATED!": "is a formula without a current value. Open the workbook in Excel, "
        "let it calculate, and save it.",
        "#MERGED!": "is merged over several rows. Unmerge it, and fill in each row.",
    }
    for text, rows in rows_by(texts).items() if errors else ():
        if text in errors:
            remedy = remedies.get(text, "is a spreadsheet error. Put the value in its place.")
            subject = "the cell" if text in remedies else show(text)
            answers = [] if column in listing.where.values() else [listing.ignoring(column)]
            listing.ask_about(f"{subject} {remedy}", *answers, rows=rows, columns=[column])
    return bool(errors)


def _check_widths(listing: Listing) -> None:
    grid, width = listing.grid, len(listing.grid.header)
    if grid.kind != "text":
        return
    for row, texts in enumerate(grid.rows):
        if len(texts) > width and any(map(text_of, texts[width:])):
            listing.ask_about(
                f"{show(texts)} has more cells than the {width} headers. Put quotation marks "
                f"around a value that holds {show(grid.separator)}, or add a header.",
                rows=[row],
            )
    if grid.cut_short and not is_remark(grid.rows[-1]):
        listing.ask_about(
            "the file stops in the middle of this row, so patients may be missing. Copy or export "
            "it again; or, if it is whole, end its last line.",
            rows=[len(listing) - 1],
        )


def _pass_over_other_rows(listing: Listing) -> None:
    """Blank rows, repeated headers, remarks, totals, and people who were never dosed."""
    drug, doses = listing.wanted.drugs[0], listing.cells(listing.wanted.dose_roles[0])
    undosed = {text for text in set(doses) if amount_or_none(text, drug, listing.marks) is None}
    columns = [c for c, h in zip(listing.columns, listing.headers, strict=True) if h not in ADDED]
    labels = [columns[0], doses, listing.cells("cohort"), listing.cells("patient")]
    labels = columns if "dlts" in listing else labels
    marked = {
        text
        for column in labels
        for text in set(column)
        if text[:1] in "TtGgSsOoAaCcDdLl#"
        and (_TOTAL.fullmatch(fold(text)) or text.startswith("# "))
    }
    suspects = {row for row, text in enumerate(doses) if text in undosed}
    for column in labels if marked else ():
        suspects.update(row for row, text in enumerate(column) if text in marked)
    outcomes = listing.cells("dlts" if "dlts" in listing else "dlt")
    reasons: dict[int, str] = {}
    remarks = {}
    for row in sorted(suspects):
        texts = [column[row] for column in columns]
        filled = [text for text in texts if text]
        label = next((column[row] for column in labels if column[row] in marked), "")
        outcome = outcomes[row]
        has_outcome = outcome[:1].isdigit() or cells.word_of(outcome) in cells.ANSWERS
        if not filled:
            reasons[row] = ""
        elif all(fold(t) == fold(h) for t, h in zip(texts, listing.headers, strict=False)):
            reasons[row] = "repeated headers"
        elif label.startswith("# ") and has_outcome and doses[row] not in undosed:
            listing.ask_about("this row is commented out. Remove it, or its #.", rows=[row])
        elif _never_dosed(listing, row, texts):
            reasons[row] = "never dosed"
        elif _is_total(listing, row, label, reasons, suspects):
            reasons[row] = "totals"
            remarks[row] = label
        elif label and doses[row] in undosed and has_outcome:
            listing.ask_about(
                f"{show(label)} looks like a total, but the rows above it do not add up to it, "
                "so some may be missing. Correct it, or remove it.",
                rows=[row],
            )
            reasons[row] = "totals"
        elif label.startswith("# ") or (not has_outcome and _is_text(listing, row, filled, label)):
            reasons[row] = "remarks"
            remarks[row] = " ".join(filled)
    others = sum(reason != "never dosed" for reason in reasons.values())
    if not ACCEPTED.get():
        check_remarks(listing, remarks, len(listing) - others)
    listing.pass_over(reasons)


def _is_text(listing: Listing, row: int, filled: list[str], label: str) -> bool:
    """Is a row without a dose or an outcome a heading, a footnote or a rule?"""
    if any(listing.cells(role)[row].isdigit() for role in listing.where if role != "cohort"):
        return False
    heading = len(filled) == 1 and re.match(r"(cohort|arm|part|dose|schedule)\b", fold(filled[0]))
    rule = not any(character.isalnum() for text in filled for character in text)
    stated = STATED_SIZE.search(fold(" ".join(filled)))
    return bool(label or heading or rule or stated or is_remark(filled))


def _never_dosed(listing: Listing, row: int, texts: Sequence[str]) -> bool:
    """A row without a dose and without a DLT, of which some cell says that it was never dosed."""
    dose, outcome = listing.cells(listing.wanted.dose_roles[0])[row], listing.cells("dlt")[row]
    if "dlts" in listing or any(map(str.isdigit, dose)) or len([*filter(None, texts)]) < 2:
        return False
    said = Standing.NOT_DOSED in map(standing_of, texts)
    flagged = cells.ANSWERS.get(cells.word_of(listing.cells("dosed")[row])) is Outcome.NO
    return (said or flagged) and cells.ANSWERS.get(cells.word_of(outcome)) is not Outcome.YES


@lru_cache(maxsize=1024)
def _number(text: str) -> int | None:
    """The count with which a cell begins; an outcome of yes counts as 1."""
    if found := re.match(r"(\d{1,9})(\.0+)?(?![\d.,])", text, re.A):
        return int(found[1])
    return 1 if cells.ANSWERS.get(cells.word_of(text)) is Outcome.YES else None


def _is_total(
    listing: Listing, row: int, label: str, passed: dict[int, str], suspects: set[int]
) -> bool:
    """Do the numbers prove a total: of all other rows, or of the rows since the last total?"""
    roles = [role for role in ("dlt", "dlts", "patients", "treated") if role in listing]
    columns = [listing.cells(role) for role in roles]
    doses = listing.cells(listing.wanted.dose_roles[0])
    if "dlts" in listing and RATIO.match(listing.cells("dlts")[row]):
        columns.append([r[2] if (r := RATIO.match(t)) else "" for t in listing.cells("dlts")])
    stated = [column for column in columns if column[row][:1].isdigit()]
    if label and "dlt" in listing and not listing.cells("dlt")[row]:
        stated = (
            [doses] if doses[row][:1].isdigit() else []
        )  # A spreadsheet may sum even the doses.
    if not stated or len(suspects) > MAX_QUESTIONS:
        return False
    if not label and ("dlts" not in listing or listing.cells("cohort")[row][:1].isdigit()):
        return False
    if (
        "dlt" in listing
        and doses[row][:1].isdigit()
        and label not in (c[row] for c in _names(listing))
    ):
        return False
    previous = next((other for other in reversed(passed) if passed[other] == "totals"), -1)
    everyone = range(len(listing))
    same_dose = (other for other in everyone if doses[other] == doses[row])
    for candidates in (range(previous + 1, row), everyone, same_dose):
        rows = [other for other in candidates if other not in suspects]
        sums = ((_number(c[row]), sum(_number(c[other]) or 0 for other in rows)) for c in stated)
        if len(rows) >= (1 if label else 2) and all(total == added for total, added in sums):
            return True
    return False


def _names(listing: Listing) -> list[list[str]]:
    """The columns that name a row. In any other, ALL may be a diagnosis."""
    return [listing.cells("patient"), listing.cells("cohort")]


def _keep_where(listing: Listing) -> None:
    headers = [fold(header) for header in listing.headers]
    for header, values in listing.settings.where.items():
        if fold(header) not in headers:
            if header != STRUCK:
                text = f"no column {show(header)}, which the design names in columns.where."
                listing.ask_about(f"{text} The headers are {show(listing.headers)}.")
            continue
        index, wanted = headers.index(fold(header)), set(map(fold, values))
        groups = rows_by(listing.columns[index])
        others = {text: rows for text, rows in groups.items() if fold(text) not in wanted}
        ask_about_errors(listing, index)
        if "" in others:
            text = "does not say whether columns.where keeps the row. Fill it in."
            listing.ask(others[""], index, text, *listing.keeping(index, [[*values, ""]]))
        elif groups and len(others) == len(groups):
            text = f"no row has {show(values)}, so columns.where would leave no patients."
            choices = listing.keeping(index, [[value] for value in sorted(groups)])
            listing.ask_about(text, *choices, columns=[index])
        reason = f"left out by {show(header)} in columns.where"
        listing.pass_over({row: reason for rows in others.values() for row in rows})
