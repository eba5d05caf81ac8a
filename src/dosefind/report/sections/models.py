"""The models: what each assumes, its weight, and its prediction beside the average."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.wording import fixed, percent
from dosefind.design.design import Design
from dosefind.models.model import Model, Statement
from dosefind.report.document import Block, Formula, Heading, Paragraph
from dosefind.report.labels import dose_cells, dose_heading, dose_names
from dosefind.report.sections.doses import advised_rows
from dosefind.report.table import Cell, Table
from dosefind.report.text import shortened
from dosefind.rules.choice import describe_combining

_LONG_NUMBER = re.compile(r"\b\d+\.\d{5,}\b")


def short_table(result: Recommendation) -> Table:
    """A row for each model, which suits long names."""
    rows: list[list[Cell]] = [
        [
            shortened(m.name, 26),
            percent(m.prior_weight, 0),
            percent(m.weight),
            *map(percent, m.mean),
        ]
        for m in result.models
    ]
    rows.append([_combined(result), None, None, *(percent(row.mean) for row in result.doses)])
    return Table(
        ["Model", "Prior", "Now", *dose_names(result.ladder)],
        rows,
        groups=["", "Weight", "Weight"]
        + [f"Mean DLT rate, by {_lower_first(dose_heading(result.ladder))}"] * len(result.ladder),
    )


def readable(prior: str) -> str:
    """With long numbers to three digits, and with minus signs, after which no line breaks.

    The design file has the exact values.
    """
    rounded = _LONG_NUMBER.sub(lambda found: f"{float(found[0]):.3g}", prior)
    return re.sub(r"(?<= )-(?=\d)", "−", rounded)


def statements(
    design: Design, cite: Callable[[str], str] = lambda source: "", models: Sequence[Model] = ()
) -> Iterator[Block]:
    """Each form of model once, followed by the prior of every model that has that form."""
    models = models or design.models
    several = len(models) > 1
    forms: dict[Statement, list[Paragraph]] = {}
    for each in models:
        statement = each.statement(design.ladder)
        lead = f"{each.name} (prior weight {percent(each.weight)})." if several else "Prior."
        forms.setdefault(replace(statement, prior=""), []).extend(
            Paragraph(readable(line), lead=lead if place == 0 else "")
            for place, line in enumerate(statement.prior.splitlines())
        )
    for form, priors in forms.items():
        yield Paragraph(f"{form.title}{cite(form.source)}:")
        for line in form.formula.splitlines():
            yield Formula(re.sub(r"\^(exp\(.\))", r"^{\1}", line))
        yield from priors


def models(result: Recommendation) -> Iterator[Block]:
    several = len(result.models) > 1
    yield Heading("Models" if several else "Model")
    yield from statements(result.design)
    yield from _parameters(result)
    if not several:
        return
    yield Table(
        ["Model", "Prior weight", "Log evidence", "Posterior weight"],
        [
            [m.name, percent(m.prior_weight), fixed(m.log_evidence, 3), percent(m.weight)]
            for m in result.models
        ],
        "Weights",
        name="models",
        notes=[describe_combining(result.design.select.combine)],
    )
    by_dose = zip(dose_cells(result.ladder), result.doses, strict=True)
    yield Table(
        [dose_heading(result.ladder), _combined(result), *(m.name for m in result.models)],
        [
            [name, percent(row.mean), *(percent(m.mean[index]) for m in result.models)]
            for index, (name, row) in enumerate(by_dose)
        ],
        "Mean DLT rate under each model",
        name="means by model",
        highlight=advised_rows(result),
        right=[0],
    )


def _parameters(result: Recommendation) -> Iterator[Block]:
    rows: list[list[Cell]] = [
        [
            model.name,
            table.symbols.get(key, key.replace("_", " ")),
            fixed(summary["mean"], 3),
            fixed(summary["sd"], 3),
        ]
        for model, table in zip(result.models, result.design.models, strict=True)
        for key, summary in model.parameters.items()
        if isinstance(summary, Mapping) and {"mean", "sd"} <= summary.keys()
    ]
    if rows:
        table = Table(["Model", "Parameter", "Posterior mean", "SD"], rows, name="parameters")
        yield table if len(result.models) > 1 else table.select([1, 2, 3])


def _combined(result: Recommendation) -> str:
    return "Most probable" if result.design.select.combine == "select" else "Average"


def _lower_first(heading: str) -> str:
    return heading.replace("Dose", "dose", 1) if heading.startswith("Dose") else heading
