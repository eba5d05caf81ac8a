"""The record is always whole, and any damage to it is named."""

import errno
import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from itertools import count
from pathlib import Path

import pytest

from dosefind import InputError, Study
from dosefind.study import record


@pytest.fixture
def held(study, crm):
    study.meet("1NNN")
    study.decide(20)
    study.amend(crm | {"target": 0.3}, "Invented.")
    study.meet([{"patient": name, "dose": 10, "dlt": "no"} for name in "abc"])
    return study


def stored(study):
    paths = sorted((study.folder / "record").rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file() and path.name != ".lock"}


def faults(study):
    return "\n".join(study.verify().failures)


def test_it_only_grows_and_may_be_moved(held, tmp_path):
    before = stored(held)
    held.decide(close=True, reason="Invented.")
    assert before.items() < stored(held).items()
    log = held.log().to_dict()
    moved = Study(shutil.move(held.folder, tmp_path / "elsewhere é"))
    assert moved.verify().passed
    assert moved.log().to_dict() == log


def test_every_edited_or_missing_file_is_named(held):
    for path, content in stored(held).items():
        name = path.relative_to(held.folder / "record").as_posix()
        for damaged in (content + b"\n", content[: len(content) // 2], b"", b"0" + content[1:-1]):
            path.write_bytes(damaged)
            assert name in faults(held)
        path.unlink()
        assert name in faults(held)
        path.write_bytes(content)
    assert held.verify().passed


def test_a_missing_or_reordered_entry_is_named(held, tmp_path):
    folder, aside = held.folder / "record", tmp_path / "aside"
    for entry in sorted(path for path in folder.iterdir() if path.is_dir()):
        entry.rename(aside)
        assert entry.name in faults(held)
        with pytest.raises(InputError, match=entry.name):
            held.decide(20)
        aside.rename(entry)
    for suffix in ("", ".sha256"):
        first, second = (folder / f"{n}-meeting{suffix}" for n in ("0002", "0005"))
        first.rename(aside), second.rename(first), aside.rename(second)
        assert "0002-meeting" in faults(held)
        assert "0005-meeting" in faults(held)
    shutil.rmtree(folder / "0003-decision"), (folder / "0003-decision.sha256").unlink()
    assert "0003-*" in faults(held)


def test_an_entry_from_another_copy_is_named(study, tmp_path):
    other = Study(shutil.copytree(study.folder, tmp_path / "copy"))
    study.meet("1NNN"), other.meet("1NNN 2NNN"), other.decide(40)
    for path in (other.folder / "record").glob("0003-*"):
        shutil.move(path, study.folder / "record")
    assert "0003-decision was not stored after" in faults(study)


def rewrite(study, folder, name, content):
    """Change a file, and all the checksums to match."""
    root, previous = study.folder / "record", None
    (root / folder / name).write_bytes(content)
    for each in sorted(path for path in root.iterdir() if path.is_dir()):
        path = each / "entry.json"
        if (each.name, name) != (folder, "entry.json"):
            entry = json.loads(path.read_bytes())
            entry["files"] = {
                n: sha256((each / n).read_bytes()).hexdigest() for n in entry["files"]
            }
            path.write_text(json.dumps(entry | {"previous": previous}))
        previous = sha256(path.read_bytes()).hexdigest()
        lines = each.with_suffix(".sha256").read_text().splitlines()
        files = [line.partition("/")[2] for line in lines]
        sums = (f"{sha256((each / n).read_bytes()).hexdigest()}  {each.name}/{n}\n" for n in files)
        each.with_suffix(".sha256").write_bytes("".join(sums).encode())


def test_verify_recomputes_and_does_not_just_compare_checksums(held):
    path = held.folder / "record/0002-meeting/result.json"
    result = json.loads(path.read_bytes())
    rewrite(held, "0002-meeting", "result.json", json.dumps(result).encode())
    assert held.verify().passed
    result["doses"][1]["mean"] += 1e-4
    rewrite(held, "0002-meeting", "result.json", json.dumps(result).encode())
    assert "0002-meeting/result.json: mean at 20 mg" in faults(held)
    rewrite(held, "0002-meeting", "listing.txt", b"1NTN")
    assert "advised to escalate to 20 mg" in faults(held)


def test_a_later_format_asks_for_an_upgrade(study):
    entry = json.loads((study.folder / "record/0001-design/entry.json").read_bytes())
    rewrite(study, "0001-design", "entry.json", json.dumps(entry | {"format": 2}).encode())
    with pytest.raises(InputError, match="Upgrade dosefind"):
        study.log()


def damaged(value, rng):
    """With one part, at any depth, lost or replaced."""
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice([*value] if isinstance(value, dict) else range(len(value)))
        value = value.copy()
        if rng.random() < 0.2:
            del value[key]
        else:
            value[key] = damaged(value[key], rng)
        return value
    return rng.choice([None, -1, 0, 7, 1e308, 10**400, "", "../x", [], {}, [[]], [1, 2], True])


def test_nonsense_with_good_checksums_gives_an_error_and_no_traceback(held):
    rng, whole, refused = random.Random(1), stored(held), 0
    targets = [path for path in whole if path.suffix == ".json"]
    for _ in range(40):
        path = rng.choice(targets)
        text = json.dumps(damaged(json.loads(whole[path]), rng))
        text = rng.choice([text] * 8 + [text[: len(text) // 2], "[" * 100_000])
        rewrite(held, path.parent.name, path.name, text.encode())
        refused += not held.verify().passed
        for verb in (held.log, held.report):
            try:
                result = verb()
                str(result), result.to_dict()
            except InputError:
                pass
        for each, content in whole.items():
            each.write_bytes(content)
    assert refused > 10


COMMANDS = {
    "start": lambda folder, crm: Study.start(folder, crm),
    "meet": lambda folder, crm: Study(folder).meet("1NNN"),
    "decide": lambda folder, crm: Study(folder).decide(20),
    "amend": lambda folder, crm: Study(folder).amend(crm | {"stop": {}}, "Invented."),
}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("failure", ["killed", "full"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_failure_at_each_write_leaves_it_whole(study, crm, tmp_path, command, failure):
    """From the chosen call on, nothing more reaches the disk, so no cleaning up can hide a fault.

    A full disk still lets files be removed.
    """
    study.meet("1NNN")
    before, outcomes = (0 if command == "start" else 2), set()
    calls = ["mkdir", "fsync", "rename", "replace"] + ["unlink", "rmdir"] * (failure == "killed")
    for step in count():
        folder, made = tmp_path / f"at-{step}", count()
        if before:
            shutil.copytree(study.folder, folder)

        def failing(real, step=step, made=made):
            def call(*arguments, **keywords):
                if next(made) < step or str(arguments[0]).endswith(".lock"):
                    return real(*arguments, **keywords)
                raise Killed if failure == "killed" else OSError(errno.ENOSPC, "No space left")

            return call

        with pytest.MonkeyPatch.context() as patch:
            for name in calls:
                patch.setattr(os, name, failing(getattr(os, name)))
            try:
                COMMANDS[command](folder, crm)
                said = "stored"
            except (Killed, InputError) as error:
                said = type(error).__name__
        added = len(record.open_record(folder).entries) - before
        outcomes.add(added)
        assert added in {"stored": [1], "InputError": [0], "Killed": [0, 1]}[said]
        if before + added:
            assert Study(folder).verify().passed
        if not added:
            COMMANDS[command](folder, crm)
        with record.writing(folder):
            assert not (folder / "record/.draft").exists()
        assert Study(folder).verify().passed
        if next(made) <= step:
            break
    assert outcomes == {0, 1}


def test_a_process_that_dies_holding_the_lock_frees_it(study):
    study.meet("1NNN")
    code = "import os, sys, dosefind; os.fsync = os._exit; dosefind.Study(sys.argv[1]).decide(20)"
    assert subprocess.run([sys.executable, "-c", code, study.folder], check=False).returncode
    assert Path(study.folder / "record/.draft").exists()
    assert study.decide(20).meetings[0]["decision"]["dose"] == 20
    assert study.verify().passed


def test_commands_at_once_take_turns(study):
    with ThreadPoolExecutor(3) as pool:
        meetings = [*pool.map(lambda _: Study(study.folder).meet("1NNN"), range(3))]
    assert sorted(meeting.revision for meeting in meetings) == [1, 2, 3]
    command = [sys.executable, "-m", "dosefind", "study", "decide", study.folder, "--dose", "20"]
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert sorted(process.wait() for process in running) == [0, 2]
    assert study.verify().passed


def test_limits(study, monkeypatch):
    monkeypatch.setattr(record, "WAIT_SECONDS", 0)
    with record.writing(study.folder), pytest.raises(InputError, match="in use"):
        study.meet("1NNN")
    monkeypatch.setattr(record, "MAX_ENTRIES", 1)
    with pytest.raises(InputError, match="limit is 1 entries"):
        study.meet("1NNN")
    monkeypatch.setattr(record, "MAX_BYTES", 10)
    assert "passes the limit" in faults(study)
