"""Each patient's response. Only a design that uses responses asks about them."""

from dataclasses import replace

from dosefind.core.settings import show
from dosefind.core.trial import Response
from dosefind.files.listings import cells
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.listing import Listing

_WORDS: dict[Response, str] = {
    "yes": "cr|pr|complete response|partial response|responder|response",
    "no": "sd|pd|stable disease|progressive disease|progression|non responder|no response"
    "|non cr non pd",
    "pending": "too early|not assessed|not yet assessed|not done|upr|ucr",
}
_RESPONSES: dict[str, Response] = {word: answer.value for word, answer in cells.ANSWERS.items()}  # type: ignore[misc]
_RESPONSES |= {word: meant for meant, words in _WORDS.items() for word in words.split("|")}


def response(text: str) -> Response:
    """A blank is pending, and so is a response that is not yet confirmed."""
    if cells.fold(text) == "none":
        return "no"
    if cells.is_missing(text):
        return "pending"
    if found := _RESPONSES.get(cells.word_of(text)):
        return found
    raise ValueError("is not a response. Write yes (CR, PR), no (SD, PD), pending or NE.")


def _if_clear(text: str) -> Response | None:
    try:
        return response(text)
    except ValueError:
        return None


def with_responses(listing: Listing, counted: Counted) -> Counted:
    needed = listing.wanted.responses
    if "response" not in listing:
        if needed and counted.records and "dlts" in listing:
            listing.ask_about("the design uses each patient's response. Write one row per patient.")
        elif needed and counted.records:
            listing.ask_about(
                "the design uses responses, and there is no column for them among the headers "
                f'{show(listing.grid.header)}. Head one "response", or name it under [columns].'
            )
        return counted
    found = listing.parse("response", response if needed else _if_clear, None)
    records = {
        row: record._replace(response="pending" if row in counted.rolled_back else found[row])
        for row, record in counted.records.items()
    }
    return replace(counted, records=records)
