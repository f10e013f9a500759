"""Which punctuation is part of an answer, and which only dresses it. All text here is folded."""

from __future__ import annotations

import re

from scenario_compiler.text.folds import TOKEN

_CURRENCIES = "$€£¥₹₩₽"
_CODES = "(?:usd|eur|gbp|cny|jpy|inr|chf)"
_UNITS = frozenset(_CURRENCIES + "%‰°¢")
_DRESS = r"\s*_`\"'“”„«»「」『』()\[\]{}✅✓✔"
_BEFORE_A_NUMBER = re.compile(rf"[{_DRESS}{_CURRENCIES}•:=#]*+(?:{_CODES} ?)?\+?[{_CURRENCIES}]?")
_AFTER_A_NUMBER = re.compile(rf"(?: ?{_CODES})?[{_DRESS}{_CURRENCIES}.,;:?。，；।]*+")

_ABBREVIATION = re.compile(r"(?<![\w./@-])(?:(?:[a-z]{1,2}\.){1,8}[a-z]\.|[a-z](?:\.[a-z]){2,}+)(?![\w/@-])")
# Each is replaced by what follows it before signs are read.
_SAME_THING = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"^\s*+(?:[-+>•]|#{1,6})\s++(?![0-9.])", ""),  # A bullet, a quotation or a heading.
        (r"(?<![\w)])\*{2,3}|\*{2,3}(?![\w(])|[`\"'“”„«»]", ""),
        (r"^<(\w++[:@.]\S*)>$", r"\1"),
        (r"(?<=\w)/?[\s.,;:?。]*+$|(?<=\))[\s.,;]++$", ""),  # The end of a sentence, or of a folder's name.
        (r"(?<=\b[0-9]{4})/(?=[0-9]{2}(?:[0-9]{2})?$)", "-"),  # A season.
        (r"^([^(\[{,]*[0-9]),(?=[0-9]{1,2}(?![0-9,])|[0-9]{4})", r"\1."),  # A decimal comma.
        ("[×·]", "*"),
        ("÷", "/"),
        ("<=", "≤"),
        (">=", "≥"),
    )
]
# These count in any answer: `<10`, `C#`, `A-`, `-5 kg`, `4!`, `a_b`, `a/b`, `a.py`, `.env`, `$HOME`, `*.py`.
_SIGN = re.compile(
    r"[<>±+=~^|@\\/_¬✗✘❌\u2200-\u22ff]|!(?==)|(?<=[0-9])!|(?<=[a-z])#|\$(?=[a-z{])|(?<=\w)[?#](?=\w)|(?<=[\w:]):(?=[\w/:])"
    r"|\.(?=[\w/]|\./)|(?<=[a-z0-9])-(?=\W*+$)|(?<![\w-])(?:--?(?=[\w.√($€£])|^-(?= ))"
    r"|(?<=[\w)])\*++(?=[\w(])|(?<=[\w)] )\*(?= [\w(])|\*(?=\.\w)|(?<=/)\*"
)
# These count too in a formula, a path or an identifier.
_STRICT_SIGN = re.compile(rf"{_SIGN.pattern}|[-()\[\]{{}}]|(?<=[a-z]) (?=[a-z])")
_WORD = re.compile(r"[^\W\d]{2}|[^\W\d\x00-\u04ff]")
_SERIAL = re.compile(r"(?=\S*[0-9])(?=\S*[a-z])\w++(?:-\w++)++")
_OPENERS, _CLOSERS = "([{", ")]}"


def only_dress(before: str, after: str) -> bool:
    """Whether what stands around a number or a date leaves its meaning as it is."""
    is_measure = after.startswith(("'", '"')) and after[0] not in before  # Feet, inches or minutes.
    return bool(_BEFORE_A_NUMBER.fullmatch(before) and _AFTER_A_NUMBER.fullmatch(after)) and not is_measure


def signs_agree(given: str, right: str, is_code: bool) -> bool:
    """Whether two texts that have the same letters and digits also mean the same."""
    if not _units_agree(given, right):
        return False
    given, right = _plain(given), _plain(right)
    if is_code and not any(map(str.isalpha, right)):
        # People part a phone or card number as they like.
        given, right = (re.sub(r"(?<=[0-9)])[-./ ]", " ", text) for text in (given, right))
        return _signs(given, _SIGN) == _signs(right, _SIGN)
    if not right.startswith("_") and (emphasis := re.fullmatch(r"(_{1,3})(.+?)\.?\1", given)):
        given = emphasis[2]
    if not _is_strict(right):
        return not _signs(given, _SIGN)
    if not set(right) & set(_OPENERS + _CLOSERS):
        given = given.lstrip(_OPENERS + " ").rstrip(_CLOSERS + " .")
    return _signs(given, _STRICT_SIGN) == _signs(right, _STRICT_SIGN)


def _units_agree(given: str, right: str) -> bool:
    """A unit may be left out, but not changed. Only a currency may be added."""
    ours, theirs = _UNITS.intersection(given), _UNITS.intersection(right)
    return ours <= (theirs or set(_CURRENCIES))


def _plain(text: str) -> str:
    text = _ABBREVIATION.sub(lambda found: found[0].replace(".", ""), text)
    for pattern, plain in _SAME_THING:
        text = pattern.sub(plain, text)
    return text.strip()


def _is_strict(right: str) -> bool:
    return bool(_SIGN.search(right) or _SERIAL.fullmatch(right)) or not _WORD.search(right)


def _signs(text: str, pattern: re.Pattern[str]) -> list[tuple[int, str]]:
    """Each sign, and how many letters and digits stand before it."""
    signs, place, done = [], 0, 0
    for sign in pattern.finditer(text):
        place += sum(map(len, TOKEN.findall(text, done, sign.start())))
        done = sign.end()
        signs.append((place, sign[0]))
    return signs
