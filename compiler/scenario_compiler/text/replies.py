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
_HEADING = re.compile(r"#{1,6} (?P<words>[^\n0-9]++)\n(?!\s*+#)")
_UNMARKED_LEAD_IN = re.compile(r"(?P<words>(?:The|They|These|Those)\b[^\n,;:?]{0,200}? (?:are|were)) ")
_LEAD_IN = re.compile(r"(?:[^\n,:：]{1,200}[.!]\n++){0,3}(?P<words>[^\n:：?]{1,200}+)(?::[*_]{0,3}\s|：)")
_ANNOUNCES = re.compile(r"(?:\b(?:is|are|was|were|follows|following|found)|是|为|如下)[*_ ]*+$", re.IGNORECASE)
_DOUBTS = re.compile(r"\b(?:wrong|incorrect|false|rejected|ruled out)\b|不是", re.IGNORECASE)
_DENIES = re.compile(r"\b(?:not?|never|none|neither|or|except|exclud\w+|without|but)\b|n't|[不非]", re.IGNORECASE)

_URL = r"(?:[^()\s]|\([^()\s]*+\)){1,2000}+"
_LINK = re.compile(rf"\[((?:[^\[\]\n]|\[[^\[\]\n]*+\]){{1,300}}+)\]\({_URL}(?: \"[^\"\n]{{0,300}}+\")?\)")
_TAG = re.compile(r"</?(?:b|i|u|em|strong|code|span|mark|a)(?: [^<>]{0,500}+)?>", re.IGNORECASE)
_CELL_BREAK = re.compile("<br ?/?>")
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
    """What follows "The capital is:". Before a list a bare label will do, as in "Pilots:" or "They are"."""
    found = _LEAD_IN.match(text) or (is_list and (_HEADING.match(text) or _UNMARKED_LEAD_IN.match(text)))
    if not found or _DOUBTS.search(found["words"]):
        return None
    is_label = is_list and not _DENIES.search(found["words"])
    rest = text[found.end() :].strip()
    return rest if (is_label or _ANNOUNCES.search(found["words"])) and not rest.startswith("not ") else None


def readings(text: str) -> list[str]:
    """`text` as it is, and then without its sources: citations, links' addresses, and a closing list of them."""
    bare = _SOURCES.sub("", text)
    uncited = bare if _INDEXED.fullmatch(bare) else _CITATION.sub("", bare)
    # `[7](…)` may be a citation, or the answer as a link.
    return list(dict.fromkeys([text, *(_TAG.sub("", _LINK.sub(r"\1", one)).strip() for one in (uncited, bare))]))


def before_links(cell: str) -> str:
    """A table's cell without the links and citations that follow its value."""
    head, *notes = _CELL_BREAK.split(cell)
    head = cell if any(_LINK.sub("", _CITATION.sub("", f".{note}")).strip(". ") for note in notes) else head
    link = _LINK.search(head)
    is_trailing = link and link.start() and not _LINK.sub("", head[link.start() :]).strip(" ,;")
    return head[: link.start()].rstrip(" -–—") if link and is_trailing else head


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
