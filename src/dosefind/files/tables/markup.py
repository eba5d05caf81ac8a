"""What an .xlsx package says about its cells that their values do not show."""

import re
from collections.abc import Iterator, Mapping
from io import BytesIO
from xml.etree.ElementTree import Element, fromstring, iterparse

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_STRIKE = b"strike"
_ON = ("1", "true")


def column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].lower()


def _is_struck(element: Element) -> bool:
    """Is a font, or any run of a text, struck through?"""
    return any(strike.get("val", "1") in _ON for strike in element.iterfind(".//{*}strike"))


class Markup:
    """Struck-through cells, notes, formulas without a value, and the day that dates count from.

    Cells are (row, column), with A1 as (0, 0). A sheet is parsed only if it could have any.
    """

    def __init__(self, parts: Mapping[str, bytes]) -> None:
        self._parts = {_file_name(path): xml for path, xml in parts.items()}
        book, links = self._tree("workbook.xml"), self._tree("workbook.xml.rels")
        targets = {link.get("Id"): _file_name(link.get("Target", "")) for link in links}
        self._files = {
            sheet.get("name"): targets.get(link, "")
            for sheet in book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        self._sheets = {name: self._parts.get(file, b"") for name, file in self._files.items()}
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
            if _is_struck(font)
        }
        self._struck_styles = {
            str(number)
            for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
            if style.get("fontId") in fonts
        }
        quoted = {
            form.get("numFmtId"): " ".join(re.findall(r'"([^"]*)"', form.get("formatCode", "")))
            for form in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        self._style_words = {
            str(number): words.strip()
            for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
            if any(map(str.isalpha, words := quoted.get(style.get("numFmtId"), "")))
        }
        shared = "sharedstrings.xml"
        texts = self._tree(shared) if _STRIKE in self._parts.get(shared, b"") else ()
        self._struck_texts = {str(number) for number, text in enumerate(texts) if _is_struck(text)}

    def struck(self, sheet: str) -> list[tuple[int, int]]:
        if not (
            self._struck_styles or self._struck_texts or _STRIKE in self._sheets.get(sheet, b"")
        ):
            return []
        return [
            at
            for at, cell in self._cells(sheet)
            if (cell.get("s") in self._struck_styles and len(cell))
            or (cell.get("t") == "s" and cell.findtext("{*}v") in self._struck_texts)
            or _is_struck(cell)
        ]

    def format_words(self, sheet: str) -> list[str]:
        """For each column, the words that its number formats show, such as the mg of `0 "mg"`."""
        found: dict[int, set[str]] = {}
        for (_, column), cell in self._cells(sheet) if self._style_words else ():
            if len(cell) and (words := self._style_words.get(cell.get("s", ""))):
                found.setdefault(column, set()).add(words)
        return [" or ".join(sorted(found.get(n, ()))) for n in range(max(found, default=-1) + 1)]

    def notes(self, sheet: str) -> dict[int, str]:
        """The text of the notes that are attached to the cells of each row."""
        found: dict[int, str] = {}
        for link in self._tree(f"{self._files.get(sheet)}.rels"):
            if link.get("Type", "").endswith("/comments"):
                for note in self._tree(_file_name(link.get("Target", ""))).iterfind(
                    ".//{*}comment"
                ):
                    row = int(re.sub(r"\D", "", note.get("ref", "1").partition(":")[0])) - 1
                    found[row] = f"{found.get(row, '')} {''.join(note.itertext())}".strip()
        return found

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
