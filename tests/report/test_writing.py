import errno
import os
from hashlib import sha256

import pytest

from dosefind.core.errors import InputError
from dosefind.files.writing import write_file
from dosefind.report.document import Document, Full, Source
from dosefind.report.render.formats import save
from dosefind.report.table import Table


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "earlier.csv"
    path.write_bytes(b"earlier")
    return path


def assert_intact(path):
    assert path.read_bytes() == b"earlier"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_earlier_file(earlier, monkeypatch, fault, raised):
    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        write_file(earlier, "later")
    assert_intact(earlier)


def test_a_failed_rendering_leaves_the_earlier_file(earlier):
    with pytest.raises(ZeroDivisionError):
        save(Document("x", [Full(lambda: [1 / 0])]), earlier)
    assert_intact(earlier)


def test_an_input_is_known_by_its_path_or_its_content(earlier):
    by_path = Source("Data", str(earlier.parent / "." / earlier.name))
    by_content = Source("Data", "elsewhere.csv", sha256(b"earlier").hexdigest())
    for source in (by_path, by_content):
        with pytest.raises(InputError, match="is an input"):
            save(Document("x", [Table(["a"], [[1]], name="t")], sources=[source]), earlier)
    assert_intact(earlier)


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_a_replaced_file_stays_private_and_a_link_stays_a_link(earlier):
    earlier.chmod(0o600)
    link = earlier.with_name("link.csv")
    link.symlink_to(earlier)
    write_file(link, "later")
    assert link.is_symlink()
    assert (earlier.read_text(), earlier.stat().st_mode & 0o777) == ("later", 0o600)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("report.pdf", "must end in .html"),
        ("missing/report.html", "no folder"),
        ("folder.html", "not an ordinary file"),
        ("x" * 300 + ".html", "cannot be written"),
        ("a\0.html", "not a file name"),
    ],
)
def test_an_unusable_path_is_explained(tmp_path, name, message):
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(InputError, match=message):
        save(Document("x", []), tmp_path / name)
