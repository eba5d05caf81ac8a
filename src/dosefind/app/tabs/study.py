"""The Study tab. Its one folder is named by `dosefind serve`, never by a page."""

from functools import partial
from pathlib import Path

import dosefind
from dosefind.app import decisions
from dosefind.app.listing import arguments_of
from dosefind.app.opening import draft_in_force
from dosefind.app.reply import Reply, as_file, body
from dosefind.app.request import Request
from dosefind.app.today import today
from dosefind.core.errors import InputError
from dosefind.design.design import Design
from dosefind.design.differences import differences
from dosefind.files.tables.source import Upload
from dosefind.report.document import Heading, Paragraph, warning_boxes
from dosefind.study.entries import in_words
from dosefind.study.history import REPORT, History
from dosefind.study.meeting import held_again
from dosefind.study.record import has_record


def _folder(request: Request) -> Path:
    if request.folder is None:
        raise InputError("No study is open. Start the app with: dosefind serve DIR")
    return request.folder


def _unchanged(request: Request) -> dosefind.Study:
    """The study, if it is as the page last showed it."""
    if History.of(_folder(request)).record.checksum != request.action.checksum:
        raise InputError("The record has changed since it was shown here. Check it, and retry.")
    return dosefind.Study(_folder(request))


def _design_to_store(request: Request) -> Design | Upload:
    """The file itself, so that it is kept as it was written, unless it names another."""
    return request.design if request.draft.histories else request.draft.upload()


def _reading(design: Design) -> tuple[object, ...]:
    """What a study stores of a design besides its rules."""
    return design.columns, getattr(design, "arm_column", None), design.stated_name


def show(request: Request, reply: Reply) -> None:
    """Where the study stands, how the page's design differs from its own, and its log."""
    if not has_record(folder := _folder(request)):
        reply.data(started=False)
        return
    history = History.of(folder)
    design, last = history.design(), history.meetings[-1] if history.meetings else None
    try:
        changes = [*map(str, differences(design, request.design))]
    except InputError:
        changes = ["It has a fault."]
    reply.data(
        started=True,
        checksum=history.record.checksum,
        version=history.version,
        changes=changes,
        closed=history.closure is not None,
        undecided=history.undecided is not None,
        meetings=[
            {"number": each.number, "revision": each.revision, "place": each.place}
            for held in history.meetings
            for each in held.revisions
        ],
        decided=last and last.decision and in_words(last.decision.decided),
        arms=decisions.options(history),
    )
    reply.show("log", body(dosefind.Study(folder).log().document()))


def show_agenda(request: Request, reply: Reply) -> None:
    """The patients that a meeting would now be held on."""
    document = today(request).result.document()
    reply.show("agenda", [next(b for b in document.walk(full=False) if isinstance(b, Paragraph))])


def open_design(request: Request, reply: Reply) -> None:
    reply.data(opened=draft_in_force(History.of(_folder(request))).model_dump(mode="json"))


def start(request: Request, reply: Reply) -> None:
    dosefind.Study.start(_folder(request), _design_to_store(request))


def meet(request: Request, reply: Reply) -> None:
    study, design = _unchanged(request), request.design
    if differences(in_force := study.design, design):
        raise InputError("The design on this page is not the one in force. Amend it, or go back.")
    today(request)  # Nothing is stored while the listing has a question.
    if _reading(design) != _reading(in_force):
        study.amend(_design_to_store(request))  # The answers to its questions: no amendment.
    meeting = study.meet(**arguments_of(request), cut_off=request.action.cut_off.strip() or None)
    document = meeting.document()
    reply.show("result", [Heading(f"{document.title}, as recorded"), *document.walk(full=False)])


def decide(request: Request, reply: Reply) -> None:
    study, action = _unchanged(request), request.action
    decided = decisions.as_arguments(action.decisions, History.of(study.folder))
    log = study.decide(**decided, reason=action.reason, replace=action.replace)
    reply.show("result", warning_boxes(log.warnings))


def preview(request: Request, reply: Reply) -> None:
    _amend(request, reply, preview=True)


def amend(request: Request, reply: Reply) -> None:
    _amend(request, reply, preview=False)


def _amend(request: Request, reply: Reply, *, preview: bool) -> None:
    study, design = _unchanged(request), _design_to_store(request)
    reason, progress = request.action.reason, partial(reply.progress, "Simulating both versions")
    document = study.amend(design, reason, preview=preview, workers=1, progress=progress).document()
    reply.show("result", body(document))
    reply.records(document, "amendment preview" if preview else "amendment")


def check(request: Request, reply: Reply) -> None:
    document = dosefind.Study(_folder(request)).verify().document()
    reply.show("result", document.walk(full=False))
    reply.records(document, "check of the record")


def save_report(request: Request, reply: Reply) -> None:
    """The study report, the log, or a meeting's report: in HTML, the very file that was stored."""
    study, wanted = dosefind.Study(_folder(request)), request.action.report
    if isinstance(wanted, str):
        result = study.report() if wanted == "report" else study.log()
        reply.download(as_file(result.document(), f"study {wanted}", request.suffix))
        return
    history = History.of(study.folder)
    entries = (entry for held in history.meetings for entry in held.revisions)
    if (entry := next((each for each in entries if each.place == wanted), None)) is None:
        raise InputError("The record has no such meeting.")
    name = f"meeting {entry.number}" + (f", revision {entry.revision}" * (entry.revision > 1))
    if request.suffix == ".html":
        reply.download(Upload(f"{name}.html", history.record.read(entry, REPORT)))
    else:
        reply.download(as_file(held_again(history, entry).document(), name, request.suffix))
