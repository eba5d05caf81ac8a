"""A study's record on disk: numbered folders that are added whole, and never changed.

    record/0002-meeting/entry.json, and the files that it names with their checksums
    record/0002-meeting.sha256

An entry is built in `record/.draft`, and joins the record when its folder is moved out. The list
of checksums follows in a second move; until then it is read from the draft. It stands beside the
folder so that the loss of either shows, even for the last entry. Readers need no lock.
"""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import TypeAlias, TypeVar

import dosefind
from dosefind.core.errors import InputError
from dosefind.study.entries import FORMAT, KINDS, Entry

RECORD, DRAFT, ENTRY, SUMS = "record", ".draft", "entry.json", ".sha256"
MAX_ENTRIES = 2_000
MAX_BYTES = 100_000_000
"""Of one stored file."""
WAIT_SECONDS = 120
RESTORE = "Restore it from a backup."

_NAME = re.compile(r"([0-9]{4}-[a-z]+)(?:\.sha256)?")
E = TypeVar("E", bound=Entry)
Content: TypeAlias = bytes | Callable[[Path], None]
"""A file's bytes, or a function that writes it."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """The entries as they stood when they were read."""

    folder: Path
    entries: tuple[Entry, ...]
    checksum: str | None
    """Of the last entry. Each entry holds that of the one before, so this stands for them all."""
    faults: tuple[str, ...]

    def read(self, entry: Entry, name: str) -> bytes:
        """One of an entry's files, if it is as it was stored."""
        content = _read(self.folder, f"{entry.folder}/{name}")
        if sha256(content).hexdigest() != entry.files.get(name):
            raise InputError(
                f"{RECORD}/{entry.folder}/{name} has changed since it was stored. {RESTORE}"
            )
        return content

    def damaged_files(self) -> Iterator[str]:
        for entry in self.entries:
            for name in entry.files:
                try:
                    self.read(entry, name)
                except InputError as error:
                    yield str(error)

    def next_place(self, entry: E) -> E:
        """The entry as the next of this record, but for its files."""
        if len(self.entries) >= MAX_ENTRIES:
            raise InputError(f"{self.folder}: the limit is {MAX_ENTRIES:,} entries.")
        filled = {
            "place": len(self.entries) + 1,
            "recorded": datetime.now(UTC).replace(microsecond=0),
            "software": f"dosefind {dosefind.__version__}",
            "previous": self.checksum,
        }
        return entry.model_copy(update=filled)

    def append(self, entry: Entry, files: Mapping[str, Content]) -> None:
        """Store an entry from `next_place`, whole or not at all. Call it inside `writing`."""
        record = self.folder / RECORD
        draft = record / DRAFT / entry.folder
        try:
            draft.mkdir(parents=True)
            for name, content in files.items():
                _write(draft / name, content)
            stored = (_read(self.folder, f"{DRAFT}/{entry.folder}/{name}") for name in files)
            sums = {name: sha256(b).hexdigest() for name, b in zip(files, stored, strict=True)}
            entry = entry.model_copy(update={"files": sums})
            text = f"{entry.model_dump_json(indent=2)}\n".encode()
            _write(draft / ENTRY, text)
            _write(draft.with_suffix(SUMS), _sums(entry, text))
            _flush(draft, draft.parent)
            draft.rename(record / entry.folder)
        except InputError as error:
            raise InputError(*error.problems, "Nothing was recorded.") from None
        finally:
            with suppress(OSError):  # The next writer will do it.
                _settle(record)


def open_record(folder: Path) -> Record:
    """Every entry that can be read, and a sentence for each that cannot."""
    names = _names(folder / RECORD)
    if len(names) > MAX_ENTRIES:
        raise InputError(f"{folder}: {len(names):,} entries pass the limit of {MAX_ENTRIES:,}.")
    entries: list[Entry] = []
    faults: list[str] = []
    checksum, last = None, 0
    for name in names:
        place, sound = int(name[:4]), len(faults)
        if place > last + 1:
            faults.append(f"{RECORD}/{last + 1:04}-*: this entry is missing. {RESTORE}")
        elif place == last:
            faults.append(f"{RECORD}/{name}: two entries have this number. {RESTORE}")
        try:
            entry, own = _entry(folder, name)
            linked = entries[-1].place == last if entries else last == 0
            if linked and len(faults) == sound and entry.previous != checksum:
                faults.append(f"{RECORD}/{name} was not stored after the entry before. {RESTORE}")
            entries.append(entry)
            checksum = own
        except InputError as error:
            faults.append(str(error))
        last = place
    return Record(folder=folder, entries=tuple(entries), checksum=checksum, faults=tuple(faults))


def has_record(folder: Path) -> bool:
    return bool(_names(folder / RECORD))


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Hold the study, so that no other command adds an entry in the meantime."""
    from filelock import FileLock, Timeout

    record = folder / RECORD
    try:
        record.mkdir(parents=True, exist_ok=True)
        with FileLock(record / ".lock", timeout=WAIT_SECONDS):
            _settle(record)
            yield
    except Timeout:
        raise InputError(f"{folder} is in use by another command. Try again later.") from None
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written: {error.strerror or error}. Nothing was recorded."
        ) from None


def check_outside(folder: Path, path: str | os.PathLike[str]) -> None:
    """Refuse a report that would be written into the record."""
    if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder / RECORD)):
        raise InputError(f"{path} is inside the study's record. Choose another place.")


def _names(record: Path) -> list[str]:
    try:
        found = [_NAME.fullmatch(path.name) for path in record.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError) as error:
        raise InputError(f"{str(record)[:200]}: cannot be read ({error}).") from None
    return sorted({match[1] for match in found if match})


def _entry(folder: Path, name: str) -> tuple[Entry, str]:
    text, place = _read(folder, f"{name}/{ENTRY}"), f"{RECORD}/{name}/{ENTRY}"
    try:
        sums = _read(folder, f"{DRAFT}/{name}{SUMS}")
    except InputError:
        sums = _read(folder, name + SUMS)
    checksum = sha256(text).hexdigest()
    if not sums.startswith(checksum.encode()):
        raise InputError(f"{place} does not match {name}{SUMS}: one has changed. {RESTORE}")
    try:
        written = json.loads(text)
        if written["format"] > FORMAT or written["kind"] not in KINDS:
            raise InputError(f"{place} is from a later release. Upgrade dosefind.")
        entry = KINDS[written["kind"]].model_validate_json(text)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{place} is not an entry of a study. {RESTORE}") from None
    if entry.folder != name:
        raise InputError(f"{RECORD}/{name} was stored as {entry.folder}. Put it back in its place.")
    if sums != _sums(entry, text):
        raise InputError(f"{RECORD}/{name}{SUMS} has changed since it was stored. {RESTORE}")
    return entry, checksum


def _sums(entry: Entry, text: bytes) -> bytes:
    """As the `sha256sum` program writes them."""
    files = {ENTRY: sha256(text).hexdigest(), **entry.files}
    return "".join(f"{digest}  {entry.folder}/{name}\n" for name, digest in files.items()).encode()


def _read(folder: Path, name: str) -> bytes:
    path = folder / RECORD / name
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{RECORD}/{name} passes the limit of {MAX_BYTES // 10**6} MB.")
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{RECORD}/{name} is missing. {RESTORE}") from None
    except OSError as error:
        raise InputError(f"{RECORD}/{name} cannot be read: {error.strerror}.") from None


def _write(path: Path, content: Content) -> None:
    if not isinstance(content, bytes):
        content(path)
        return
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _flush(*folders: Path) -> None:
    """Make their lists of files outlast a power cut. Windows and some shared drives cannot."""
    for folder in folders:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _settle(record: Path) -> None:
    """Finish an entry whose folder has joined the record, and discard one whose folder has not."""
    draft = record / DRAFT
    if draft.is_dir():
        for sums in draft.glob(f"*{SUMS}"):
            if (record / sums.stem).is_dir() and not (record / sums.name).exists():
                sums.rename(record / sums.name)
        _flush(record)
        shutil.rmtree(draft)
