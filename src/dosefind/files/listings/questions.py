"""What the reader asks when a listing could mean more than one thing."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.core.wording import listed

ACCEPTED = ContextVar("accepted", default=False)
"""While it is set, the checks that only doubt a reading, and never change one, are left out."""


@contextmanager
def as_accepted() -> Iterator[None]:
    """For reading again a listing that a meeting stored, perhaps under an earlier release.

    It can no longer be corrected, so what a later release would ask must not stop it from opening.
    """
    before = ACCEPTED.set(True)
    try:
        yield
    finally:
        ACCEPTED.reset(before)


@dataclass(frozen=True, kw_only=True)
class Answer:
    """One reading of a listing, and how to choose it."""

    meaning: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Keys of the design's `[columns]` table. Each replaces the key of that name."""
    options: Mapping[str, str] = field(default_factory=dict)
    """Arguments of the verb, such as {"current": "10"}. Capitals stand for a value to fill in."""

    def lines(self) -> list[str]:
        """The answer as it can be pasted under `[columns]`."""
        options = " ".join(f"--{k.replace('_', '-')} {v}" for k, v in self.options.items())
        comment = f"# {self.meaning}" + (f": give {options} with the command" if options else "")
        return [comment, *(f"{key} = {_toml(value)}" for key, value in self.settings.items())]


@dataclass(frozen=True, kw_only=True)
class Question:
    """Something that must be settled before a listing is used.

    With no answers, the file itself needs correcting, and `text` says how.
    """

    text: str
    source: str
    """The file, and the sheet if it is a workbook."""
    rows: tuple[int, ...] = ()
    """Numbered as the user's spreadsheet shows them."""
    columns: tuple[str, ...] = ()
    """Headers. The first is the one that the question is about."""
    answers: tuple[Answer, ...] = ()

    @property
    def place(self) -> str:
        parts = [self.source]
        if self.rows:
            others = listed([f"row {row}" for row in self.rows[1:]], most=5)
            parts.append(f"row {self.rows[0]}" + (f" (also {others})" if others else ""))
        if self.columns:
            parts.append(f"column {show(self.columns[0])}")
        return ", ".join(parts)

    @property
    def remedies(self) -> list[str]:
        lines = [f"    {line}" for answer in self.answers for line in answer.lines()]
        if any(answer.settings for answer in self.answers):
            return [
                "  Correct the file, or paste one answer under [columns] in the design:",
                *lines,
            ]
        return lines

    def __str__(self) -> str:
        return "\n".join([f"{self.place}: {self.text}", *self.remedies])

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "source": self.source,
            "rows": list(self.rows),
            "columns": list(self.columns),
            "answers": [
                {"meaning": a.meaning, "settings": dict(a.settings), "options": dict(a.options)}
                for a in self.answers
            ],
        }


class OpenQuestions(InputError):
    """The error for a listing that raised questions, which it holds as data."""

    questions: tuple[Question, ...] = ()

    @classmethod
    def of(cls, questions: Sequence[Question]) -> "OpenQuestions":
        error = cls(*map(str, questions))
        error.questions = tuple(questions)
        keys = [{key for a in question.answers for key in a.settings} for question in questions]
        shared = [key for key in ("ignore", "where", "meanings") if sum(key in k for k in keys) > 1]
        if shared:
            error.args += (f"Join several answers for {listed(shared, 'or')} in one line.",)
        return error


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = (
            f"{key if re.fullmatch('[A-Za-z0-9_]+', key) else _toml(key)} = {_toml(item)}"
            for key, item in value.items()
        )
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(value, ensure_ascii=False)
