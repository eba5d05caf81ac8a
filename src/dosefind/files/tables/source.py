"""Where a table comes from, and how large it may be."""

import os
from pathlib import Path
from typing import NamedTuple

from dosefind.core.errors import InputError

MAX_BYTES = 20_000_000
MAX_ROWS = 100_000
MAX_LINES = 2 * MAX_ROWS + 100
"""Rows of any kind, so that there is room for titles and for blank rows between the others."""
MAX_CELLS = 2_500_000
MAX_COLUMNS = 2_000


class Upload(NamedTuple):
    """A file held in memory. Reading it never touches the disk."""

    name: str
    content: bytes

    def __repr__(self) -> str:
        return f"Upload({self.name!r}, {len(self.content):,} bytes)"


def load(source: str | os.PathLike[str] | Upload) -> Upload:
    """The bytes of a file, read once, so that the checksum is of exactly what was parsed."""
    if not isinstance(source, Upload):
        path = Path(source)
        try:
            with path.open("rb") as file:
                source = Upload(path.name, file.read(MAX_BYTES + 1))
        except FileNotFoundError:
            raise InputError(f"{path}: file not found. Check its name and folder.") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{str(path)[:200]}: cannot be read ({cause}).") from None
    if not isinstance(source.name, str) or not isinstance(source.content, bytes):
        raise InputError("An Upload takes the file's name as text and its content as bytes.")
    if len(source.content) > MAX_BYTES:
        raise too_large(source.name, f"{MAX_BYTES // 10**6} MB")
    return source


def decode(file: Upload) -> str | None:
    """The file's text, or None if it is not text."""
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "cp1252"]
    possible = from_bytes(file.content, cp_isolation=encodings, threshold=1.0)
    # Nearly any bytes are valid cp1252, and its best guess garbles short UTF-8 text.
    decoded = min(possible, key=lambda match: match.encoding == "cp1252", default=None)
    return None if decoded is None or "\0" in (text := str(decoded)) else text


def too_large(name: str, limit: str) -> InputError:
    return InputError(
        f"{name}: larger than the limit of {limit}. Keep only the rows and columns that are needed."
    )


def check_size(name: str, rows: int, cells: int, most_rows: int = MAX_LINES) -> None:
    if rows > most_rows:
        raise too_large(name, f"{MAX_ROWS:,} rows")
    if cells > MAX_CELLS:
        raise too_large(name, f"{MAX_CELLS:,} cells")
