"""Keeps a server's credentials out of traces, errors and logs."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote, unquote_plus, urlsplit

_SHORTEST = 6  # A shorter value, such as `1` or `debug`, would be found in ordinary text.
_SHORTEST_IN_PATH = 16
_CREDENTIAL = re.compile("key|token|secret|pass|auth|credential|cookie|dsn", re.IGNORECASE)
_LOGGERS = ("httpx2", "mcp.client.stdio", "mcp.client.streamable_http")


class Secrets(logging.Filter):
    def __init__(self, values: Iterable[str]) -> None:
        super().__init__()
        self.values = {form for value in values if len(value) >= _SHORTEST for form in (value, json.dumps(value)[1:-1])}

    def hidden(self, text: str) -> str:
        for value in sorted(self.values, key=len, reverse=True):
            text = text.replace(value, "[secret]")
        return text

    def hidden_in_lines(self, text: str) -> str:
        """Also where a server's logger has wrapped one over two lines."""
        for value in sorted(self.values, key=len, reverse=True):
            text = re.sub(r"\s*+".join(map(re.escape, "".join(value.split()) or value)), "[secret]", text)
        return text

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.hidden(record.getMessage()), None
        if record.exc_info:
            record.exc_text, record.exc_info = self.hidden(logging.Formatter().formatException(record.exc_info)), None
        return True

    def hide_in_logs(self) -> None:
        """The HTTP client logs each URL whole."""
        if not self.values <= _logged.values:
            _logged.values = _logged.values | self.values
            for name in _LOGGERS:
                logging.getLogger(name).addFilter(_logged)


_logged = Secrets(())


def credentials(env: Mapping[str, str], headers: Mapping[str, str], url: str) -> list[str]:
    """What must not show even in a tool's reply. Other variables may well belong there, as a folder does."""
    parts = urlsplit(url)
    in_url = [parts.password or parts.username or "", *(pair.rpartition("=")[2] for pair in parts.query.split("&"))]
    in_url += [segment for segment in parts.path.split("/") if len(segment) >= _SHORTEST_IN_PATH]
    return [
        *(value for name, value in env.items() if _CREDENTIAL.search(name)),
        *(found[1] for value in env.values() if (found := re.search(r"://[^/:@]*:([^/@]+)@", value))),
        *(form for value in headers.values() for form in (value, value.rpartition(" ")[2])),
        *(form for value in in_url for form in (value, unquote(value), unquote_plus(value))),
    ]
