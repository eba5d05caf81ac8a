"""What a new page opens on: the command's files or study, or else a working example."""

from contextlib import suppress
from pathlib import Path

from dosefind.app.listing import PageListing, unread
from dosefind.app.messages import MAX_UPLOAD, Message, Opening
from dosefind.app.request import Draft, File, PageTable, Request
from dosefind.app.tables import MAX_ROWS
from dosefind.app.values import as_typed
from dosefind.core.errors import InputError
from dosefind.files.tables.source import Upload, decode, load
from dosefind.study.history import DESIGN, History
from dosefind.study.record import has_record
from dosefind.templates.starters import TEMPLATES, template_files

_INPUTS = {"draft", "patients", "events", "current", "as_of", "scenarios"}
_INPUTS |= {"previous", "previous_current", "previous_as_of"}
_INVENTED = [(5, "NNN"), (10, "NNN"), (20, "NNN"), (35, "NTN")]


def draft_of(file: Upload) -> Draft:
    text = decode(file)
    if text is None:
        raise InputError(f"{file.name}: not a text file. A design is a TOML file.")
    return Draft(name=file.name, text=text, file=File.of(file))


def _template(name: str) -> Draft:
    text = template_files("bma-crm")["design.toml"].replace('"My trial"', f'"{name}"')
    return Draft(name=DESIGN, text=text)


def example() -> Request:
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
    return Request(draft=_template("Example trial"), patients=table)


def draft_in_force(history: History) -> Draft:
    return draft_of(Upload(DESIGN, history.record.read(history.designs[-1], DESIGN)))


def _design_file(path: Path) -> Draft:
    draft = draft_of(load(path))
    for name in draft.histories:
        draft = draft.model_copy(update={"history": File.of(load(path.parent / name))})
    draft.load()
    return draft


def _study(folder: Path) -> Request:
    """Its design and the listing of its last meeting; or else a design to start it with."""
    if not has_record(folder):
        own = folder / DESIGN
        return Request(draft=_design_file(own) if own.exists() else _template("My trial"))
    history = History.of(folder)
    start = Request(draft=draft_in_force(history))
    if not history.meetings or history.meetings[-1].entry.inputs.listing.form != "file":
        return start
    meeting = history.meetings[-1].entry
    inputs, files = meeting.inputs, history.files(meeting)
    events = inputs.events and Upload(inputs.events.name, files[inputs.events.file])
    current = [f"{arm}={as_typed(dose)}" for arm, dose in inputs.current_by_arm.items()]
    current += [as_typed(inputs.current)] if inputs.current else []
    return Request(
        draft=start.draft,
        patients=unread(Upload(inputs.listing.name, files[inputs.listing.file]), inputs.sheet),
        events=File.of(events) if events else None,
        current="; ".join(current),
        as_of=str(inputs.as_of or ""),
    )


def opening(
    design: Path | None = None,
    data: Path | None = None,
    current: str | None = None,
    as_of: str | None = None,
    sheet: str | None = None,
    events: Path | None = None,
) -> Opening:
    """What gives a new page its first message. Faults in the files are raised as any command would.

    The files are read here, once. A study's folder is read again for each page.
    """
    if data is None and (current or as_of or sheet or events):
        raise InputError(
            "--current, --as-of, --sheet and --events describe DATA. Give that file too."
        )
    folder = design.absolute() if design and design.is_dir() else None
    start = (
        _study(folder) if folder else Request(draft=_design_file(design)) if design else example()
    )
    if data is not None:
        start = Request(
            draft=start.draft,
            patients=unread(load(data), sheet),
            events=None if events is None else File.of(load(events)),
            current=current or "",
            as_of=as_of or "",
        )
        listing = PageListing(start)
        listing.check()
        start = start.model_copy(update={"patients": listing.table})

    def message() -> Message:
        now = start
        if folder:
            with suppress(InputError):  # The Study tab says what is wrong with the record.
                recorded = _study(folder)
                now = start.model_copy(update={"draft": recorded.draft}) if data else recorded
        return {
            "inputs": now.model_dump(mode="json", include=_INPUTS),
            "example": design is None,
            "study": folder and (folder.resolve().name or str(folder)),
            "templates": list(TEMPLATES.items()),
            "most_upload": MAX_UPLOAD,
            "most_rows": MAX_ROWS,
        }

    return message
