"""A server's URL and key, kept apart from what may be shown or saved."""

from __future__ import annotations

import base64
import json
import os
import re
import urllib.request
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit, urlunsplit

from scenario.errors import SimulationError

KEY_VARIABLES = ("SCENARIO_API_KEY", "OPENAI_API_KEY")
_SECRET_PARAMETER = re.compile("key|token|secret|sig|pass|auth|code", re.IGNORECASE)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def find_key(given: str | None, variable: str | None) -> str:
    names = KEY_VARIABLES if variable is None else (variable,)
    key = (given or next(filter(None, map(os.environ.get, names)), "")).strip()
    if variable is not None and not key:
        raise SimulationError("The variable that `api_key_env` names is not set: set it to the server's API key.")
    if not (key.isascii() and key.isprintable()):
        raise SimulationError("The API key holds a line break or a character outside ASCII: copy it again.")
    return key


class Secrets:
    """Finds keys in text, also in the encodings in which a server may echo them."""

    def __init__(self, values: Iterable[str]) -> None:
        forms = {
            form
            for value in values
            for form in (value, quote(value, safe=""), json.dumps(value)[1:-1], value.replace("/", "\\/"))
        }
        self._forms = sorted(forms, key=len, reverse=True)

    def hide(self, text: str, shortest: int = 4) -> str:
        for form in self._forms:
            if len(form) >= shortest:
                text = text.replace(form, "[hidden]")
        return text


class Address:
    def __init__(self, url: str, key: str) -> None:
        try:
            parts = urlsplit(url)
            valid = bool(parts.hostname) and parts.port != 0 and not re.search(r"\s", url)
        except ValueError:
            valid = False
        if not valid:
            raise SimulationError("A model server's URL is malformed: write it as in http://localhost:8000/v1.")
        login, _, host = parts.netloc.rpartition("@")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") if parts.path.strip("/") else "/v1"
        query = parse_qsl(parts.query, keep_blank_values=True)
        private = [(name, value) for name, value in query if _SECRET_PARAMETER.search(name)]
        user, _, password = map(unquote, login.partition(":"))
        basic = base64.b64encode(f"{user}:{password}".encode()).decode() if login else ""

        self._base = urlunsplit((parts.scheme, host, path, "", ""))
        self._query = f"?{parts.query}" if parts.query else ""
        self.secrets = [key, password or user, basic, *(value for _, value in private)]
        self.label = Secrets([key]).hide(self._base, shortest=12)
        public = urlencode([pair for pair in query if pair not in private and pair[1] != key])
        self.public_url = f"{self.label}?{public}" if public else self.label
        self.headers = {"Content-Type": "application/json"}
        if basic or key:
            self.headers["Authorization"] = f"Basic {basic}" if basic else f"Bearer {key}"
        # Looked up once: aiohttp's own `trust_env` does it on a thread for every request.
        direct = parts.hostname in _LOOPBACK or urllib.request.proxy_bypass(host)
        self.proxy = None if direct else urllib.request.getproxies().get(parts.scheme)

    def url(self, path: str) -> str:
        return f"{self._base}{path}{self._query}"
