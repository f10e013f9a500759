import json
from pathlib import Path

import pytest

from scenario import ScenarioError
from scenario.core.chat_logs import read_chat_log
from tests.support.chat_logs import episode, write_log

PAIR = [("get", {"id": 1}, "one"), ("get", {"id": 2}, "two")]
OPENAI = episode(PAIR)
OPENAI["messages"].insert(0, {"role": "developer", "content": "Be brief."})
ANTHROPIC = {
    "system": [{"type": "text", "text": "Be brief."}],
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "Help me."}]},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "tool_use", "id": "a", "name": "get", "input": {"id": 1}},
                {"type": "tool_use", "id": "b", "name": "get", "input": {"id": 2}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "b", "content": [{"type": "text", "text": "two"}]},
                {"type": "tool_result", "tool_use_id": "a", "content": "one"},
                {"type": "text", "text": "And be quick."},
            ],
        },
    ],
}
OPENING = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Help me."}]
RESPONSES = {
    "input": [
        *OPENING,
        *({"type": "function_call", "call_id": n, "name": "get", "arguments": f'{{"id": {n}}}'} for n in (1, 2)),
        {"type": "function_call_output", "call_id": 2, "output": "two"},
        {"type": "function_call_output", "call_id": 1, "output": "one"},
    ]
}
NO_IDS = [
    *OPENING,
    {"role": "assistant", "tool_calls": [{"name": "get", "arguments": {"id": n}} for n in (1, 2)]},
    *({"role": "tool", "content": reply} for reply in ("one", "two")),
]


def calls_in(path):
    return [(call.name, call.arguments, call.reply) for e in read_chat_log(path).episodes for call in e.calls]


@pytest.mark.parametrize(
    "record", [OPENAI, ANTHROPIC, RESPONSES, NO_IDS, {"request": OPENAI}, {"messages": json.dumps(NO_IDS)}]
)
def test_each_format_gives_the_same_episode(record):
    path = write_log([record, record])
    first = read_chat_log(path).episodes[0]
    assert (first.system, first.opening) == ("Be brief.", "Help me.")
    assert first.calls[0].message == first.calls[1].message
    assert calls_in(path) == PAIR * 2


@pytest.mark.parametrize(
    "data",
    [
        f"\r\n{json.dumps(OPENAI)}\r\n\r\n{json.dumps(OPENAI)}".encode("utf-8-sig"),
        f"{json.dumps(OPENAI)}\n{json.dumps(OPENAI)}\n".encode("utf-16"),
        json.dumps([OPENAI, OPENAI], indent=2).encode(),
    ],
)
def test_a_file_reads_however_it_was_saved(data):
    Path("log").write_bytes(data)
    assert calls_in(Path("log")) == PAIR * 2


def test_an_id_that_is_used_again_names_the_latest_call():
    record = episode(("a", {}, "lost"), ("b", {}, "kept"))
    del record["messages"][2]
    assert calls_in(write_log([record])) == [("a", {}, None), ("b", {}, "kept")]


def test_a_reply_stored_as_data_is_not_taken_for_content_blocks():
    record = episode(("ls", {}, ""))
    record["messages"][2]["content"] = [{"type": "image", "name": "a.png"}]
    record["messages"][1]["tool_calls"][0]["function"]["arguments"] = '{"torn'
    assert calls_in(write_log([record])) == [("ls", None, '[{"type": "image", "name": "a.png"}]')]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (json.dumps(OPENAI)[:50], "it is torn"),
        ('{"prompt": "hi"}', "it has no list of messages"),
        ('{"messages": [3]}', "its message 1 has no `role`"),
        ('{"messages": [{"role": "assistant", "tool_calls": [{}]}]}', "its message 1 has a tool call with no name"),
    ],
)
def test_a_bad_line_is_named_and_can_be_skipped(line, cause):
    Path("log").write_text(f"{json.dumps(OPENAI)}\n\n{line}\n{json.dumps(OPENAI)}\n")
    with pytest.raises(ScenarioError, match=f"log, line 3: {cause}.*--skip-bad-lines"):
        read_chat_log(Path("log"))
    log = read_chat_log(Path("log"), skip_bad_lines=True)
    assert [e.place for e in log.episodes] == ["line 1", "line 4"]
    assert log.faults[0].startswith(f"line 3: {cause}")


@pytest.mark.parametrize(("episodes", "cause"), [([], "is empty"), ([episode()], "has no tool call")])
def test_a_log_with_no_call_says_so(episodes, cause):
    with pytest.raises(ScenarioError, match=cause):
        read_chat_log(write_log(episodes))
