"""A document as one HTML file that needs nothing else, or as a fragment of another page."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dosefind.report import colours
from dosefind.report.document import Document, Plot
from dosefind.report.table import KEPT_WHOLE, Bar, text_of
from dosefind.report.text import scripts, visible


def to_html(document: Document) -> str:
    """The full document as a page, for the screen and for A4 paper."""
    template = _environment().get_template("page.html")
    return template.render(document=document, blocks=list(document.walk(full=True)), titled=True)


def to_fragment(document: Document, *, full: bool = False, titled: bool = True) -> str:
    """The document as one `<div>` with its own styles, which touch nothing outside it."""
    template = _environment().get_template("fragment.html")
    return template.render(document=document, blocks=list(document.walk(full=full)), titled=titled)


def _svg(plot: Plot) -> Markup:
    drawing = plot.image("svg").decode()
    # The drawing's one style rule would reach the whole page; the style sheet has it instead.
    head, _, rest = drawing[drawing.index("<svg") :].partition("<style")
    return Markup(head + rest.partition("</style>")[2])


def _css(text: str) -> str:
    """The inside of a CSS string: only letters, digits and spaces stand for themselves."""
    return "".join(c if c.isalnum() or c == " " else f"\\{ord(c):x} " for c in text)


def _harmless(value: object) -> object:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dosefind.report", "assets"),
        autoescape=True,
        finalize=_harmless,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"colours": colours, "kept_whole": KEPT_WHOLE}
    environment.tests["bar"] = lambda cell: isinstance(cell, Bar)
    environment.filters |= {
        "css": _css,
        "kind": lambda block: type(block).__name__,
        "scripts": scripts,
        "svg": _svg,
        "text": text_of,
    }
    return environment
