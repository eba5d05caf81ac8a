"""The `dosefind` command: its verbs, and how it ends."""

import gc
import sys
from collections.abc import Sequence
from contextlib import suppress
from io import TextIOWrapper
from typing import TYPE_CHECKING

from dosefind.core.errors import InputError

if TYPE_CHECKING:
    from cyclopts import App

# Each verb is the function or App of that name in the module of that name, imported when it is run.
VERBS = {
    "init": "Start a trial folder with a commented design, a patient sheet and scenarios.",
    "read": "Show how a listing is understood, and any questions that it raises.",
    "recommend": "Give the next dose, the reason for it, and the posterior behind it.",
    "study": "Keep a trial's record: meetings, decisions, amendments and the final report.",
    "sensitivity": "Show whether another prior, model or outcome would change the dose.",
    "evidence": "Lay out the evidence by dose, for a team to choose the doses to carry forward.",
    "verify": "Check the installation, or repeat one analysis by independent routes.",
    "pathways": "List every outcome of the next cohorts, with its advice and its probability.",
    "randomise": "Make the list that allocates expansion patients to doses.",
    "simulate": "Give a design's operating characteristics, exactly or by Monte Carlo.",
    "scenarios": "Make scenarios of true DLT rates to try a design on.",
    "table": "Print the decision table of a BOIN, Keyboard or 3+3 design.",
    "check": "Check a design before any patient: its prior and its first decisions.",
    "compare": "Put designs side by side on the same scenarios.",
    "calibrate": "Make a skeleton, a prior or a tuned design; plan an expansion.",
    "protocol": "Write the statistical appendix of a protocol.",
    "serve": "Open the web app, on this computer only.",
}

BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141


def program() -> int:
    """The whole life of the process.

    Python would spend a quarter of a short command searching the imported libraries for garbage.
    """
    gc.set_threshold(50_000)
    status = main(sys.argv[1:])
    gc.freeze()
    return status


def main(arguments: Sequence[str]) -> int:
    """Run the command and return its exit status. A verb returns its own, or None for 0."""
    if isinstance(sys.stdout, TextIOWrapper):  # A pipe on Windows has no code for θ or ≤.
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _run(list(arguments))
        sys.stdout.flush()
    except InputError as error:
        return _complain(str(error), BAD_INPUT)
    except KeyboardInterrupt:
        return _complain("Interrupted.", INTERRUPTED)
    except OSError as error:
        # Python flushes standard output once more as it exits, which would fail again.
        with suppress(OSError):
            sys.stdout.close()
        if isinstance(error, BrokenPipeError):
            return BROKEN_PIPE
        return _complain(f"dosefind could not finish: {error}", BAD_INPUT)
    return status


def _run(arguments: list[str]) -> int:
    from cyclopts import CycloptsError

    try:
        status = _app()(arguments)
    except CycloptsError as error:
        verb = f" {arguments[0]}" if arguments and arguments[0] in VERBS else ""
        raise InputError(str(error), f"See: dosefind{verb} --help") from None
    return status or 0


def _app() -> "App":
    from cyclopts import App, Parameter

    app = App(
        name="dosefind",
        help="Bayesian phase I dose escalation, computed exactly.",
        version=_version,
        default_parameter=Parameter(negative=()),
        help_format="plaintext",
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for place, (verb, summary) in enumerate(VERBS.items()):
        app.command(f"dosefind.cli.{verb}:{verb}", name=verb, help=summary, sort_key=place)
    return app


def _version() -> str:
    from importlib.metadata import version

    return f"dosefind {version('dosefind')}"


def _complain(message: str, status: int) -> int:
    from dosefind.report.text import visible

    print(visible(message), file=sys.stderr)
    return status
