"""Design files, and dictionaries of the same shape."""

import os
import tomllib
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeAlias

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.design.design import Design
from dosefind.files.attachments import BACKSLASH, inline_history
from dosefind.files.tables.source import Upload, decode, load, too_large

DesignLike: TypeAlias = Design | Mapping[str, Any] | str | os.PathLike[str] | Upload

MAX_BYTES = 2_000_000
DEEPEST = 12


def load_design(design: DesignLike, *, history: object = None) -> Design:
    """Read and check a design.

    Args:
        design: A TOML file, or a dictionary shaped like one. A Design is returned as it is.
        history: A path, an Upload or a data frame, in place of the history file that the design
            names. That is looked for beside the design file or, for a dictionary, in the working
            folder. An Upload never reads one.

    Example:
        >>> dosefind.load_design("examples/history/design.toml").interval
        (0.16, 0.33)
    """
    if isinstance(design, Design):
        if history is not None:
            raise InputError("history: this design is loaded already. Give its file instead.")
        return design
    written, source, checksum = read_settings(design)
    folder = None
    if not isinstance(design, Upload):
        folder = Path() if isinstance(design, Mapping) else Path(design).parent
    read = inline_history(written, source, folder, history)
    kind = Design
    if "arm" in written:
        from dosefind.design.arms import ArmsDesign

        kind = ArmsDesign
    return kind(
        written,
        source=source,
        sha256=checksum,
        attachments=tuple((each.reading.source, each.reading.sha256) for each in read),
        notes=tuple(warning for each in read for warning in each.warnings),
    )


def read_settings(design: object) -> tuple[dict[str, Any], str, str | None]:
    """The settings as written and not yet checked, with the name and checksum of their source."""
    if isinstance(design, Mapping):
        return _plain(design, "design"), "design", None
    if not isinstance(design, str | os.PathLike | Upload):
        raise InputError(f"design: {show(design)} is not a design. Give a path or a dictionary.")
    file = load(design)
    if len(file.content) > MAX_BYTES:
        raise too_large(file.name, f"{MAX_BYTES // 10**6} MB for a design")
    text = decode(file)
    if text is None:
        raise InputError(
            f"{file.name}: not a text file. A design is a TOML file; see dosefind init."
        )
    try:
        written = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(_not_toml(file.name, text, str(error))) from None
    return _plain(written, file.name), file.name, sha256(file.content).hexdigest()


def _not_toml(name: str, text: str, fault: str) -> str:
    number = fault.partition("(at line ")[2].partition(",")[0]
    lines = text.split("\n")
    line = lines[int(number) - 1].strip() if number.isdigit() and int(number) <= len(lines) else ""
    if "\\" in line and '"' in line:
        return f"{name}, line {number}: {show(line)} has a backslash. {BACKSLASH}"
    return (
        f"{name}: not valid TOML. {fault[:200]}{f': {show(line)}' if line else ''}. Write each "
        'setting once, as key = value, with text in straight quotes ("mg"), numbers as 0.25, lists '
        "in square brackets, and true or false in lower case."
    ) + (" Retype the no-break space, shown as \\xa0." if "\xa0" in line else "")


def _plain(value: Any, source: str, depth: int = 0) -> Any:
    """A private copy made of dicts, lists and Python scalars. A key set to None is left out."""
    if depth > DEEPEST:
        raise InputError(f"{source}: tables or lists are nested more than {DEEPEST} deep.")
    if isinstance(value, Mapping):
        return {str(k): _plain(v, source, depth + 1) for k, v in value.items() if v is not None}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item, source, depth + 1) for item in value]
    return value
