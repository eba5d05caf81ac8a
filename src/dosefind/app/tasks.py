"""What the page may ask for, and the life of a process that answers it.

A task is a function of a request and a `Reply`. The server imports this module too, so the
libraries are imported only where they are used.
"""

import gc
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name

from dosefind.app.messages import Message
from dosefind.core.errors import InputError

TASKS = {
    "open_design": "design:open_file",
    "open_template": "design:open_template",
    "design": "design:show",
    "checks": "design:show_checks",
    "suggest_prior": "prior:suggest",
    "save_design": "design:save",
    "open_patients": "trial:open_file",
    "advice": "trial:show",
    "plots": "trial:show_plots",
    "whatif": "trial:show_hypothetical",
    "meeting": "trial:show_in_full",
    "save_patients": "trial:save",
    "save_meeting": "trial:save_report",
    "save_evidence": "trial:save_evidence",
    "save_allocations": "trial:save_allocations",
    "open_scenarios": "plan:open_file",
    "scenarios": "plan:show_scenarios",
    "characteristics": "plan:show_characteristics",
    "pathways": "plan:show_pathways",
    "save_scenarios": "plan:save",
    "save_protocol": "plan:save_protocol",
    "verify_analysis": "verify:check_analysis",
    "verify_installation": "verify:check_installation",
    "study": "study:show",
    "agenda": "study:show_agenda",
    "study_design": "study:open_design",
    "study_start": "study:start",
    "study_meet": "study:meet",
    "study_decide": "study:decide",
    "study_preview": "study:preview",
    "study_amend": "study:amend",
    "study_check": "study:check",
    "save_study": "study:save_report",
}
WRITING = ("study_start", "study_meet", "study_decide", "study_amend")
"""These add to the study's record. Once asked for, they are never cancelled."""
STOP = "stop"


class _Stopped(BaseException):
    """Unwinds a task whose answer is no longer wanted."""


def work(pipe: Connection, folder: Path | None) -> None:
    """Answer the server's jobs until it ends. A task stops at its next message once told to."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000)
    from dosefind.app.opening import example

    def give_way(message: Message) -> None:
        if pipe.poll():
            raise _Stopped

    def send(message: Message) -> None:
        give_way(message)
        pipe.send(message)

    with suppress(EOFError, OSError):
        pipe.send({})
        # Until the first job comes, load and run what it is likely to need.
        perform("advice", example().model_dump(mode="json"), give_way)
        gc.freeze()  # Plots set off full collections, which need not walk the libraries.
        while True:
            if (job := pipe.recv()) != STOP:
                task, request = job
                pipe.send({"done": True, "problems": perform(task, request, send, folder)})


def perform(
    task: str, request: object, send: Callable[[Message], None], folder: Path | None = None
) -> list[str]:
    """Run a task, and return the problems that ended it, if any."""
    from dosefind.app.reply import Reply
    from dosefind.app.request import Request
    from dosefind.app.wording import problems_of

    asked = Request()
    try:
        asked = Request.of(request, folder)
        resolve_name(f"dosefind.app.tabs.{TASKS[task]}")(asked, Reply(send))
    except _Stopped:
        pass
    except InputError as error:
        return problems_of(error, asked.draft)
    except Exception as error:
        # The error's own text may quote patient data, so it goes to the page and not to the log.
        traceback.print_tb(error.__traceback__)
        return [f"dosefind failed, through no fault in your inputs: {error!r}. Please report it."]
    return []
