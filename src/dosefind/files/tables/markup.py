"""What an .xlsx package says about its cells that their values do not show."""

import re
from collections.abc import Iterator, Mapping
from io import BytesIO
from xml.etree.ElementTree import Element, fromstring, iterparse

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_ON = ("1", "true")


def column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].lower()


class Markup:
    """Struck-through cells, formulas without a value, and the day from which dates count.

    Cells are (row, column), with A1 as (0, 0). A sheet is parsed only if it could have any.
    """

    def __init__(self, parts: Mapping[str, bytes]) -> None:
        self._parts = {_file_name(path): xml for path, xml in parts.items()}
        book, links = self._tree("workbook.xml"), self._tree("workbook.xml.rels")
        targets = {link.get("Id"): _file_name(link.get("Target", "")) for link in links}
        self._sheets = {
            sheet.get("name"): self._parts.get(targets.get(link, ""), b"")
            for sheet in book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        settings = dict(item for child in book for item in child.items())
        self.from_1904 = settings.get("date1904") in _ON
        # A program that writes formulas cannot work them out, and asks Excel to do so on opening.
        self._stale = settings.get("fullCalcOnLoad") in _ON or (
            settings.get("calcMode") == "manual" and settings.get("calcOnSave", "1") not in _ON
        )
        styles = self._tree("styles.xml")
        fonts = {
            str(number)
            for number, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
            if any(strike.get("val", "1") in _ON for strike in font.iterfind("{*}strike"))
        }
        self._struck_styles = {
            str(number)
            for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
            if style.get("fontId") in fonts
        }

    def struck(self, sheet: str) -> list[tuple[int, int]]:
        if not self._struck_styles:
            return []
        cells = self._cells(sheet)
        return [at for at, cell in cells if cell.get("s") in self._struck_styles and len(cell)]

    def not_calculated(self, sheet: str) -> Iterator[tuple[int, int]]:
        if _FORMULA.search(self._sheets.get(sheet, b"")):
            for at, cell in self._cells(sheet):
                value = cell.findtext("{*}v")
                has_value = value or (value == "" and cell.get("t") == "str")
                if cell.find("{*}f") is not None and (self._stale or not has_value):
                    yield at

    def _tree(self, name: str) -> Element:
        return fromstring(self._parts.get(name, b"<absent/>"))

    def _cells(self, sheet: str) -> Iterator[tuple[tuple[int, int], Element]]:
        down = 0
        for _, row in iterparse(BytesIO(self._sheets.get(sheet) or b"<absent/>")):
            if row.tag.rpartition("}")[2] == "row":
                down, across = int(row.get("r", down + 1)), 0
                for cell in row:
                    letters = cell.get("r", "").rstrip("0123456789")
                    across = column_number(letters.encode()) or across + 1
                    yield (down - 1, across - 1), cell
                row.clear()
