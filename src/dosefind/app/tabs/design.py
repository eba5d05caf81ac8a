"""The Design tab."""

from itertools import takewhile

import dosefind
from dosefind.app import form
from dosefind.app.opening import draft_of
from dosefind.app.reply import Reply, body
from dosefind.app.request import Draft, Request
from dosefind.app.wording import design_fault
from dosefind.core.errors import InputError
from dosefind.planning.check import PriorSummary
from dosefind.report.document import Callout, Document, Plot
from dosefind.report.views.check import prior_blocks
from dosefind.templates.starters import template_files


def open_file(request: Request, reply: Reply) -> None:
    """Offer the file's text. The page takes it unasked only if no problem follows."""
    draft = draft_of(request.opened())
    reply.data(opened=draft.model_dump(mode="json"))
    if not draft.histories:  # Otherwise the page asks for that file next.
        draft.load()


def open_template(request: Request, reply: Reply) -> None:
    text = template_files(request.template)["design.toml"]
    reply.data(opened=Draft(name="design.toml", text=text).model_dump(mode="json"))


def save(request: Request, reply: Reply) -> None:
    """A design with faults can be saved too, to finish later."""
    reply.download(request.draft.upload())


def show(request: Request, reply: Reply) -> None:
    """The design's text, its form and its faults."""
    draft = request.draft
    sections = [] if draft.written is None else form.sections(draft.written)
    shown = {**draft.edited._asdict(), "sections": sections, "history": bool(draft.histories)}
    shown["doses"] = form.listed_doses(draft.written or {})
    try:
        design = request.design
    except InputError as error:
        reply.data(**shown, faults=_placed(error, draft), loads=False, in_force={})
        return
    shown |= {"name": design.name, "loads": True, "in_force": form.in_force(design)}
    reply.data(**shown, faults=[])
    try:
        dosefind.recommend(design)
    except InputError as error:  # Such as a first dose that the prior bars.
        reply.data(**shown, faults=_placed(error, draft))


def show_checks(request: Request, reply: Reply) -> None:
    """The flags, then the prior's curve, then the rest of the checks."""
    design = request.design
    if design.cost.monte_carlo and not design.has_arms:  # The checks take long: show something.
        prior = Document("", list(prior_blocks(design, PriorSummary.of(design))))
        reply.show("prior", [prior.plot()])
    blocks = body(dosefind.check(design).document())
    flags = list(takewhile(lambda block: isinstance(block, Callout), blocks))
    curve = [block for block in blocks if isinstance(block, Plot)][:1]
    reply.show("flags", flags)
    reply.show("prior", curve)
    reply.show("checks", [block for block in blocks[len(flags) :] if block not in curve])


def _placed(error: InputError, draft: Draft) -> list[dict[str, str]]:
    """Each fault in the form's words, and as the text view needs it."""
    faults = []
    for problem in str(error).split("\n"):
        key, message = design_fault(problem, draft)
        faults.append({"key": key, "message": message, "in_text": problem})
    return faults
