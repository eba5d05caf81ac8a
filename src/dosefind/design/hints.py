"""What an unknown key was probably meant to be: one of this table's, or one of another's."""

from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from typing import NamedTuple

from dosefind.core.wording import listed

TOP = "the top of the file, above the first [table]"
ALIKE, SIMILAR = 0.85, 0.65
"""The likeness, from 0 to 1, of a key and its misspelling; and the least that is worth a guess."""


class Home(NamedTuple):
    key: str
    place: str
    is_header: bool = False
    """Is its value a listing's header? Such keys are everyday words, like cohort and dose."""


def unknown_key(key: str, value: object, known: Sequence[str], homes: Sequence[Home]) -> str:
    """`known` are the keys of the table that it is in, and `homes` those of the whole design."""
    typed = key[:60].lower().replace("-", "_").replace(" ", "_")
    here = _likeliest(typed, known)
    others = [
        h for h in homes if h.key not in known and (isinstance(value, str) or not h.is_header)
    ]
    elsewhere = [home for home in others if home.key == typed]
    if not here:
        rules = [home for home in others if not home.is_header]
        near = [] if elsewhere else _likeliest(typed, [home.key for home in rules])
        elsewhere += [home for home in rules if home.key in (*near, f"max_{typed}")]
        if {home.key for home in elsewhere} == {key}:
            return f"does not belong here. Move it to {listed((h.place for h in elsewhere), 'or')}."
    guesses = [*here, *(f"{h.key} {'at' if h.place == TOP else 'in'} {h.place}" for h in elsewhere)]
    if guesses := guesses[:4] or get_close_matches(typed, known, 1, SIMILAR):
        return f"is not a known key. Did you mean {listed(guesses, 'or')}?"
    return f"is not a known key. The keys here are {', '.join(known)}."


def _likeliest(typed: str, keys: Sequence[str]) -> list[str]:
    """The one that is spelt alike; or else those that have all its words, or only its words."""
    words = set(typed.split("_"))
    sharing = (
        k for k in dict.fromkeys(keys) if words <= (own := set(k.split("_"))) or own <= words
    )
    ranked = sorted(sharing, key=lambda each: -SequenceMatcher(None, typed, each).ratio())
    return get_close_matches(typed, keys, 1, ALIKE) or ranked[:1]
