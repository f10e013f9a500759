"""Folding text: undoing its escapes, case and accents, and finding the way back to the original."""

from __future__ import annotations

import html
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterator

Span = tuple[int, int]

# Scripts written without spaces (Thai to Khmer, kana, Han) and Hangul, whose particles join the word before.
# Each of their characters is a token.
_UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_JOINED_TO_UNSPACED = "\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u1160-\u11ff\u3099\u309a"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not `\w`.
TOKEN = re.compile(rf"(?:[^\W_{_UNSPACED}]++|[{_INDIC}]++)++|[{_UNSPACED}][{_JOINED_TO_UNSPACED}]*+")
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())

_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe2f]")
_PLAIN_FORMS = {
    **dict(zip("øłđðħıŧ", "olddhit", strict=True)),
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    "−": "-",
    "≠": "!=",
    "—": "—",
    "\u200b": "",
    **dict.fromkeys("‘’ʼʻ´", "'"),
}


class _FoldedCharacters(dict[int, str]):
    """A table for `str.translate` that fills as it is used."""

    def __missing__(self, code: int) -> str:
        if len(self) > 50_000:
            self.clear()
        self[code] = folded = _fold_character(chr(code))
        return folded


def _fold_character(char: str) -> str:
    category = unicodedata.category(char)
    if char in _PLAIN_FORMS:
        return _PLAIN_FORMS[char]
    if category == "Nd" or "₀" <= char <= "₉":
        return str(unicodedata.digit(char))
    if category in _BY_CATEGORY:
        return _BY_CATEGORY[category]
    if category == "So" or char in "，；":  # `™` is not two more letters, and a Chinese comma groups no digits.
        return char
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold()))
    return "".join(_PLAIN_FORMS.get(part, part) for part in bare)


# Invisible characters vanish. A footnote mark or a fraction does not lengthen the number before it.
_BY_CATEGORY = {"Cf": "", "Pd": "-", "No": "\ufffd"}
_FOLDED = _FoldedCharacters()


def _from_json(escape: str) -> str:
    units = bytes.fromhex(escape.replace("\\", "").replace("u", ""))
    return units.decode("utf-16-be", "replace")


def _from_url(escape: str) -> str:
    try:
        return bytes.fromhex(escape.replace("%", "")).decode()
    except UnicodeDecodeError:
        return escape


_HEX = "[0-9a-fA-F]"
_TAIL = f"%[89abAB]{_HEX}"
_ESCAPE = re.compile(
    # Backslashes pile up when JSON is put inside JSON.
    rf"(?P<colour>(?:\x1b|(?<!\\)\\++u001[bB])\[[0-9;]{{0,24}}[mK])"
    rf"|(?P<json>(?<!\\)\\++u(?:[dD][89abAB]{_HEX}{{2}}\\++u(?=[dD][c-fC-F]))?{_HEX}{{4}})"
    rf"|(?P<url>%[2-7]{_HEX}|%0[9aAdD]|%[cdCD]{_HEX}{_TAIL}|%[eE]{_HEX}(?:{_TAIL}){{2}}|%[fF]{_HEX}(?:{_TAIL}){{3}})"
    rf"|(?P<html>&(?:#[0-9]{{1,7}}|#[xX]{_HEX}{{1,6}}|[a-zA-Z]{{2,8}});)"
)
_DECODERS: dict[str | None, Callable[[str], str]] = {
    "colour": lambda escape: "",
    "json": _from_json,
    "url": _from_url,
    "html": html.unescape,
}


def _decode(escape: re.Match[str]) -> str:
    return _DECODERS[escape.lastgroup](escape[0])


def _may_have_escapes(text: str) -> bool:
    return "%" in text or "\\u" in text or "&" in text or "\x1b" in text


def fold_characters(text: str) -> str:
    """`text` in lower case and without accents."""
    return text.lower() if text.isascii() else text.translate(_FOLDED)


def fold(text: str) -> str:
    """`text` with its JSON, URL and HTML escapes undone, in lower case and without accents."""
    return fold_characters(_ESCAPE.sub(_decode, text) if _may_have_escapes(text) else text)


def squash(folded: str) -> str:
    """The tokens of folded text, run together."""
    if folded.isascii():
        return folded.encode().translate(None, _NOT_ALPHANUMERIC).decode()
    return "".join(TOKEN.findall(folded))


def unfold(text: str, spans: list[Span]) -> list[Span]:
    """Spans of `fold(text)` as spans of `text`."""
    if not spans or (text.isascii() and not _may_have_escapes(text)):
        return spans
    starts, ends = array("q"), array("q")
    for start, end, width in _pieces(text):
        if not width and ends:
            ends[-1] = end  # An accent belongs to its letter.
        for _ in range(width):
            starts.append(start)
            ends.append(end)
    return [(starts[start], ends[end - 1]) for start, end in spans]


def _pieces(text: str) -> Iterator[tuple[int, int, int]]:
    """Each character or escape of `text`: its start, its end, and its length when folded."""
    done = 0
    for escape in [*_ESCAPE.finditer(text), None]:
        for index in range(done, escape.start() if escape else len(text)):
            yield index, index + 1, len(_FOLDED[ord(text[index])])
        if escape:
            yield *escape.span(), len(fold_characters(_decode(escape)))
            done = escape.end()
