"""What the result of every verb can do: be data, show itself, and write its own report."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from importlib import import_module
from os import PathLike
from typing import Any, ClassVar

import dosefind
from dosefind.core import lazy
from dosefind.core.errors import ResultWarning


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

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        """What the reader should know before relying on the result."""
        return ()

    def _plain_warnings(self) -> list[dict[str, Any]]:
        return [asdict(warning) for warning in self.warnings]

    def to_frame(self) -> "lazy.DataFrame":
        """The report's main table, unrounded, as a pandas data frame."""
        from dosefind.report.render.sheets import to_frame

        return to_frame(self.document().table())

    def document(self) -> "dosefind.Document":
        """The result laid out for reading, ready for any renderer."""
        view = import_module(f"dosefind.report.views.{self.view}")
        document: dosefind.Document = view.document(self)
        return document

    def report(self, path: str | PathLike[str], *, table: str | None = None) -> None:
        """Write to `path` the full report (`.html`, `.docx`) or its tables (`.xlsx`, `.csv`).

        A CSV file holds the main table, or the one that `table` names.
        """
        from dosefind.report.render.formats import save

        save(self.document(), path, table=table)

    @property
    def plots(self) -> tuple[str, ...]:
        """The names that `plot` takes."""
        return tuple(self.document().plots())

    def plot(self, name: str | None = None) -> "lazy.Figure":
        """The report's plot of this `name`, by default the first, as a new matplotlib figure."""
        return self.document().plot(name).figure()

    def __repr__(self) -> str:
        from dosefind.report.render.terminal import to_text

        return to_text(self.document()).rstrip()

    def _repr_html_(self) -> str:
        from dosefind.report.render.html import to_fragment

        return to_fragment(self.document())


def rows_of(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Named arrays of one length, as a dictionary of plain values for each row."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
