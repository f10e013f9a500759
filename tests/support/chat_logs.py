"""Writes recorded episodes. A call is `(name, arguments, reply)`, and a list of calls is sent in one message."""

import json
from pathlib import Path


def text(reply):
    return reply if isinstance(reply, str) else json.dumps(reply)


def episode(*steps, opening="Help me.", **more):
    messages = [{"role": "user", "content": opening}]
    for step in steps:
        calls = dict(enumerate(step if isinstance(step, list) else [step]))
        sent = [
            {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for n, (name, arguments, _) in calls.items()
        ]
        messages.append({"role": "assistant", "content": None, "tool_calls": sent})
        messages += [{"role": "tool", "tool_call_id": f"c{n}", "content": text(calls[n][2])} for n in reversed(calls)]
    return {"messages": messages, **more}


def write_log(episodes, name="logs.jsonl"):
    Path(name).write_text("".join(json.dumps(item) + "\n" for item in episodes))
    return Path(name)
