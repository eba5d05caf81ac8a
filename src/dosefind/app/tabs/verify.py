"""The Verify tab."""

from functools import partial

import dosefind
from dosefind.app.reply import Reply
from dosefind.app.request import Request
from dosefind.app.today import today
from dosefind.result import Result


def check_analysis(request: Request, reply: Reply) -> None:
    progress = partial(reply.progress, "Repeating the analysis")
    now = today(request).result
    result = dosefind.verify(now.design, now.trial, progress=progress)
    _show(result, "analysis check", reply)


def check_installation(request: Request, reply: Reply) -> None:
    result = dosefind.verify(progress=partial(reply.progress, "Running the reference cases"))
    _show(result, "installation check", reply)


def _show(result: Result, stem: str, reply: Reply) -> None:
    document = result.document()
    reply.show("record", document.walk(full=False))
    reply.records(document, stem)
