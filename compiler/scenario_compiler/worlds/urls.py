"""Which spellings of a URL name the same page."""

from __future__ import annotations

import re
import unicodedata
from urllib.parse import unquote

_SCHEME = re.compile(r"^(?:https?:)?//", re.IGNORECASE)
_PARTS = re.compile(r"([^/?]*)([^?]*)\??(.*)", re.DOTALL)
_USUAL_PORT = re.compile(r":(?:80|443)$")


def canonical(url: str) -> str:
    """`url` without its scheme, `www.`, trailing slash, fragment or escapes. Only the host ignores case."""
    bare = _SCHEME.sub("", url.strip().strip("<>").partition("#")[0])
    parts = _PARTS.fullmatch(bare)
    assert parts
    host = _USUAL_PORT.sub("", parts[1].lower()).removeprefix("www.").rstrip(".")
    rest = parts[2].rstrip("/") + ("?" + parts[3] if parts[3] else "")
    return unicodedata.normalize("NFC", host + unquote(rest))
