"""LaTeX in a reply: its boxes, and its mathematics as plain text."""

from __future__ import annotations

import re
import unicodedata

_BOX = re.compile(
    r"\\(?:A?boxed|fbox|framebox|[oO]valbox|doublebox|shadowbox|bbox|colorbox\{[^{}]*+\}|fcolorbox(?:\{[^{}]*+\}){2})"
    r"(?![a-zA-Z])(?:\[[^\[\]]*+\])*+\s*+"
)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_UNBRACED = re.compile(r"(?:(?!\\[)\]])[^$\n])*+")

_SYMBOLS = {
    "times": "*",
    "cdot": "*",
    "div": "/",
    "pm": "±",
    "mp": "∓",
    "infty": "∞",
    "approx": "≈",
    "sim": "~",
    "le": "≤",
    "leq": "≤",
    "ge": "≥",
    "geq": "≥",
    "ne": "≠",
    "neq": "≠",
    "lt": "<",
    "gt": ">",
    "pi": "π",
    "degree": "°",
    "cup": "∪",
    "cap": "∩",
    "quad": " ",
    "qquad": " ",
    **dict.fromkeys(("left", "right", "displaystyle", "textstyle", "bf", "rm", "large", "Large"), ""),
}
_STYLE = r"text(?:bf|it|tt|rm|sf|normal)?|math(?:rm|bf|it|tt|sf)|mbox|boldsymbol|bm|emph|underline|operatorname"
_PLAIN_COMMAND = re.compile(rf"(?:{_STYLE}|(?:text)?color\{{\w*+\}})(?=\{{)")
_COMMAND = re.compile(rf"\\({_PLAIN_COMMAND.pattern}|(?:{'|'.join(_SYMBOLS)})(?![a-zA-Z])|[ %$&#_,;:!()\[\]])")
_IS_LATEX = re.compile(rf"{_COMMAND.pattern}|\\(?:[dtc]?frac|sqrt|circ)(?![a-zA-Z])|\\\{{|[\^_]\{{|\{{,\}}")
_WINDOWS_PATH = re.compile(r"\W{0,3}[A-Za-z]:\\\w")  # `C:\left` has no command.
_DOLLARS = re.compile(r"(?<![\w\\$])(\$\$?)(?![\s$])([^$\n]++)(?<![\s\\])\1(?![\w$])|\$\$([^$]++)\$\$")
_DEGREES = re.compile(r"\^(?:\\circ|\{\\circ\})")
_ARGUMENT = r"\s*+(?:\{([^{}]*+)\}|(\w))"
_FRACTION = re.compile(rf"([0-9] ?)?\\[dtc]?frac{_ARGUMENT}{_ARGUMENT}")
_OPERAND = re.compile(r"(\\sqrt(?:\[([0-9])\])?|[\^_])\s*+\{([^{}]*+)\}")
# Braces that are no command's argument only group.
_GROUP = re.compile(r"(?<![\^_}\]\\])(?<!frac)(?<!sqrt)\{([^{}]*+)\}")
_ATOM = re.compile(r"-?√?(?:[0-9.]++|[^\W\d])")
_SPACED_MINUS = re.compile(r"(?<![\w)] )(?<![\w)])- ++")
_RAISED = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")
_VULGAR = re.compile("([0-9]?)([¼-¾⅐-⅞])")
_MOST_DEPTH = 8


def boxes_in(text: str) -> list[str]:
    """What each outermost box holds. One that is never closed holds all the rest, with its brace."""
    found, done = [], 0
    while box := _BOX.search(text, done):
        start = box.end()
        if text.startswith("{", start):
            done = _closing(text, start)
            found.append(text[start + 1 : done] if done < len(text) else box[0] + text[start:])
        elif box[0][-1].isspace() and (bare := _UNBRACED.match(text, start)):
            done = bare.end()
            found.append(bare[0])
        else:
            done = start
    return [inside.strip() for inside in found]


def _closing(text: str, opening: int) -> int:
    depth = 0
    for brace in _BRACE.finditer(text, opening):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.start()
    return len(text)


def unboxed(inside: str) -> str:
    """A box's content without the boxes within it. In a box, `- 4` is a number and not a bullet."""
    for _ in range(_MOST_DEPTH):
        inner = boxes_in(inside) if _BOX.match(inside) else []
        if len(inner) != 1 or not inside.endswith(inner[0] + "}"):
            break
        inside = inner[0]
    return inside if "\n" in inside else _SPACED_MINUS.sub("-", inside)


def plain_math(text: str) -> str:
    r"""`text` with one spelling for each formula: `$\dfrac{1}{2}$` and `½` are `1/2`, and `x²` is `x^2`."""
    if not text.isascii():
        text = _RAISED.sub(lambda found: "^" + _operand(_compatible(found[0])), text)
        text = _VULGAR.sub(lambda found: f"{found[1]} {_compatible(found[2])}".lstrip(), text)
    if "$" in text:
        text = _DOLLARS.sub(lambda found: found[2] or found[3], text)
    if not _IS_LATEX.search(text) or _WINDOWS_PATH.match(text):
        return text
    text = _COMMAND.sub(_command, _DEGREES.sub("°", text))
    for _ in range(_MOST_DEPTH):
        before, text = text, _GROUP.sub(r"\1", _OPERAND.sub(_operation, _FRACTION.sub(_fraction, text)))
        if text == before:
            break
    return text.replace("\\sqrt", "√").replace("\\{", "{").replace("\\}", "}")


def _compatible(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("⁄", "/").replace("−", "-")


def _command(found: re.Match[str]) -> str:
    return found[1] if found[1] in tuple(" %$&#_") else _SYMBOLS.get(found[1], "")


def _operand(text: str) -> str:
    text = text.strip()
    return text if _ATOM.fullmatch(text) else f"({text})"


def _fraction(found: re.Match[str]) -> str:
    whole = f"{found[1].strip()} " if found[1] else ""
    return f"{whole}{_operand(found[2] or found[3] or '')}/{_operand(found[4] or found[5] or '')}"


def _operation(found: re.Match[str]) -> str:
    sign = found[1] if found[1] in "^_" else f"^{found[2]}√" if found[2] else "√"
    return sign + _operand(found[3])
