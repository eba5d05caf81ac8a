"""The record of a verification: of the installation, or of one analysis."""

from collections.abc import Iterator, Sequence

from dosefind.core.wording import fixed, significant
from dosefind.report import plots
from dosefind.report.document import (
    Block,
    Brief,
    Bullets,
    Callout,
    Document,
    Facts,
    Full,
    Heading,
    Paragraph,
    Plot,
    Sheets,
    Signatures,
)
from dosefind.report.labels import sentence
from dosefind.report.provenance import data_settings, data_sources, provenance
from dosefind.report.sections import crosscheck
from dosefind.report.sections.advice import accounting
from dosefind.report.table import Cell, Table
from dosefind.verification.check import STEPS, Step, VerificationCheck
from dosefind.verification.result import Verification

MAX_FAILURES = 12
"""Listed at the top. The tables of a written report have them all."""

_STEPS: dict[Step, str] = {
    "data": "Patients are counted rightly, and bad input is refused",
    "likelihood": "Curves, and the probability of the outcomes under them",
    "sampling": "The Markov chains that serve as a second route",
    "evidence": "Marginal likelihoods and model weights",
    "summaries": "Means, quantiles and tail probabilities",
    "predictive": "DLTs in a future cohort",
    "decision": "The dose rules",
    "planning": "Operating characteristics, pathways and skeletons",
}


def document(result: Verification) -> Document:
    analysis = result.analysis
    blocks: list[Block] = [_verdict(result), *_failures(result), *crosscheck.decisions(result)]
    if analysis:
        blocks.insert(0, accounting(analysis))
    blocks += [
        Heading("Step by step"),
        _by_step(result),
        *crosscheck.sampling(result),
        *_ranks(result),
    ]
    blocks += [Brief([Paragraph(_footer(result), quiet=True)]), Full(lambda: _record(result))]
    if result.design is None:
        return Document("Qualification record", blocks, "a check of this installation of dosefind")
    sources = data_sources(analysis.trial) if analysis else []
    settings = data_settings(analysis.trial, analysis.ladder) if analysis else []
    blocks.append(provenance([result.design], sources, seed=result.seed, settings=settings))
    title = "Verification of an analysis" if analysis else "Simulation-based calibration"
    return Document(title, blocks, result.design.name, sources)


def _ranks(result: Verification) -> Iterator[Block]:
    if result.ranks:
        rows: list[list[Cell]] = [
            [c.name, fixed(c.observed, 3), fixed(c.tolerance, 3), _outcome(c)]
            for c in result.checks
        ]
        yield Heading("Ranks of the truth in the posterior")
        yield Table(["Check", "Distance from uniform", "Limit", "Result"], rows)
        yield Plot(
            "ranks",
            lambda: plots.verification.ranks_plot(result.ranks, result.checks[0].tolerance),
            "The share of ranks below each value, minus that value. A right posterior stays "
            "between the limits.",
        )


def _outcome(check: VerificationCheck) -> str:
    return "passed" if check.passed else "FAILED"


def _verdict(result: Verification) -> Callout:
    total, step = len(result.checks), result.failed_step
    if step is None and result.not_checked:
        made = f"The {total} checks that could be made passed. They do not confirm the advice."
        return Callout(
            "INCOMPLETE: the posterior was not checked", [*result.not_checked, made], "stop"
        )
    if step is None:
        meaning = "This installation reproduces every known answer within its tolerance."
        if result.ranks:
            meaning = (
                f"The posterior is calibrated over {result.checks[0].compared:,} simulated trials."
            )
        elif result.analysis:
            advice = result.analysis.advice.in_words(result.analysis.ladder)
            meaning = (
                f"Independent routes agree within their errors. The analysis advises: {advice}."
            )
        limit = (
            "This checks the arithmetic. It does not show that a model or a prior suits a trial, "
            "or that a listing is true."
        )
        return Callout(f"Passed: all {total} checks", [meaning, limit])
    remedy = "Do not dose on this installation's advice until that is explained."
    if result.analysis and step == "sampling":
        remedy = (
            "The chains cannot be trusted here, so they neither confirm nor refute the analysis. "
            "Try another seed, and see whether the routes without sampling passed."
        )
    elif result.analysis:
        remedy = "Do not act on this analysis until that is explained."
    first = f"The first step to fail is {step}; later ones may fail only because of it."
    lines = [first, remedy, *result.not_checked]
    return Callout(f"FAILED: {len(result.failures)} of {total} checks", lines, "stop")


def _values(check: VerificationCheck) -> tuple[Cell, Cell, Cell]:
    if check.words:
        return *check.words, "exact"
    tolerance: Cell = significant(check.tolerance) if check.tolerance else "exact"
    return significant(check.expected, 9), significant(check.observed, 9), tolerance


def _named(check: VerificationCheck) -> str:
    return f"{check.name} ({check.where})" if check.where else check.name


def _failures(result: Verification) -> Iterator[Block]:
    def line(check: VerificationCheck) -> str:
        expected, observed, tolerance = _values(check)
        within = f" within {tolerance}" if check.tolerance else ""
        finding = f"expected {expected}{within}, found {observed}"
        return f"{sentence(check.step)}. {_named(check)}: {finding}."

    if failures := result.failures:
        more = len(failures) - MAX_FAILURES
        yield Heading("What failed")
        yield Bullets(
            [*map(line, failures[:MAX_FAILURES]), *([f"And {more} more."] if more > 0 else [])]
        )


def _of_step(result: Verification) -> dict[Step, list[VerificationCheck]]:
    found = {step: [check for check in result.checks if check.step == step] for step in STEPS}
    return {step: checks for step, checks in found.items() if checks}


def _by_step(result: Verification) -> Table:
    rows: list[Sequence[Cell]] = []
    for step, checks in _of_step(result).items():
        failed = sum(not check.passed for check in checks)
        values = sum(check.compared for check in checks)
        covers = (
            "Patients are counted rightly" if result.analysis and step == "data" else _STEPS[step]
        )
        rows.append([step, covers, len(checks), values, f"{failed} FAILED" if failed else "passed"])
    failing = [place for place, row in enumerate(rows) if row[-1] != "passed"]
    return Table(
        ["Step", "Covers", "Checks", "Values", "Result"], rows, name="steps", highlight=failing
    )


def _footer(result: Verification) -> str:
    software = ", ".join(f"{name} {value}" for name, value in result.environment.items())
    return f"{software}; seed {result.seed}. A written report, or the JSON, lists every check."


def _record(result: Verification) -> Iterator[Block]:
    yield Heading("Software and platform")
    yield Facts(
        [
            ("Checked", f"{result.when:%Y-%m-%d %H:%M} UTC"),
            *result.environment.items(),
            ("Seed", str(result.seed)),
        ]
    )
    yield Signatures(["Run by", "Reviewed by"], ["Deviations and comments"])

    bases = list(dict.fromkeys((check.source, check.reason) for check in result.checks))
    yield Heading("Every check")
    yield Paragraph(
        "Where a check has several values, its row shows the one that came nearest to failing. "
        "Its basis is listed below: where the expected value comes from, and why that tolerance."
    )
    for step, checks in _of_step(result).items():
        # As text, long words can wrap, which a column of numbers may not.
        cells = [
            [
                _named(c),
                *map(str, _values(c)),
                str(bases.index((c.source, c.reason)) + 1),
                _outcome(c),
            ]
            for c in checks
        ]
        header = ["Check", "Expected", "Observed", "Tolerance", "Basis", "Result"]
        failing = [place for place, check in enumerate(checks) if not check.passed]
        yield Heading(sentence(step), 2)
        yield Table(header, cells, highlight=failing)
    yield Sheets(lambda: [_exported(result)])
    yield Heading("The basis of each check")
    rows: list[list[Cell]] = [[place, *basis] for place, basis in enumerate(bases, 1)]
    yield Table(
        ["Basis", "Source of the expected value", "Reason for the tolerance"], rows, name="bases"
    )


def _exported(result: Verification) -> Table:
    header = ["Step", "Check", "Expected", "Observed", "Tolerance", "Result", "Reason", "Source"]
    rows = [
        [c.step, _named(c), *_values(c), _outcome(c), c.reason, c.source] for c in result.checks
    ]
    return Table(header, rows, name="checks", main=True)
