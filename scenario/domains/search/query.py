"""Turns pages and queries into terms. Any text is a valid query."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from scenario_compiler.text.dates import MONTHS, find_dates
from scenario_compiler.text.folds import TOKEN, fold_characters
from scenario_compiler.worlds.urls import canonical

Term = tuple[str, ...]
"""Tokens that must stand together."""

# Real engines also read only the start of a long query.
_QUERY_CHARS = 2_000
_MOST_TERMS = 64

_TOKEN = re.compile(rf"[0-9]+\.[0-9]+(?![0-9a-z]|\.[0-9])|{TOKEN.pattern}")
_ASCII_TOKEN = re.compile(r"[0-9]+\.[0-9]+(?![0-9a-z]|\.[0-9])|[0-9a-z]+")  # The same on ASCII, and quicker.
_THOUSANDS = re.compile(r",(?<=[0-9],)(?=[0-9]{3}(?![0-9]))")
_POSSESSIVE = re.compile(r"'s\b")
_YEAR = re.compile("[0-9](?<![0-9]{2})[0-9]{3}(?![0-9])")  # It starts with a digit, which `re` can skip ahead to.
_DATE_REACH = 22
_PART = re.compile(
    r'(?P<minus>(?<!\S)-(?=[^\W\d]|"))?(?P<operator>site:|intitle:)?(?:"(?P<quoted>[^"]*)"|(?P<word>[^\s"]+))',
    re.IGNORECASE,
)
_QUOTES = str.maketrans(dict.fromkeys("“”„«»「」『』＂", '"'))
_MONTHS = [month.lower() for month in MONTHS]
_SINGULARS = {"people": "person", "children": "child", "men": "man", "women": "woman"}
_COMMON = """a an and are as at be by can did do does for from had has have how i in is it its me of on or please that
the their there this to was were what when where which who whom whose with you"""
STOP_WORDS = frozenset(_COMMON.split())


def tokens(text: str) -> list[str]:
    """The words of `text`, folded, with one spelling for each number and date."""
    # By lines, since one accent makes folding slow for all the text that it is in.
    folded = "\n".join(map(fold_characters, text.split("\n")))
    folded = _THOUSANDS.sub("", _POSSESSIVE.sub("", _respell_dates(folded)))
    found = (_ASCII_TOKEN if folded.isascii() else _TOKEN).findall(folded)
    return list(map(_SINGULARS.get, found, found))


def _respell_dates(folded: str) -> str:
    pieces, done = [], 0
    # Looking only around years is several times quicker than looking everywhere.
    for year in _YEAR.finditer(folded):
        start = max(done, year.start() - _DATE_REACH)
        for day, (left, right) in find_dates(folded[start : year.end() + _DATE_REACH]):
            if start + left <= year.start() < start + right:
                pieces += [folded[done : start + left], f" {day.day} {_MONTHS[day.month - 1]} {day.year} "]
                done = start + right
                break
    return "".join([*pieces, folded[done:]])


@dataclass
class Query:
    words: list[str] = field(default_factory=list)
    """Its tokens in order, less operators and what is excluded."""
    wanted: list[Term] = field(default_factory=list)
    required: list[Term] = field(default_factory=list)
    in_title: list[Term] = field(default_factory=list)
    excluded: list[Term] = field(default_factory=list)
    sites: list[str] = field(default_factory=list)
    other_sites: list[str] = field(default_factory=list)
    any_phrase: bool = False
    """Whether `OR` makes one quoted phrase enough."""

    def allows(self, url: str) -> bool:
        """Whether a canonical URL passes the `site:` operators."""
        is_inside = not self.sites or any(_is_on(url, site) for site in self.sites)
        return is_inside and not any(_is_on(url, site) for site in self.other_sites)


def parse(text: str) -> Query:
    query, loose = Query(), []
    for part in _PART.finditer(text[:_QUERY_CHARS].translate(_QUOTES)):
        body, operator = part["word"] or part["quoted"], (part["operator"] or "").lower()
        if operator == "site:":
            (query.other_sites if part["minus"] else query.sites).append(canonical(body).lower().lstrip("*."))
        elif part["word"] == "OR":
            query.any_phrase = True
        elif part["word"] and not (part["minus"] or operator):
            loose.append(body)  # A date spans several of these.
        elif term := tuple(tokens(body)):
            (query.excluded if part["minus"] else query.in_title if operator else query.required).append(term)
    words = tokens(" ".join(loose))
    query.words = [token for term in query.required + query.in_title for token in term] + words
    query.wanted = list(dict.fromkeys(_terms(words)))[:_MOST_TERMS]
    for terms in (query.required, query.in_title, query.excluded):
        del terms[_MOST_TERMS:]
    return query


def _terms(words: list[str]) -> list[Term]:
    terms: list[Term] = []
    for is_unspaced, group in groupby(
        words, lambda word: word[0] >= "\u0e00" and len(word) <= 3 and not word.isascii()
    ):
        run = list(group)
        # Pairs of characters stand in for the words of a script that has no spaces.
        terms += list(pairwise(run)) if is_unspaced and len(run) > 1 else [(word,) for word in run]
    dates = [tuple(words[at - 1 : at + 2]) for at, word in enumerate(words) if at and word in _MONTHS]
    telling = [term for term in terms if term[0] not in STOP_WORDS]
    return [date for date in dates if date[0].isdigit()] + (telling or terms)


def _is_on(url: str, site: str) -> bool:
    host, _, path = url.lower().partition("/")
    site_host, _, site_path = site.partition("/")
    return f".{host}".endswith(f".{site_host}") and path.startswith(site_path)
