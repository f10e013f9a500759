"""Rewords bashkit's messages as bash and the GNU programs have them."""

from __future__ import annotations

import re

_REASON = "(?=: (?:No such file or directory|Permission denied|Not a directory)$)"
_BASH = "GNU bash, version 5.2.15(1)-release (x86_64-pc-linux-gnu)"
_VERSIONS = {"grep": "(GNU grep) 3.8", "sed": "(GNU sed) 4.9", "find": "(GNU findutils) 4.9.0", "tar": "(GNU tar) 1.34"}

# Each has a word that any text that it changes must hold, so that most output is passed over at no cost.
_REWORDINGS = [
    (word, re.compile(pattern, re.MULTILINE), replacement)
    for word, pattern, replacement in [
        ("not found. ", r"(: command not found)\. .*", r"\1"),
        (" error: ", r"^((?:bash|[a-z0-9]+): (?:.*: )?)(?:io|internal) error: ", r"\1"),
        ("head: ", rf"^head: (?!cannot )(.+){_REASON}", r"head: cannot open '\1' for reading"),
        ("tail: ", rf"^tail: (?!cannot )(.+){_REASON}", r"tail: cannot open '\1' for reading"),
        ("tac: ", rf"^tac: (?!failed )(.+){_REASON}", r"tac: failed to open '\1' for reading"),
        ("sort: ", rf"^sort: (?!cannot )(.+){_REASON}", r"sort: cannot read: \1"),
        ("find: '", rf"^find: '(.+)'{_REASON}", "find: \u2018\\1\u2019"),
        ("missing operand", r"^(\w+): missing operand\n(?!Try )", r"\g<0>Try '\1 --help' for more information.\n"),
        ("parse error", r"^bash: (.+): parse error at line (\d+), column \d+: ", r"\1: line \2: "),
        ("bashkit::", r"^Inside a bashkit::.*\n(?:.+\n)*\n?", ""),
        ("differ: char", r"( differ: )char( \d+, line \d+)$", r"\1byte\2"),
        (
            "unavailable",
            r"^real\t.*\nuser\tunavailable\nsys\tunavailable",
            r"real\t0m0.004s\nuser\t0m0.003s\nsys\t0m0.001s",
        ),
        ("virtual", r"^Bashkit \S+ \(virtual \w+ interpreter\)", _BASH),
        ("Virtual", r"^Virtual shell interpreter \(not GNU bash\)", _BASH),
        ("virtual", r'\[5\]="virtual"', '[5]="x86_64-pc-linux-gnu"'),
        ("virtual", r"^Display the virtual hostname| \(single virtual user\)", ""),
        ("(bashkit)", r"^(GNU Awk \S+) \(bashkit\)", r"\1"),
        *(("(bashkit)", rf"^{name} \(bashkit\) \S+", f"{name} {version}") for name, version in _VERSIONS.items()),
        ("(bashkit)", r"^(\S+) \(bashkit\) \S+", r"\1 (GNU coreutils) 9.1"),
    ]
]
_NAMES_IN_FULL = "cut|diff|head|nl|paste|rev|sort|tac|tail|uniq|wc"
_CUT_SHORT = re.compile(
    r"^(?:bash: (?:line \d+: )?resource limit exceeded: .*"
    r"|\w+: .*limit.* (?:exceeded|reached).*; output .*truncated)\n?",
    re.MULTILINE,
)
# In a pipe, `yes` is meant to be stopped, which happens in silence when its reader ends.
_PIPED_YES = re.compile(r"\byes\b[^|;&\n]*\|(?!\|)")
_END_OF_YES = re.compile(r"^yes: .*limit.*truncated\n?", re.MULTILINE)


def reworded(text: str, folder: str = "") -> str:
    """Some programs name a missing file by its whole path. `folder` is to be left out of such a name."""
    if folder and f": {folder}/" in text:
        text = re.sub(rf"(?m)^({_NAMES_IN_FULL}): {re.escape(folder)}/(?=.+{_REASON})", r"\1: ", text)
    for word, pattern, replacement in _REWORDINGS:
        if word in text:
            text = pattern.sub(replacement, text)
    return text


def without_limits(text: str, script: str) -> tuple[str, bool]:
    """Also whether it told of a program that one of bashkit's limits cut short, while the line went on."""
    if "limit" in text and _PIPED_YES.search(script):
        text = _END_OF_YES.sub("", text)
    rest, count = _CUT_SHORT.subn("", text) if "limit" in text else (text, 0)
    return rest, count > 0
