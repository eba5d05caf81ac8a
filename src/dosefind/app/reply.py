"""What a task sends back to the page, a piece at a time so that the advice need not wait."""

from collections.abc import Callable, Iterable
from time import monotonic

from dosefind.app.messages import Message
from dosefind.app.request import File
from dosefind.files.tables.source import Upload
from dosefind.report.document import Block, Callout, Document, Plot, without_code
from dosefind.report.render.formats import REPORTS, to_bytes
from dosefind.report.render.html import to_fragment


class Reply:
    def __init__(self, send: Callable[[Message], None]) -> None:
        self._send = send
        self._last_progress = 0.0

    def data(self, **values: object) -> None:
        self._send({"data": values})

    def show(self, slot: str, blocks: Iterable[Block]) -> None:
        """Fill the page's element of that name, as a report would show these blocks.

        Plots are slow, so whatever comes before one is sent first.
        """
        pieces: list[list[Block]] = [[]]
        for block in blocks:
            if isinstance(block, Plot) and pieces[-1]:
                pieces.append([])
            pieces[-1].append(without_code(block) if isinstance(block, Callout) else block)
        for piece in pieces:
            html = to_fragment(Document("", piece), full=True, titled=False)
            self._send({"slot": slot, "html": html, "more": piece is not pieces[0]})

    def progress(self, doing: str, share: float | None = None) -> None:
        if share is None or monotonic() - self._last_progress > 0.1:
            self._last_progress = monotonic()
            self._send({"doing": doing, "share": share})

    def download(self, file: Upload) -> None:
        self._send({"download": File.of(file).model_dump(mode="json")})

    def records(self, document: Document, stem: str) -> None:
        """Each report format of what is on screen, for the page to offer without asking again."""
        self.progress("Writing the record")
        files = {suffix: File.of(as_file(document, stem, suffix)) for suffix in REPORTS}
        self.data(records={suffix: file.model_dump(mode="json") for suffix, file in files.items()})


def body(document: Document) -> list[Block]:
    """The full document without its last block, which tells how to repeat a written report."""
    return list(Document("", document.blocks[:-1]).walk(full=True))


def as_file(document: Document, stem: str, suffix: str) -> Upload:
    return Upload(stem + suffix, to_bytes(document, suffix))
