"""Tells an observation from a reply in which the model has gone on as the agent, or repeats our prompt.

Files, logs and people say "I need to…" too, and a right reply must not be lost. So only a reply's opening is read, and
a plain sentence of intent counts only where the call does not fetch someone's words.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from scenario.runtime.replies import HEADING
from scenario_compiler.core.errors import Unfit

# A marker counts in the place and the company that it has in our prompt. Minutes have an `**Action:**` too.
_ACTION = r"\s*(?:```|\{|\[\s*\{|[\w.]+\()"
_OUR_MARKERS = re.compile(
    rf"^\*\*Action:\*\*(?={_ACTION})|\A\*\*(?:Current State|Task Instruction):\*\*$|^{re.escape(HEADING)}"
    r"|^\*\*(?:State Changes|Part of the State):\*\*(?=\s*(?:These parts|The hidden state|- `))|\*\*For This Turn:\*\*"
    r"|^### Turn \d+(?=\s*\*\*(?:Action|Current State|Task Instruction):\*\*(?:$|\s*[`{\[]))|\A# Role and Objective"
    rf"|(?<![\"'`])<tool_call>(?={_ACTION}|\s*<function)|(?:^|(?<=[\w.]))<\|im_\w+\|>",
    re.MULTILINE,
)

_OPENING = 300
_SCAFFOLD = re.compile(
    r"\**(?:THOUGHT|Thought)\**:|<function=|Action: \S+\nAction Input:"
    r'|\{\s*"(?:analysis|thought|state_analysis)":.*"(?:commands?|action)":',
    re.DOTALL,
)
_NEXT_CALL = re.compile(
    r'```(?:(?:ba)?sh|shell)?\n[a-z][^`]*\n```\Z|```json\n\{\s*"name":[^`]*"arguments":[^`]*```\Z',
)
_NEXT_COMMAND = re.compile(
    r"```(?:(?:ba)?sh|shell)\n(?:cat|cd|ls|git|grep|find|sed|python3?|pytest|pip|npm|make|head|tail) [^\n`]*\n```"
)
_INTENT = re.compile(
    r"(?:^|[.!,:] )(?:(?:now|next|first|so|then),? )?"
    r"(?:let me|let's(?! encrypt)|(?:i|we)(?:'ll|'m going to| (?:\w+ )?(?:will|should|must|(?:need|have|want) to)))"
    r" (?:\w+ ){0,3}?(?:look|check|examin|inspect|explor|investigat|search|find|read|open|list|run|try|verify|fix|add"
    r"|understand|start|call|use|fetch|query|see|test|creat|edit|updat|modify|writ|install|switch|revert|kill|refund)"
    r"|^(?:我需要|让我|我将|我先|接下来我)|^next step:|^my next (?:step|move) is|^analysis:.*\nplan:",
    re.IGNORECASE,
)
_WORK = re.compile(
    r"\b(?:files?|director(?:y|ies)|repo(?:sitory)?|tests?|code(?:base)?|scripts?|commands?|output|results|tools?"
    r"|functions?|modules?|schema|query|table|documentation|config\w*|bug)\b|`|文件|目录|文档|代码|测试",
    re.IGNORECASE,
)
_ABOUT_THE_JOB = re.compile(
    r"\bthe user (?:wants|asked|is asking)\b.*\b(?:me|I)\b|\bto (?:solve|complete) th(?:is|e) task, I\b"
    r"|\bthe task is (?:now )?complete\b.?$|\bI\b.*\bmy final answer\b",
    re.IGNORECASE,
)
_REACTION = re.compile(r"(?:now|great|perfect|good|i (?:can )?see|based on the|looking at the)\b", re.IGNORECASE)
_LEAD_IN = re.compile(r"[^\W\d_][^\n:]*(?::\s*$|$)|(?:next step|analysis):", re.IGNORECASE | re.MULTILINE)
_TO_A_READER = re.compile(r"\b(?:you|your|please|thanks)\b|\?", re.IGNORECASE)
# Commands that print a text which someone wrote or run a program of unknown habits, and tools that fetch such a text.
_PRINTS = re.compile(
    r"(?:^|[|;&] *)(?:sudo )?(?:cat|head|tail|less|more|sed|awk|grep|echo|printf"
    r"|curl|wget|jq|git (?:log|show)|\./\S+)(?!\S)"
)
_FETCHES = re.compile(
    r"ask|say|talk|chat|mail|message|note|comment|ticket|review|transcri|translat|read|reply|post|extract",
    re.IGNORECASE,
)


def check_own_voice(text: str, may_show: Callable[[str], bool] = lambda marker: False) -> None:
    """Refuses an echo of our markers."""
    for marker in set(_OUR_MARKERS.findall(text)):
        if not may_show(marker):
            raise Unfit("it held the prompt's own markers or an agent's action, not only the observation")


def is_agents(text: str, tool: str, command: str | None, tools: Collection[str]) -> bool:
    """Whether `text` is a plan or a next call. `command` is what a shell was given, and `tools` are the agent's."""
    text = text.strip().replace("’", "'")
    echo, _, rest = text.partition("\n")
    if command and echo.endswith(f" {command}") and not text.endswith(("$", "#", "%", ">")):
        text = rest  # It began the screen and never came back to a prompt.
    if _SCAFFOLD.match(text) or (command is not None and _NEXT_COMMAND.fullmatch(text) and command not in text):
        return True
    if (called := re.fullmatch(r"(\w+)\(.*\)", text)) and called[1] in tools:
        return True
    if not _LEAD_IN.match(text[:_OPENING]):
        return False
    opening = text[:_OPENING].partition("\n\n")[0]
    has_intent = bool((intent := _INTENT.search(opening)) and "\n" not in opening[: intent.start()])
    if _ABOUT_THE_JOB.search(opening) or (has_intent and _NEXT_CALL.search(text[-2000:])):
        return True
    if has_intent and _REACTION.match(opening) and _WORK.search(opening) and not _TO_A_READER.search(opening):
        return True
    if not has_intent or (_FETCHES.search(tool) if command is None else _PRINTS.search(command)):
        return False
    if command is not None:
        return not _TO_A_READER.search(opening)
    return bool(_WORK.search(opening)) and not _TO_A_READER.search(opening)
