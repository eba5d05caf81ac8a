"""What passes between the page, the server and the workers."""

from collections.abc import Callable
from typing import Any, TypeAlias

Message: TypeAlias = dict[str, Any]
Opening: TypeAlias = Callable[[], Message]
"""Gives a new page what it opens on."""

MAX_UPLOAD = 5_000_000
MAX_MESSAGE = 8 * MAX_UPLOAD
"""Bytes in one request, which holds several files, some both as they came and as text."""
