"""Finding numbers in folded text, however they are spelled."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal

from scenario_compiler.text.folds import Span

Found = Iterator[tuple[Decimal, Span]]

_CURRENCIES = "|".join(f"(?<={code})" for code in ("usd", "eur", "gbp", "cny", "rmb", "jpy", "inr", "chf"))
_START = rf"(?:(?<![a-z0-9])|{_CURRENCIES})"
# A unit may follow (`10kg`), but not the rest of an identifier (`10ab3f`).
_END = r"(?![a-z]*+[0-9])"
_CHAIN = re.compile(
    r"(?:(?<![\w.)\]])\.)?[0-9]++(?:[.,'_][0-9]++)*+(?:e[-+]?[0-9]{1,3}(?![a-z0-9]))?",
)
_STARTS_HERE = re.compile(_START)
_ENDS_HERE = re.compile(rf"{_END}|(?:k?m|cm|mm|ft)[23](?![a-z0-9])|x[0-9]|t[0-9]{{2}}:")
_SPACED = re.compile(r"(?<![a-z0-9.,])[1-9][0-9]{0,2}(?: [0-9]{3}(?![0-9])){1,8}(?:[.,][0-9]++)?")
_PLAIN = re.compile(r"(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?|\.[0-9]++)(?:e[-+]?[0-9]{1,3})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:(?:[,'_ ][0-9]{3})++|(?:,[0-9]{2}(?=,))++,[0-9]{3})(?:\.[0-9]++)?")
_DECIMAL_COMMA = re.compile(r"(?:0|[1-9][0-9]*+|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})++),[0-9]++")
_GROUPED_BY_POINTS = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{3}){2,}+")
_LIST_ITEM = re.compile(r"[^,_']+")
_AFTER_AN_ITEM = re.compile(r"(?<=[\[,])|(?<=[\[,]-)|(?<=[0-9]{4}-[0-9]{2}-)")
_BEFORE_AN_ITEM = re.compile(r",\S")
_MINUS = re.compile(r"(?:(?<![a-z0-9)\]%-])-[$€£¥]?|(?<![a-z])(?:minus|negative) )\Z")

_POWERS = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "lakh": 5, "crore": 7}
_POWERS |= {"mn": 6, "mln": 6, "mio": 6, "mil": 6, "bn": 9, "bln": 9, "tn": 12}
_POWERS |= {"千万": 7, "百万": 6, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_LETTER_POWERS = {"k": 3, "m": 6, "b": 9, "t": 12}
_POWER = re.compile(rf"[ -]?({'|'.join(_POWERS)})s?(?![a-z])| ?([{''.join(_LETTER_POWERS)}])(?![a-z0-9])")
_MAY_BE_A_UNIT = re.compile(r"[0-9] ?[mbt]\Z")
_MONEY = re.compile(rf"(?:(?<=[$€£¥₹])|(?<=[$€£¥₹] )|{_CURRENCIES})|-[$€£¥]")

_SMALL = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = {word: value for value, word in enumerate(_SMALL.split())}
_WORD_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_WORD_FOR = {value: word for word, value in _WORD_VALUES.items()}
_DIGIT_WORDS = "|".join(_SMALL.split()[1:10])
_UNDER_100 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -](?:{_DIGIT_WORDS})\b)?|{_SMALL.replace(' ', '|')})\b"
_UNDER_1000 = (
    rf"(?:{_UNDER_100}|a(?= (?:hundred|thousand|million|billion)\b))(?:[ -]hundred\b(?:[ -](?:and[ -])?{_UNDER_100})?)?"
)
_IN_WORDS = re.compile(
    rf"\b{_UNDER_1000}(?:[ -](?:thousand|million|billion)\b(?:,?[ -](?:and[ -])?{_UNDER_1000})?){{0,3}}", re.ASCII
)


def as_decimal(number: int | float) -> Decimal:
    """A fraction is cut to 15 digits, so that `0.1 + 0.2` is `0.3`."""
    return Decimal(number if isinstance(number, int) else repr(number) if number.is_integer() else f"{number:.15g}")


def _decimal(digits: str) -> Decimal:
    return as_decimal(float(digits)) if "." in digits.rstrip("0").rstrip(".") and len(digits) > 15 else Decimal(digits)


def read_number(spelling: str) -> Decimal | None:
    """The number that unsigned digits and separators spell. `4,200` is 4200, `4.200` is 4.2 and `4,2` is 4.2."""
    if _PLAIN.fullmatch(spelling):
        return _decimal(spelling)
    if _GROUPED.fullmatch(spelling):
        return _decimal(re.sub("[,'_ ]", "", spelling))
    if _DECIMAL_COMMA.fullmatch(spelling) or _GROUPED_BY_POINTS.fullmatch(spelling):
        return _decimal(re.sub("[.' ]", "", spelling).replace(",", "."))
    return None


def significant_digits(number: Decimal) -> str:
    """Digits that every spelling of `number` in figures has in a row. Rounding may have changed a float's last."""
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0") or "0"
    return digits if number == number.to_integral_value() else digits[:-1]


def first_words(number: Decimal) -> tuple[str, ...]:
    """Words of which every spelling of `number` in English words has one."""
    if not number.is_finite() or number != number.to_integral_value() or number.adjusted() >= 12:
        return ()
    whole = abs(int(number))
    if whole < 100:
        return (_WORD_FOR[whole if whole < 20 else whole - whole % 10],)
    return ("hundred", "thousand", "illion")


def find_in_figures(folded: str) -> Found:
    for chain in _CHAIN.finditer(folded):
        start, end = chain.span()
        number = read_number(chain[0])
        if number is not None:
            yield from _in_context(folded, number, start, end)
        if not chain[0].isdigit() and (number is None or _may_be_a_list(folded, chain)):
            for item in _LIST_ITEM.finditer(folded, start, end):
                if _PLAIN.fullmatch(item[0]):
                    yield from _in_context(folded, _decimal(item[0]), *item.span())
    for chain in _SPACED.finditer(folded):
        if (number := read_number(chain[0])) is not None:
            yield from _in_context(folded, number, *chain.span())


def _may_be_a_list(folded: str, chain: re.Match[str]) -> bool:
    """Whether the commas of a number could as well part the items of `[100,200]` or of a CSV row."""
    if "," not in chain[0]:
        return False
    in_a_row = _AFTER_AN_ITEM.match(folded, chain.start()) or _BEFORE_AN_ITEM.match(folded, chain.end())
    return (
        bool(in_a_row)
        or not _STARTS_HERE.match(folded, chain.start())
        or not (_GROUPED.fullmatch(chain[0]) or "." in chain[0])
    )


def _in_context(folded: str, number: Decimal, start: int, end: int) -> Found:
    """The readings of the figures at a place, given the sign before them and the word after."""
    if not (_STARTS_HERE.match(folded, start) and _ENDS_HERE.match(folded, end)):
        return
    number, start = _signed(folded, number, start)
    yield number, (start, end)
    if (power := _POWER.match(folded, end)) and abs(number.adjusted()) < 100:
        yield number.scaleb(_POWERS[power[1]] if power[1] else _LETTER_POWERS[power[2]]), (start, power.end())


def may_end_in_a_unit(folded: str, span: Span) -> bool:
    """Whether a number was read as `5M`, where the text may have had `5m`. In `$5m` the letter is no unit."""
    return bool(_MAY_BE_A_UNIT.search(folded, *span)) and not _MONEY.match(folded, span[0])


def _signed(folded: str, number: Decimal, start: int) -> tuple[Decimal, int]:
    minus = _MINUS.search(folded, max(0, start - 9), start)
    return (number.copy_negate(), minus.start()) if minus else (number, start)


def find_in_words(folded: str) -> Found:
    for phrase in _IN_WORDS.finditer(folded):
        total = group = 0
        for word in re.findall("[a-z]+", phrase[0]):
            if word in _POWERS:
                total, group = total + group * 10 ** _POWERS[word], 0
            else:
                group = group * 100 if word == "hundred" else group + _WORD_VALUES.get(word, word == "a")
        number, start = _signed(folded, Decimal(total + group), phrase.start())
        yield number, (start, phrase.end())
