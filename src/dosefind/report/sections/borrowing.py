"""What a sampled model adds to a report: its parameters, its history and what it borrows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from dosefind.analysis.recommendation import ModelRow, Recommendation
from dosefind.core.ladder import Ladder
from dosefind.core.wording import count, fixed, listed, percent, setting
from dosefind.design.design import Design
from dosefind.models.model import Model
from dosefind.report.document import Block, Heading, Paragraph
from dosefind.report.labels import dose_cells, dose_heading, dose_name
from dosefind.report.sections.doses import advised_rows
from dosefind.report.table import Cell, Table

_SYMBOLS = Model.symbols | {"eta": "η"}
_SYMBOLS |= {f"tau_{key}": f"τ of {symbol}" for key, symbol in _SYMBOLS.items()}


def sampled_models(result: Recommendation) -> Iterator[Block]:
    """For the meeting report, after the models' statements."""
    sampled = _sampled(result)
    for row in sampled:
        yield _parameters(row, _of(row, result.design))
    if any("borrowing" in row.parameters for row in sampled):
        yield Heading("Borrowing from earlier trials")
        yield from in_brief(result)
        for row in sampled:
            if "borrowing" in row.parameters:
                yield _borrowed(result, row)
                yield from _earlier_exchangeable(row, _of(row, result.design))
        yield from history(result.design)


def of_arm(result: Recommendation) -> Iterator[Block]:
    """For one arm, whose history takes in the other arms."""
    for row in _sampled(result):
        yield _parameters(row, "")
        if "borrowing" in row.parameters:
            table = _borrowed(result, row)
            header = [table.header[0], "Others", "This arm", *table.header[3:]]
            notes = [*table.notes, "Here the history is the other arms, and any earlier trials."]
            yield replace(table, header=header, caption="What it borrows", notes=notes)


def in_brief(result: Recommendation) -> Iterator[Block]:
    """For each model with a history: its effect at the dose that matters, and exchangeability."""
    dose = result.dose or result.trial.current or result.design.start
    place = result.ladder.rows[dose]
    for row in _sampled(result):
        if not (found := row.parameters.get("borrowing")):
            continue
        gain = found["borrowed"][place]
        effect = "adds" if gain >= 0 else "takes away"
        text = (
            f"At {result.ladder.label(dose)} the history ({count(found['patients'], 'patient')} in "
            f"{count(found['trials'], 'trial')}) {effect} the precision of about {abs(gain):,.0f} "
            f"patients. The mean DLT rate there is {percent(row.mean[place])} with it and "
            f"{percent(found['mean_without_history'][place])} without."
        )
        chances = [
            f"{percent(part['exchangeable'], 0)}{' for ' if part['name'] else ''}{part['name']} "
            f"(prior {setting(part['prior_exchangeable'])})"
            for part in _parts(row)
            if part.get("prior_exchangeable", 1) < 1
        ]
        if chances:
            text += f" The probability that this trial is exchangeable is {listed(chances)}."
        yield Paragraph(text, lead=f"Borrowing{_of(row, result.design)}.")


def history(design: Design) -> Iterator[Block]:
    """The data of the earlier trials, once for each distinct history."""
    histories = {rows: m for m in design.models[::-1] if (rows := getattr(m, "history", None))}
    for rows, model in reversed(histories.items()):
        whose = f" under {model.name}" if len(histories) > 1 else ""
        ladder = Ladder(design.ladder.drugs, listed=frozenset(row.dose for row in rows))
        yield Table(
            ["Trial", dose_heading(ladder), "Patients", "DLTs"],
            [[r.trial, dose_name(ladder, r.dose), r.patients, r.dlts] for r in rows],
            f"The earlier trials{whose}",
            name=f"history{whose}",
            right=[1],
        )


def _sampled(result: Recommendation) -> list[ModelRow]:
    return [row for row in result.models if "sampling" in row.parameters]


def _of(row: ModelRow, design: Design) -> str:
    return f" under {row.name}" if len(design.models) > 1 else ""


def _parts(row: ModelRow) -> list[Mapping[str, Any]]:
    return [*row.parameters["drugs"], *row.parameters["interactions"]]


def _parameters(row: ModelRow, whose: str) -> Table:
    sampling = row.parameters["sampling"]
    return Table(
        ["Parameter", "Posterior mean", "SD"],
        [
            [
                f"{symbol} ({part['name']})" if part["name"] else symbol,
                *(fixed(part[key][each]) for each in ("mean", "sd")),
            ]
            for part in _parts(row)
            for key, symbol in _SYMBOLS.items()
            if key in part
        ],
        f"Parameters{whose}",
        name=f"parameters{whose}",
        notes=[
            f"From {sampling['points']:,} weighted points, worth {sampling['effective_size']:,} "
            f"independent draws, under seed {sampling['seed']}."
            + " τ is the standard deviation between trials."
            * ("borrowing" in row.parameters)
        ],
    )


def _borrowed(result: Recommendation, row: ModelRow) -> Table:
    found, whose = row.parameters["borrowing"], _of(row, result.design)
    means = zip(found["prior_mean"], found["mean_without_history"], row.mean, strict=True)
    worths = zip(found["prior_worth"], found["borrowed"], strict=True)
    return Table(
        [dose_heading(result.ladder), "History", "This trial", "Both", "Prior", "Borrowed"],
        [
            [name, *map(percent, mean), *(fixed(patients, 0) for patients in worth)]
            for name, mean, worth in zip(dose_cells(result.ladder), means, worths, strict=True)
        ],
        f"What the history contributes{whose}",
        name=f"borrowing{whose}",
        groups=["", *["Mean DLT rate, given"] * 3, *["Worth in patients"] * 2],
        highlight=advised_rows(result),
        right=[0],
        notes=[
            "A distribution is worth a + b patients if Beta(a, b) has its mean and variance. Prior "
            "is the worth given the history alone. Borrowed is the posterior's worth with the "
            "history less that without it; a conflict can make it negative."
        ],
    )


def _earlier_exchangeable(row: ModelRow, whose: str) -> Iterator[Block]:
    rows: list[list[Cell]] = [
        [f"{trial} ({part['name']})" if part["name"] else trial, percent(chance, 0)]
        for part in _parts(row)
        for trial, chance in part.get("history_exchangeable", {}).items()
    ]
    if rows:
        header = ["Earlier trial", "Posterior probability of being exchangeable"]
        yield Table(header, rows, name=f"exchangeability{whose}")
