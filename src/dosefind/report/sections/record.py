"""What a study's record holds, as it was stored. Nothing here is recomputed."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from dosefind.core.wording import count, fixed, percent
from dosefind.report.document import Block, Heading, Paragraph, Sheets
from dosefind.report.labels import sentence
from dosefind.report.sections.changes import changed_settings
from dosefind.report.table import Cell, Table
from dosefind.study.entries import Compared, Decided, DesignEntry, in_words
from dosefind.study.history import Held, History


def meetings(held: Sequence[Held]) -> Iterator[Block]:
    """The table of meetings, then each reason, revision and replaced decision in words."""
    if not held:
        yield Paragraph("No meeting has been held.")
        return
    rows: list[list[Cell]] = []
    marked = []
    for each in held:
        entry, decided = each.entry, each.decision.decided if each.decision else ()
        day, seen = str(entry.cut_off or "not stated"), f"{entry.dlts}/{entry.evaluated}"
        opening: list[Cell] = [entry.number, day, entry.design_version, seen]
        for advice, own in zip_longest(entry.advice, decided[: len(entry.advice)]):
            marked += [len(rows)] if own and own.departure else []
            words = f"{advice.arm}: {advice.words}" if advice.arm else sentence(advice.words)
            rows.append([*opening, words, _decided(own)])
            opening = [entry.number, "", "", ""]
    notes = ["DLTs are out of the outcomes then known."]
    if marked:
        notes.append(f"Marked: {count(len(marked), 'departure')} from the advice.")
    elif held[0].decision:
        notes.append("Every decision followed the advice.")
    header = ["No.", "Data cut-off", "Design", "DLTs", "Advice", "Decision"]
    yield Table(
        header, rows, name="meetings", highlight=marked, right=[0, 2, 3], notes=[" ".join(notes)]
    )
    for each in held:
        yield from _remarks(each)


def _decided(decided: Decided | None) -> str:
    if decided is None:
        return "None yet"
    closing = "Close the arm" if decided.arm else "Close the trial"
    return closing if decided.action == "close" else sentence(decided.words)


def _remarks(held: Held) -> Iterator[Paragraph]:
    name = f"Meeting {held.entry.number}"
    for entry in held.revisions[:-1]:
        yield Paragraph(
            f"Revision {entry.revision}, stored on {entry.day} under design version "
            f"{entry.design_version}, had {count(entry.dlts, 'DLT')} in "
            f"{count(entry.evaluated, 'known outcome')} and advised to {in_words(entry.advice)}.",
            lead=f"{name} was revised.",
        )
    for decision in held.decisions[:-1]:
        why = f" Its reason: {decision.reason}" if decision.reason else ""
        text = f"The one recorded on {decision.day} was to {in_words(decision.decided)}.{why}"
        yield Paragraph(text, lead=f"{name}, a decision since replaced.")
    if held.decision and held.decision.closes:
        text = f"The committee decided to {in_words(held.decision.decided)}."
        yield Paragraph(text, lead=f"{name} was the last.")
    if held.decision and held.decision.reason:
        kind = "departure" if held.decision.departure else "decision"
        yield Paragraph(held.decision.reason, lead=f"{name}, reason for the {kind}:")


def corrections(held: Sequence[Held]) -> Iterator[Table]:
    rows: list[list[Cell]] = [
        [
            f"{entry.number}" + (f", revision {entry.revision}" if entry.revision > 1 else ""),
            each.who,
            each.before,
            each.now or "removed",
        ]
        for meeting in held
        for entry in meeting.revisions
        for each in entry.corrections
    ]
    if rows:
        caption = "Data that were corrected after a meeting had seen them"
        yield Table(["Meeting", "Who", "Before", "Corrected to"], rows, caption, "corrections")


def amendments(entries: Sequence[DesignEntry], *, simulated: bool = False) -> Iterator[Block]:
    for entry in entries:
        yield Heading(f"Design version {entry.version}", 2)
        yield from amendment(entry)
        yield from characteristics(entry) if simulated else ()


def amendment(entry: DesignEntry) -> Iterator[Block]:
    last = entry.after_meeting
    when = f"{'during' if entry.before_decision else 'after'} meeting {last}"
    when = when if last else "before the first meeting"
    if entry.reason:
        yield Paragraph(entry.reason, lead=f"Amended {when}. Reason:")
    yield changed_settings(entry.changes, name=f"changes in version {entry.version}")
    if entry.advice_before and entry.advice_after:
        before, after = in_words(entry.advice_before), in_words(entry.advice_after)
        text = f"both versions advise to {after}."
        if before != after:
            text = (
                f"version {entry.version - 1} advises to {before}, and version {entry.version} "
                f"advises to {after}."
            )
        yield Paragraph(f"On the listing of meeting {last}, {text}")


def characteristics(entry: DesignEntry) -> Iterator[Block]:
    if not entry.characteristics or not entry.trials:
        return
    shown = f"{entry.trials:,} simulated trials of each version in each scenario"
    note = (
        f"Each cell is before → after, from {shown}, run from the first patient. The standard "
        f"error of a probability is at most {percent(0.5 / entry.trials**0.5)}. Both versions "
        "meet the same true curve, interpolated at any dose that it lacks, and each is judged by "
        "its own doses and target. Slow designs get few scenarios and trials; for more, use "
        "dosefind compare."
    )
    rows: list[list[Cell]] = [
        [
            each.scenario,
            *(_arrow(each, key) for key in ("correct", "selects_overdose", "no_dose")),
            *(_arrow(each, key) for key in ("patients", "patients_overdosed")),
        ]
        for each in entry.characteristics
    ]
    yield Table(
        ["Scenario", "Correctly", "An overdose", "No dose", "In all", "Overdosed"],
        rows,
        "Operating characteristics, before and after",
        f"characteristics of version {entry.version}",
        groups=["", *["Selects"] * 3, *["Mean patients"] * 2],
        right=range(1, 6),
        notes=[note],
    )
    truths: list[list[Cell]] = [
        [each.scenario, str(dose), rate]
        for each in entry.characteristics
        for dose, rate in zip(each.doses, each.truth, strict=False)
    ]
    name = f"scenarios of version {entry.version}"
    yield Sheets(lambda: [Table(["Scenario", "Dose", "True DLT rate"], truths, name=name)])


def _arrow(compared: Compared, key: str) -> str:
    values = getattr(compared.before, key), getattr(compared.now, key)
    shown = (fixed(v, 1) if key.startswith("patients") else percent(v, 0) for v in values)
    return " → ".join(map(str, shown))


def checksum(history: History) -> tuple[str, str]:
    """For the end of a report. A copy kept elsewhere shows later whether entries were lost."""
    record = history.record
    return "Study record", f"up to {record.entries[-1].folder}, SHA-256 {record.checksum}"
