"""The library's messages, naming the page's fields where they name keys and options."""

import re
from collections.abc import Mapping

from dosefind.app import form
from dosefind.app.request import Draft
from dosefind.core.errors import MAX_SHOWN, InputError
from dosefind.files.listings.questions import OpenQuestions

_OPTIONS = {
    r"^current: ": "Current dose: ",
    r"^as_of: ": "As of: ",
    r"--current( \(current= in Python\))?": "“Current dose”",
    r"as_of \(--as-of\)|--as-of|\bas_of\b": "“As of”",
    r"(Give it|Say why) with --reason": r"\1 under “Reason”",
    r"--replace needs a decision to replace, and a --reason": "A correction needs its “Reason”",
    r"\[followup\]": "“Late toxicity”",
    r"--cut-off": "“Data cut-off”, on the Study tab",
    r"run meet again": "hold the meeting again",
    r"Run dosefind study meet again": "Hold the meeting again",
    r"^dose: ": "Dose: ",
    r"^strata: ": "Strata: ",
    r"^cohort_size: ": "Cohort size: ",
}
_SYNTAX = {
    r"\bfalse\b": "off",
    r"\btrue(?= or off| does not)": "on",
    r", without quotes or ": ", without ",
    r", without quotes| in square brackets": "",
    r"\[([-\d., e]+)\]": r"\1",
}
_PLACE = re.compile(r"([a-z_]+(?:\[\d+\])?(?:\.\w+(?:\[\d+\])?)*): (.*)", re.S)
_KEY = re.compile(r"\b([a-z_]+(?:\.[a-z_]+)*)( = (?=[-\d]|off))?")


def in_page_words(problem: str) -> str:
    return _replaced(problem, _OPTIONS)


def _replaced(text: str, patterns: Mapping[str, str]) -> str:
    """Outside quotation marks, which hold the user's own words."""
    parts = text.split('"')
    for pattern, words in patterns.items():
        parts[::2] = [re.sub(pattern, words, part) for part in parts[::2]]
    return '"'.join(parts)


def problems_of(error: InputError, draft: Draft) -> list[str]:
    if isinstance(error, OpenQuestions):
        return [in_page_words(f"{q.place}: {q.text}") for q in error.questions[:MAX_SHOWN]]
    return [_in_full(problem, draft) for problem in str(error).split("\n")]


def _in_full(problem: str, draft: Draft) -> str:
    key, message = design_fault(problem, draft)
    if not key:
        return in_page_words(problem)
    names = form.names(draft.written or {})
    within = (known for known in names if re.match(rf"{re.escape(known)}($|\[\d+\]$)", key))
    return f"Design, {names.get(next(within, key), key)}: {message}"


def design_fault(problem: str, draft: Draft) -> tuple[str, str]:
    """The key that a problem is about, if it is the design's, and the message for its field."""
    named = problem.startswith(f"{draft.name}, ")
    found = _PLACE.fullmatch(problem.removeprefix(f"{draft.name}, "))
    labels = form.labels(draft.written or {}) if found else {}
    if not found or not (named or found[1] in labels):
        return "", problem
    key, message = found.groups()
    by_name = {known.rpartition(".")[2]: label for known, label in labels.items()} | labels

    def as_label(word: re.Match[str]) -> str:
        # A key such as "doses" is also a word, and stays one unless it is given a value.
        if word[1] not in by_name or (word[1].isalpha() and not word[2]):
            return word[0]
        return f"“{by_name[word[1]]}”" + (" set to " if word[2] else "")

    parts = _replaced(message, _SYNTAX).split('"')
    parts[::2] = [_KEY.sub(as_label, part) for part in parts[::2]]
    hint = " “Suggest a prior…” can write one." if re.fullmatch(r"model\S*\.skeleton", key) else ""
    return key, '"'.join(parts) + hint
