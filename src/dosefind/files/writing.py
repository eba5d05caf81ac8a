"""Writing files so that a failure loses nothing."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from dosefind.core.errors import InputError


def check_output(
    path: str | os.PathLike[str],
    *,
    suffixes: Sequence[str] = (),
    inputs: Iterable[str | os.PathLike[str]] = (),
    checksums: Collection[str] = (),
) -> Path:
    """The path, if a file may be written there. Call it before any long work.

    An input is known by its path, or by the SHA-256 of its content.
    """
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"path: {path!r} is not a file name. Give one such as report.html.")
    target = Path(os.path.expanduser(path))  # noqa: PTH111  (Path's raises for an unknown user)
    if suffixes and target.suffix.lower() not in suffixes:
        raise InputError(f"{target}: the name must end in {' or '.join(suffixes)}.")
    try:
        if not target.parent.is_dir():
            raise InputError(f"{target}: there is no folder {target.parent}. Create it first.")
        if not target.exists():
            return target
        if not target.is_file():
            raise InputError(f"{target} is not an ordinary file. Choose another name.")
        if any(_same(target, other) for other in inputs) or (
            checksums and _checksum(target) in checksums
        ):
            raise InputError(f"{target} is an input, so it is left as it is. Choose another name.")
        if not os.access(target, os.W_OK):
            raise InputError(f"{target} is read-only, so it is left as it is. Choose another name.")
    except OSError as error:
        raise _unwritable(target, error) from None
    return target


def write_file(
    path: str | os.PathLike[str],
    content: bytes | str,
    *,
    inputs: Iterable[str | os.PathLike[str]] = (),
) -> None:
    """Write the whole file or nothing: any earlier one stays until the new one is complete."""
    named = check_output(path, inputs=inputs)
    target = named.resolve()
    draft = target.with_name(f".dosefind-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise _unwritable(named, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _same(target: Path, other: str | os.PathLike[str]) -> bool:
    try:
        return target.samefile(other)
    except (OSError, ValueError):
        return False


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"{path} cannot be written: {error.strerror or error}. "
        "Close it if another program has it open, or choose another place."
    )
