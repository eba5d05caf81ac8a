"""What a new page opens on: the files that the command was given, or else a working example."""

from pathlib import Path

from dosefind.app.listing import PageListing, unread
from dosefind.app.messages import MAX_UPLOAD, Message
from dosefind.app.request import Draft, File, PageTable, Request
from dosefind.app.tables import MAX_ROWS
from dosefind.core.errors import InputError
from dosefind.files.tables.source import Upload, decode, load
from dosefind.templates.starters import TEMPLATES, template_files

_INVENTED = [(5, "NNN"), (10, "NNN"), (20, "NNN"), (35, "NTN")]


def draft_of(file: Upload) -> Draft:
    text = decode(file)
    if text is None:
        raise InputError(f"{file.name}: not a text file. A design is a TOML file.")
    return Draft(name=file.name, text=text, file=File.of(file))


def example() -> Request:
    text = template_files("bma-crm")["design.toml"].replace('"My trial"', '"Example trial"')
    patients = [
        (str(cohort), str(dose), "yes" if letter == "T" else "no")
        for cohort, (dose, letters) in enumerate(_INVENTED, 1)
        for letter in letters
    ]
    table = PageTable(
        name="invented patients.csv",
        header=("patient", "cohort", "dose", "dlt"),
        rows=tuple((f"invented-{n:02}", *row) for n, row in enumerate(patients, 1)),
    )
    return Request(draft=Draft(name="design.toml", text=text), patients=table)


def opening(
    design: Path | None = None,
    data: Path | None = None,
    current: str | None = None,
    as_of: str | None = None,
    sheet: str | None = None,
    events: Path | None = None,
) -> Message:
    """The files are read here, once. Faults in them are raised as any other command would."""
    if data is None and (current or as_of or sheet or events):
        raise InputError(
            "--current, --as-of, --sheet and --events describe DATA. Give that file too."
        )
    if design is None:
        start = example()
    else:
        draft = draft_of(load(design))
        for name in draft.histories:
            draft = draft.model_copy(update={"history": File.of(load(design.parent / name))})
        draft.load()
        start = Request(
            draft=draft,
            patients=None if data is None else unread(load(data), sheet),
            events=None if events is None else File.of(load(events)),
            current=current or "",
            as_of=as_of or "",
        )
        listing = PageListing(start)
        listing.check()
        start = start.model_copy(update={"patients": listing.table if data else None})
    inputs = {"draft", "patients", "events", "current", "as_of", "scenarios"}
    inputs |= {"previous", "previous_current", "previous_as_of"}
    return {
        "inputs": start.model_dump(mode="json", include=inputs),
        "example": design is None,
        "templates": list(TEMPLATES.items()),
        "most_upload": MAX_UPLOAD,
        "most_rows": MAX_ROWS,
    }
