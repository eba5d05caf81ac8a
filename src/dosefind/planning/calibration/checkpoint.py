"""The finished work of a search, kept in a file so that an interrupted search can go on.

The first line names the search. Each later line is one design and its score, in JSON. A line that
an interruption cut short is passed over, and that design is scored again.
"""

import json
import os
import time
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from dosefind.core.errors import InputError
from dosefind.files.writing import check_output, write_file
from dosefind.planning.calibration.score import Score, Standing, Task
from dosefind.planning.calibration.space import Variation

BRIEF = 1.0
"""Seconds. A search that is over sooner needs no file. After that, each score is written."""


class Checkpoint:
    def __init__(self, place: str | os.PathLike[str] | None, task: Task) -> None:
        """`place` is a file to keep, or a folder for one that lasts only until the search ends."""
        self._scores: dict[str, Score | str] = {}
        self._unsaved: list[str] = []
        self._began = time.monotonic()
        self.path: Path | None = None
        self._temporary = isinstance(place, str | os.PathLike) and os.path.isdir(place)  # noqa: PTH112
        if place is None:
            return
        truths = [(*each.truth, *each.further.items()) for each in task.scenarios]
        facts = [version("dosefind"), task.base.to_dict(), truths, task.trials, task.seed]
        digest = sha256(_text(facts).encode()).hexdigest()
        self._heading = _text({"dosefind search": digest})
        if self._temporary:
            place = Path(place, f"dosefind-search-{digest[:12]}.jsonl")
        self.path = check_output(place, suffixes=[".jsonl"])
        if self.path.exists():
            self._read(self.path)

    @property
    def worth_keeping(self) -> bool:
        """Has it been named, or has the search been long enough to have written it?"""
        return not self._temporary or bool(self.path and self.path.exists())

    def get(self, changes: Variation) -> Score | str | None:
        return self._scores.get(_text(changes))

    def add(self, changes: Variation, found: Score | str) -> None:
        self._scores[_text(changes)] = found
        if self.path:
            self._unsaved.append(_text([changes, found]))
            if time.monotonic() - self._began > BRIEF:
                self.save()

    def save(self) -> None:
        if not self.path or not self._unsaved:
            return
        if not self.path.exists():
            write_file(self.path, self._heading)
        with self.path.open("a", encoding="ascii") as file:
            file.write("".join(f"\n{line}" for line in self._unsaved))
        self._unsaved = []

    def finish(self) -> None:
        if self.path and self._temporary:
            self.path.unlink(missing_ok=True)
        else:
            self.save()

    def _read(self, path: Path) -> None:
        with path.open(encoding="ascii", errors="replace") as file:
            if file.readline(200).strip() != self._heading:
                raise InputError(
                    f"checkpoint: {path} is not from this search, so it is left as it is. The "
                    "design, scenarios, trials, seed and release must be the same. Name a new file."
                )
            for line in file:
                with suppress(ValueError, TypeError):
                    changes, found = json.loads(line)
                    if not isinstance(found, str):
                        mean, worst, size, error = found
                        mean, worst = (Standing(*map(float, each)) for each in (mean, worst))
                        found = Score(
                            mean=mean,
                            worst=worst,
                            max_patients=int(size),
                            standard_error=float(error),
                        )
                    self._scores[_text(changes)] = found


def _text(value: object) -> str:
    return json.dumps(value, default=str)
