"""Finding the answer in an agent's reply."""

from __future__ import annotations

import re

from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Value
from scenario_compiler.text.latex import boxes_in, unboxed

_OPEN = re.compile(r"<(?:final_)?answer>|<\|begin_of_box\|>", re.IGNORECASE)
_CLOSE = re.compile(r"</(?:final_)?answer>|<\|end_of_box\|>", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t]*+```[\w-]*+[ \t\r]*+$", re.MULTILINE)

_ANSWER = r"answers?|antwort|r[ée]ponse|respuesta|resposta|risposta|ответ|(?:最终)?答案|答え|정답"
_STATED = re.compile(
    r"(?:^|(?<=[.!。] )|(?<=。))[ \t#>*_]{0,12}+(?:(?:so|thus|therefore|hence),? |所以，?|因此，?)?[*_]{0,3}"
    rf"(?:(?:the|my|our|die|la) )?(?:(?:final|correct|short) )?(?:{_ANSWER})"
    r"(?P<verb> (?:is|are|ist|est|es)\b|[是为は])?[*_]{0,3}"
    r"(?: ?(?P<colon>[:：])(?:[*_]{1,3}(?=\s))?|(?<=[*_]{2})[ \t]*+\n|(?(verb)|[ \t]*+\n))",
    re.IGNORECASE | re.MULTILINE,
)
_LEAD_IN = re.compile(r"(?P<words>[^\n:：?]{1,200}+)(?::[*_]{0,3}\s|：)")
_ANNOUNCES = re.compile(r"(?:\b(?:is|are|was|were|follows|following|found)|是|为|如下)[*_ ]*+$", re.IGNORECASE)
_DOUBTS = re.compile(r"\b(?:wrong|incorrect|false|rejected|ruled out)\b|不是", re.IGNORECASE)
_DENIES = re.compile(r"\b(?:not?|never|none|neither|or|except|exclud\w+|without|but)\b|n't|[不非]", re.IGNORECASE)

_URL = r"(?:[^()\s]|\([^()\s]*+\)){1,2000}+"
_LINK = re.compile(rf"\[((?:[^\[\]\n]|\[[^\[\]\n]*+\]){{1,300}}+)\]\({_URL}\)")
_TAG = re.compile(r"</?(?:b|i|u|em|strong|code|span|mark|a)(?: [^<>]{0,500}+)?>", re.IGNORECASE)
_CITATION = re.compile(
    r"(?<=\S) ?(?:\[\^?[0-9]{1,3}(?:[,–-] ?[0-9]{1,3})*+\](?!\()|【[^【】]{1,60}+】|<sup>\[[^<]{1,20}+</sup>"
    rf"|\[(?:\[?[0-9]{{1,3}}\]?|(?i:source|link|ref)[^\]\n]{{0,60}}+)\]\({_URL}\)"
    rf"|\((?:{_LINK.pattern}|https?://{_URL}|(?i:sources?\b|via |see |per )[^()\n]{{0,300}}+(?:\({_URL}\))?)\)"
    r"|(?<=[^\W\d]{4})[¹²³⁴-⁹]++)"
)
_INDEXED = re.compile(r"`?[a-z_][\w.]*+(?:\[[0-9]++\])++`?")  # `row[1]` cites nothing.
_SOURCES = re.compile(
    r"\n[ \t#*_>(]*+(?:sources?|references?|citations?)[*_]*+(?::|[ \t\r]*+\n).*", re.IGNORECASE | re.DOTALL
)


def marked_answers(words: str) -> list[str]:
    r"""What each `<answer>` holds, or else each box. An empty one, as in "I will use \boxed{}", is no answer."""
    tagged = [inside[0].strip() for part in _OPEN.split(words)[1:] if len(inside := _CLOSE.split(part, 1)) == 2]
    marked = [box for text in tagged for box in _boxed(text) or [text]] if tagged else _boxed(words)
    return [text for text in marked if text.strip(" .…")] or marked


def _boxed(text: str) -> list[str]:
    return [unboxed(inside) for inside in boxes_in(text)]


def stated_answers(text: str) -> tuple[list[str], bool]:
    """What follows each "The answer is" or "Answer:", and whether a colon makes it certain that an answer does."""
    found = list(_STATED.finditer(text))
    ends = [*(label.start() for label in found[1:]), len(text)]
    stated = [text[label.end() : end].strip() for label, end in zip(found, ends, strict=False)]
    return list(filter(None, stated)), any(label["colon"] for label in found)


def after_lead_in(text: str, is_list: bool) -> str | None:
    """What follows "The capital is:". Before a list a bare label will do, as in "Pilots:"."""
    found = _LEAD_IN.match(text)
    if not found or _DOUBTS.search(found["words"]):
        return None
    is_label = is_list and not _DENIES.search(found["words"])
    return text[found.end() :].strip() if is_label or _ANNOUNCES.search(found["words"]) else None


def readings(text: str) -> list[str]:
    """`text` as it is, and then without its sources: citations, links' addresses, and a closing list of them."""
    bare = _SOURCES.sub("", text)
    uncited = bare if _INDEXED.fullmatch(bare) else _CITATION.sub("", bare)
    # `[7](…)` may be a citation, or the answer as a link.
    return list(dict.fromkeys([text, *(_TAG.sub("", _LINK.sub(r"\1", one)).strip() for one in (uncited, bare))]))


def code_in(text: str) -> str:
    """What the code blocks of `text` hold, or all of it if it has none."""
    parts = _FENCE.split(text)
    return ("\n".join(parts[1::2]) if len(parts) > 2 else text).strip()


def json_collection(text: str) -> Value:
    """The list or record that `text` is, or None."""
    try:
        return parse_json(text) if text.startswith(("[", "{")) else None
    except ValueError:
        return None
