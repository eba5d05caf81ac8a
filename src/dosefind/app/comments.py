"""No edit from a form deletes a comment."""

import re
from collections import Counter
from difflib import SequenceMatcher

_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\\n])*"|\'[^\'\n]*\'|(#[^\r\n]*)', re.S
)


def comments_of(text: str) -> list[tuple[int, str]]:
    """Each comment of a TOML text, after the index of its line."""
    found, line, position = [], 0, 0
    for match in _STRING_OR_COMMENT.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        if match[1]:
            found.append((line, match[1].rstrip()))
    return found


def with_comments_of(old: str, new: str) -> str:
    """`new`, and each comment of `old` that it lacks on a line of its own near where it stood."""
    kept = Counter(comment for _, comment in comments_of(new))
    lost = []
    for line, comment in comments_of(old):
        kept[comment] -= 1
        if kept[comment] < 0:
            lost.append((line, comment))
    if not lost:
        return new
    lines = new.split("\n")
    blocks = SequenceMatcher(None, old.split("\n"), lines).get_opcodes()
    for line, comment in reversed(lost):
        place = next(start for _, _, end, start, _ in blocks if line < end)
        lines.insert(place, comment + ("\r" if "\r\n" in new else ""))
    return "\n".join(lines)
