"""What the result of every verb can do: be data, show itself, and write its own report."""

from abc import ABC, abstractmethod
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from dosefind.report.document import Document


class Result(ABC):
    """The base of every result.

    A subclass gives `to_dict` and sets `view` to the name of a module in `report.views` whose
    `document(result)` lays it out. That module is imported only when the result is shown.
    """

    view: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # @dataclass keeps a __repr__ that the class itself defines, but not an inherited one.
        if "__repr__" not in vars(cls):
            cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, as `--json` prints it."""

    def document(self) -> "Document":
        """The result laid out for reading, ready for any renderer."""
        document: Document = import_module(f"dosefind.report.views.{self.view}").document(self)
        return document

    def report(self, path: str | PathLike[str], *, table: str | None = None) -> None:
        """Write the full report as `.html` or `.docx`, or its tables as `.xlsx` or `.csv`.

        A CSV file holds the main table, or the one that `table` names.
        """
        from dosefind.report.render.formats import save

        save(self.document(), path, table=table)

    @property
    def plots(self) -> tuple[str, ...]:
        """The names that `plot` takes."""
        return tuple(self.document().plots())

    def plot(self, name: str | None = None) -> "Figure":
        """One of the report's plots, by default the first, as a new matplotlib figure."""
        return self.document().plot(name).figure()

    def __repr__(self) -> str:
        from dosefind.report.render.terminal import to_text

        return to_text(self.document()).rstrip()

    def _repr_html_(self) -> str:
        from dosefind.report.render.html import to_fragment

        return to_fragment(self.document())
