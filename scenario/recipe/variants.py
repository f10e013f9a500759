"""Other ways to write a system prompt. Each changes only the headings and the opening, so every fact stays."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

_TITLES = {
    "Role and Objective": ("Your Job", "Purpose"),
    "Observation Format": ("What to Write", "Output"),
    "Input Definitions & Action Space": ("Available Actions", "Tools"),
    "Few-shot Examples": ("Demonstrations", "Examples"),
    "This Environment": ("The Environment", "Setting"),
    "The World": ("Facts of the World", "World"),
    "Simulation Instructions": ("How to Simulate", "Controls"),
}
# A fence is matched whole, so that a line of a file in it is never taken for a heading.
_HEADING = re.compile(rf"(?ms)^(`{{3,}})[^\n]*\n.*?^\1$|^# (?P<title>{'|'.join(_TITLES)})$")
_OPENING = re.compile(r"\A(# Role and Objective\n\n)You simulate (.+?)\. An agent acts in it, one action a turn\. .*")
_OPENINGS = (
    "Play the part of {}. Each message has one action by an agent. Answer with exactly what the agent sees next.",
    "This is a simulation of {}. Given the turns so far and a new action, work out the exact observation.",
    "An agent is using {}, and you stand in for the real thing. Write what it would show after the latest action.",
)
_STYLES: tuple[Callable[[str], str], ...] = ("## {}".format, "[{}]".format, lambda title: f"{title.upper()}:")


def _rewritten(opening: str, style: Callable[[str], str], titles: int, system: str) -> str:
    system = _OPENING.sub(lambda found: found[1] + opening.format(found[2]), system)
    return _HEADING.sub(lambda found: style(_TITLES[found["title"]][titles]) if found["title"] else found[0], system)


VARIANTS: tuple[Callable[[str], str], ...] = (
    str,
    *(
        partial(_rewritten, opening, style, (first + second) % 2)
        for first, opening in enumerate(_OPENINGS)
        for second, style in enumerate(_STYLES)
    ),
)
