"""The history files that a design names. Their rows take the place of the name."""

import os
from pathlib import Path
from typing import Any

from dosefind.core.errors import InputError, refuse
from dosefind.core.ladder import dose_of, plain
from dosefind.core.settings import show
from dosefind.design.faults import Faults
from dosefind.design.outline import Doses
from dosefind.files.listings.history import History, read_history
from dosefind.files.tables.grid import is_frame
from dosefind.files.tables.source import Upload

BACKSLASH = (
    "Within double quotes a backslash starts a code, such as \\t for a tab. Write a path with "
    'forward slashes, as in "data/history.csv".'
)


def inline_history(
    written: dict[str, Any], source: str, folder: Path | None, supplied: object = None
) -> list[History]:
    """In place. Without a folder no file is read. `supplied` stands for every file named."""
    models = written.get("model")
    tables = [
        table
        for table in (models if isinstance(models, list) else [models])
        if isinstance(table, dict)
        and (isinstance(table.get("history"), str | os.PathLike) or is_frame(table.get("history")))
    ]
    if not tables:
        if supplied is not None:
            raise InputError(f'history: {source} names no history file. Add history = "file.csv".')
        return []
    faults = Faults(source, {})
    if (
        "arm" in written and "drug" not in written
    ):  # Only the unit matters, and arms may list doses.
        written = {"doses": [1], "unit": written.get("unit", "")}
    doses = faults.check(Doses, {k: v for k, v in written.items() if k in Doses.model_fields}, "")
    ladder = doses.ladder(faults) if doses else None
    refuse(faults.found)
    assert ladder is not None
    read: dict[object, History] = {}
    for table in tables:
        given: Any = table["history"] if supplied is None else supplied
        if supplied is None and not is_frame(given):
            if folder is None:
                raise InputError(
                    f"{source}, model.history: {show(given)} names a file, and an uploaded design "
                    "reads none. Upload that file with it, or write its rows in the design."
                )
            if any(code in str(given) for code in "\b\t\n\f\r"):
                raise InputError(f"{source}, model.history: {show(given)} is no path. {BACKSLASH}")
            given = folder / str(given).replace("\\", "/")
        key = given if isinstance(given, Path | Upload) else id(given)
        if key not in read:
            read[key] = read_history(ladder.drugs, given)
        table["history"] = [
            {"trial": trial, "dose": plain(dose_of(amounts)), "patients": patients, "dlts": dlts}
            for trial, amounts, patients, dlts in read[key].rows
        ]
    return list(read.values())
