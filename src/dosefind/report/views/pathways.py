"""Pathways as a document, from blocks that the meeting report and the protocol also use."""

from collections.abc import Iterator, Sequence

from dosefind.core.responses import letters
from dosefind.core.wording import count, percent
from dosefind.planning.pathways import Pathway, Pathways
from dosefind.report import plots
from dosefind.report.document import (
    Block,
    Brief,
    Callout,
    Document,
    Full,
    Paragraph,
    Plot,
    warning_boxes,
)
from dosefind.report.labels import also_moderate, cohort_ahead, dose_heading, dose_names, sentence
from dosefind.report.provenance import data_settings, data_sources, provenance
from dosefind.report.sections.advice import accounting
from dosefind.report.table import Cell, Table

BRIEF_PATHS = 256
MAX_LEAVES = 70


def document(result: Pathways) -> Document:
    today, sources = result.today, data_sources(result.today.trial)
    several = len(result.stages) > 2 or bool(result.paths[0].pending_dlts)
    listing: Block = Paragraph(
        f"There are {len(result.paths):,} paths. For each one, use --json or --report."
    )
    if len(result.paths) <= BRIEF_PATHS:
        listing = paths_table(result)
    blocks: list[Block] = [
        accounting(today),
        Callout(f"Today: {today.advice.in_words(today.ladder)}", [_basis(result)]),
        *warning_boxes(today.warnings),
    ]
    if today.action != "stop":
        summary = [endings_table(result)] if several else []
        blocks.append(Brief([listing, *summary]))
        blocks.append(Full(lambda: [*summary, *tree(result), Full(lambda: [paths_table(result)])]))
    if today.design.expansion:
        note = "The paths end with the escalation. dosefind check gives the expansion's boundary."
        blocks.append(Paragraph(note, quiet=True))
    settings = [("Cohorts", str(result.cohorts)), *data_settings(today.trial, today.ladder)]
    blocks.append(provenance([today.design], sources, settings=settings))
    return Document("Dose transition pathways", blocks, today.design.stated_name, sources)


def _basis(result: Pathways) -> str:
    today = result.today
    if today.action == "stop":
        return f"No cohort follows. {today.decision.reason}"
    if len(result.stages) == 1:
        return "However the pending outcomes resolve, the trial stops and no cohort follows."
    ahead = "cohort" if result.cohorts == 1 else f"{result.cohorts} cohorts"
    text = f"There are {count(len(result.paths), 'path')} through the next {ahead}."
    if today.action == "wait":
        return f"{text} Each begins with a way in which the pending outcomes could resolve."
    if result.paths[0].pending_dlts:
        return f"{text} Later advice takes today's pending outcomes as known by then."
    if today.design.followup:
        return f"{text} Each decision takes every patient as followed for the whole window."
    return text


def _chance_note(result: Pathways) -> str:
    today = result.today
    basis = "today's posterior" if today.trial.records else "the prior"
    if not today.design.fits_curve:
        basis = "a uniform prior at each dose, updated by its own patients"
    note = f"Probabilities are predictions under {basis}, not operating characteristics."
    if today.design.efficacy:
        apart = "" if today.design.contour else "; the two are taken as independent"
        note += (
            f" E is a response alone, T a DLT alone, B both and N neither{apart}. Responses that "
            "are pending today stay unknown."
        )
    elif today.design.endpoint.fitted is not today.design.endpoint:
        note += (
            " Moderate events are shown while they can change a decision. Their share among "
            "patients without a DLT is taken to be the same at every dose, with a uniform prior."
        )
    return note


def pending_columns(result: Pathways) -> tuple[list[int], bool]:
    """The rows with pending patients, and whether the last cohort's need a column of their own."""
    first, state = result.stages[0], result.today.observed.state
    waiting = state.awaited.nonzero()[0].tolist()
    split = len({(path.pending_dlts, path.pending_moderates) for path in first}) < len(first)
    return (waiting if first[0].pending_dlts else []), split


def paths_table(result: Pathways) -> Table:
    """A row for each path. With one cohort, it is the table of what could happen next."""
    ladder, state, steps = result.today.ladder, result.today.observed.state, len(result.stages) - 1
    names, (waiting, split) = dose_names(ladder), pending_columns(result)
    pending = state.awaited[:, 0]
    header = [f"{ladder.labels[row]} (of {pending[row]})" for row in waiting]
    header += ["In the last cohort"] if split else []
    groups = ["Pending: DLTs"] * len(header)
    for step in range(1, steps + 1):
        header += [dose_heading(ladder), "Outcomes" if result.today.design.efficacy else "DLTs"]
        groups += [
            sentence(cohort_ahead(result.today.trial, step)) if steps > 1 else "Next cohort"
        ] * 2
    words = {advice: sentence(advice.in_words(ladder)) for advice in result.endings}

    def cells(path: Pathway) -> Iterator[Cell]:
        for row in waiting:
            moderates = path.pending_moderates[row] if path.pending_moderates else 0
            yield (
                f"{path.pending_dlts[row]}{also_moderate(moderates)}"
                if moderates
                else path.pending_dlts[row]
            )
        yield from [path.in_last_cohort] if split else []
        for step, dose in enumerate(path.doses):
            seen = f"{path.dlts[step]} of {path.patients[step]}"
            seen += also_moderate(path.moderates[step] if path.moderates else 0)
            if path.responses:
                counts = path.patients, path.dlts, path.responses, path.both
                seen = letters(*(each[step] for each in counts))
            yield from (names[ladder.rows[dose]], seen)
        yield from [None] * (2 * (steps - len(path.doses)))
        yield from (words[path.advice], percent(path.probability))

    return Table(
        ["Pathway", *header, "Advice", "Probability"],
        [[number, *cells(path)] for number, path in enumerate(result.paths, 1)],
        "The advice after each outcome",
        name="paths",
        main=True,
        groups=["", *groups, "", ""],
        right=range(1, len(header) + 1),
        notes=[_chance_note(result)],
    )


def endings_table(result: Pathways) -> Table:
    """The paths added up by the dose that they lead to."""
    ladder, totals = result.today.ladder, dict[str, float]()
    for advice, chance in result.endings.items():
        words = sentence(advice.in_words(ladder))
        if advice.action != "stop" and advice.dose is not None:
            words = f"Go on at {ladder.label(advice.dose)}"
        totals[words] = totals.get(words, 0) + chance
    return Table(
        ["Advice", "Probability"],
        [[words, percent(min(chance, 1))] for words, chance in totals.items()],
        "Where the paths lead",
        name="endings",
    )


def tree(result: Pathways) -> Sequence[Plot]:
    """The plot of as many cohorts as fit a page, if any do."""
    fitting = [stage for stage in result.stages[:6] if len(stage) <= MAX_LEAVES]
    if len(fitting) < 2:
        return []
    caption = "Each box gives the outcomes seen and the advice that follows. " + _chance_note(
        result
    )
    if len(fitting) < len(result.stages):
        caption += f" Only {count(len(fitting) - 1, 'cohort')} would fit; the table has all."
    return [Plot("pathways", lambda: plots.pathways.tree_plot(result, fitting), caption)]
