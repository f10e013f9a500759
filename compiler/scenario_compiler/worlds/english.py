"""English words for the names of kinds and fields, which may be anything."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from scenario_compiler.text.folds import fold_characters
from scenario_compiler.worlds import vocabulary

Sort = Literal["date", "number", "list", "other"]

_WORD_BREAK = re.compile(r"[\s_]+|(?<=[a-z])(?=[A-Z][a-z])")
# What follows the noun that takes the plural: "chiefs of staff", "attorneys general".
_COMPLEMENT = re.compile(r"( (?:of|in|at) |-(?:of|in|at)-|-(?=(?:by|up)$)| (?=martial$)|(?<=attorney) (?=general$))")
_ENDINGS = [(re.compile(f"{ending}$"), replacement) for ending, replacement in vocabulary.PLURAL_ENDINGS]
_VOWEL_SOUND = re.compile(
    r"hour|heir|hono|honest|8|1[18](?![0-9])|(?!e[uw]|one\b|once|uni(?![nm]|de)|unanim|uk|u[bcfrstv][aeiou])[aeiou]"
)


class Verb(NamedTuple):
    """What an entity does: `reports to`, `report to`, and for a question `does` and `report to`."""

    singular: str
    plural: str
    helper: str
    rest: str

    @property
    def doing(self) -> str:
        """The verb with its value as the subject, if it has such a form: `owns`, for `is owned by`."""
        participle, _, link = self.rest.partition(" ")
        return vocabulary.DOERS.get(participle, participle) if link == "by" and self.helper in ("is", "was") else ""

    @classmethod
    def being(cls, helper: str, rest: str) -> Verb:
        return cls(f"{helper} {rest}", f"{'were' if helper == 'was' else 'are'} {rest}", helper, rest)


@dataclass(frozen=True)
class Words:
    """The words for one field."""

    noun: str
    unit: str = ""
    verb: Verb | None = None
    """Takes the value as its object: `was made by`."""
    event: Verb | None = None
    """Happened at the time that is the value: `was founded`."""

    @property
    def counted(self) -> str:
        """What the field counts, if it is a count."""
        return self.noun.removeprefix("number of ") if self.noun.startswith("number of ") else ""

    @property
    def measure(self) -> str:
        return f"{self.noun} in {self.unit}" if self.unit else self.noun


def split_words(name: str) -> list[str]:
    words = [word for word in _WORD_BREAK.split(name) if word] or [name]
    shouted = name.isupper() and len(name) > 4
    return [word if word.isupper() and len(word) > 1 and not shouted else word.lower() for word in words]


@lru_cache(maxsize=4096)
def kind_noun(name: str) -> str:
    return _spelled(split_words(name))


def is_occasion(kind: str) -> bool:
    return split_words(kind)[-1] in vocabulary.OCCASIONS


def is_label(field: str) -> bool:
    return split_words(field)[-1].lower() in vocabulary.LABELS


def adds_up(field: str) -> bool:
    """Whether people would ask for the sum of a numeric field, as of budgets but not of years or speeds."""
    words = field_words(field, "number")
    is_amount = words.counted or words.noun.rpartition(" ")[2] in vocabulary.AMOUNTS
    return bool(is_amount) and words.unit != "percent" and "per" not in split_words(field)


def plural(noun: str) -> str:
    head, link, rest = _COMPLEMENT.split(noun, 1) if _COMPLEMENT.search(noun) else (noun, "", "")
    before, last = re.split(r"(?=[^ -]*$)", head, maxsplit=1)
    word = last.lower()
    if last.isupper() and len(last) > 1:
        return f"{head}s{link}{rest}"
    many = _plural_word(word)
    cased = "".join(old if old.lower() == new else new for old, new in zip(last.ljust(len(many)), many, strict=False))
    return before + cased + link + rest


def _plural_word(word: str) -> str:
    if word in vocabulary.PLURALS:
        return vocabulary.PLURALS[word]
    if not word or not word.isascii() or is_plural(word) or word in vocabulary.UNCHANGED:
        return word
    for ending, replacement in _ENDINGS:
        if ending.search(word):
            return ending.sub(replacement, word)
    return word + "s"


def indefinite(noun: str) -> str:
    """The noun after "a" or "an", by its first sound."""
    first = re.split("[ -]", noun, maxsplit=1)[0]
    is_spelt_out = re.fullmatch("[A-Za-z][0-9]*|[A-Z]{2,3}[0-9]*|[A-Z][^a-zAEIOU]{2}[A-Z0-9]*", first)
    has_vowel = first[0].upper() in "AEFHILMNORSX" if is_spelt_out else _VOWEL_SOUND.match(fold_characters(first))
    return f"{'an' if has_vowel else 'a'} {noun}"


def is_plural(word: str) -> bool:
    return (
        word.endswith("s") and not word.endswith(("ss", "us", "is", "news", "ics")) and word not in vocabulary.SINGULARS
    )


@lru_cache(maxsize=4096)
def field_words(field: str, sort: Sort, kind: str = "") -> Words:
    words = split_words(field)
    if sort == "date" and kind and is_occasion(kind) and words in (["date"], [*split_words(kind), "date"]):
        return Words("date", event=Verb("took place", "took place", "did", "take place"))
    found = next(filter(None, (reader(words) for reader in _READERS.get(sort, []))), None)
    return found or _relation(words) or Words(_spelled(words))


def _spelled(words: list[str]) -> str:
    return " ".join(vocabulary.SPELLINGS.get(word, word) for word in words).replace("on call", "on-call")


def _is_participle(word: str) -> bool:
    return word in vocabulary.PARTICIPLES or (word.endswith("ed") and not word.endswith("eed") and len(word) > 4)


def _time(words: list[str], unit: str = "date") -> Words | None:
    core = [word for word in words if word not in ("date", "year", "of", "on", "at", "in")]
    if event := vocabulary.EVENTS.get(" ".join(core)):
        noun, past, base = event
        verb = Verb(past, past, "did", base) if base else Verb.being("was", past)
        return Words(f"{noun} {unit}".strip(), event=verb)
    if core and _is_participle(core[-1]):
        return Words(f'"{" ".join(core)}" {unit}', event=Verb.being("was", " ".join(core)))
    if not core:
        return Words(unit)
    return None if unit in words or words[-1] in vocabulary.TIMES else Words(f"{_spelled(core)} {unit}")


def _year(words: list[str]) -> Words | None:
    is_year = "year" in (words[0], words[-1]) or " ".join(words).removesuffix(" in") in vocabulary.YEARS
    return _time(words, "year") if is_year and "per" not in words else None


def _measure(words: list[str]) -> Words | None:
    if len(words) < 2 or words[-1].lower() not in vocabulary.UNITS or "per" in words:
        return None
    unit, quantity = vocabulary.UNITS[words[-1].lower()]
    head = words[:-2] if words[-2] == "in" and len(words) > 2 else words[:-1]
    return Words(_spelled(head if head[-1] in vocabulary.QUANTITIES or not quantity else [*head, quantity]), unit)


def _count(words: list[str]) -> Words | None:
    if len(words) > 1 and words[0] in ("n", "num", "number"):
        return Words(f"number of {_spelled([word for word in words[1:] if word != 'of'])}")
    if len(words) > 1 and words[-1] == "count":
        return Words(f"number of {plural(_spelled(words[:-1]))}")
    is_tally = is_plural(words[-1]) or (len(words) == 2 and is_plural(words[0]) and _is_participle(words[1]))
    return Words(f"number of {_spelled(words)}") if is_tally and words[-1] not in vocabulary.QUANTITIES else None


def _relation(words: list[str]) -> Words | None:
    phrase = " ".join(words)
    if phrase in vocabulary.RELATIONS:
        return Words(vocabulary.RELATIONS[phrase])
    quoted = f'"{phrase}" value'
    if len(words) < 2 or words[-1] not in vocabulary.PREPOSITIONS:
        return Words(quoted) if len(words) == 1 and _is_participle(phrase) else None
    first, rest = words[0], " ".join(words[1:])
    if first in ("is", "was"):
        return Words(quoted, verb=Verb.being(first, rest))
    if first in vocabulary.ACTIVE:
        return Words(quoted, verb=Verb(phrase, phrase, "did", f"{vocabulary.ACTIVE[first]} {rest}"))
    if _is_participle(words[-2]):
        return Words(quoted, verb=Verb.being("is" if words[-2] in vocabulary.LASTING else "was", phrase))
    if is_plural(first):
        base = re.sub("(?<=ch|sh|ss|go|do)es$|s$", "", re.sub("(?<=..)ies$", "y", first))
        return Words(quoted, verb=Verb(phrase, f"{base} {rest}", "does", f"{base} {rest}"))
    if first == "part" or words[-1] != "of":
        return Words(quoted, verb=Verb.being("is", phrase))
    one = indefinite(phrase)
    return Words(quoted, verb=Verb(f"is {one}", f"are {plural(' '.join(words[:-1]))} of", "is", one))


_READERS: dict[Sort, list[Callable[[list[str]], Words | None]]] = {"date": [_time], "number": [_year, _measure, _count]}
