"""Reading calls out of a policy's text. `tests/trl/test_templates.py` does the same with real chat templates."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenario.agents.messages import arguments_of
from scenario.agents.raw_text import read_text
from scenario.agents.slips import CUT_OFF, UNREAD

FIELDS = {
    "to": {"type": "string"},
    "sum": {"type": "number"},
    "now": {"type": "boolean"},
    "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    "tags": {"$ref": "#/$defs/Tags"},
    "any": {},
}
SCHEMA = {"type": "object", "properties": FIELDS, "$defs": {"Tags": {"type": "array"}}}
TOOLS = [{"type": "function", "function": {"name": "bank-pay", "parameters": SCHEMA}}]
PAY = ("bank-pay", {"to": "7", "sum": 7})
ARGUMENTS = json.dumps(PAY[1])
HERMES = f'<tool_call>\n{{"name": "bank-pay", "arguments": {ARGUMENTS}}}\n</tool_call>'


def xml(**fields):
    parameters = "".join(f"<parameter={name}>\n{text}\n</parameter>\n" for name, text in fields.items())
    return f"<tool_call>\n<function=bank-pay>\n{parameters}</function>\n</tool_call>"


TAGGED = [
    HERMES,
    xml(to=7, sum=7),
    f"<function=bank-pay>{ARGUMENTS}</function>",
    "<tool_call>bank-pay<arg_key>to</arg_key><arg_value>7</arg_value><arg_key>sum</arg_key><arg_value>7</arg_value>"
    "</tool_call>",
    f'[TOOL_CALLS][{{"name": "bank-pay", "arguments": {ARGUMENTS}, "id": "abcdefghi"}}]',
    f"[TOOL_CALLS]bank-pay[CALL_ID]abcdefghi[ARGS]{ARGUMENTS}",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>bank-pay<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    '<|tool_call>call:bank-pay{to:<|"|>7<|"|>,sum:7}<tool_call|>',
    "<|tool_call_start|>[bank-pay(to='7', sum=7)]<|tool_call_end|>",
]
ALONE = [
    f'{{"name": "bank-pay", "parameters": {ARGUMENTS}}}',
    f'<|python_tag|>{{"type": "function", "name": "bank-pay", "parameters": {ARGUMENTS}}}',
    '[bank-pay(to="7", sum=7)]',
    f"<|channel|>commentary to=functions.bank-pay <|constrain|>json<|message|>{ARGUMENTS}",
]


def read(text, cut_off=False):
    """The calls, or else why the turn fails, or else the answer."""
    message, slip = read_text(text, TOOLS, 0, cut_off)
    assert not (slip and "tool_calls" in message)
    calls = [(call["function"]["name"], arguments_of(call)) for call in message.get("tool_calls", ())]
    return calls or slip or message["content"]


@pytest.mark.parametrize("text", TAGGED + ALONE)
def test_a_call_is_read_and_no_part_of_one_is_a_call_or_an_answer(text):
    assert read(text) == read(f"{text}<|im_end|>\n") == read(f"<think>Hm.</think>\n{text}") == [PAY]
    assert {read(text[:end]) for end in range(text.index("bank-pay") + 9, len(text))} == {UNREAD}
    assert read(text, cut_off=True) == CUT_OFF


@pytest.mark.parametrize("text", TAGGED)
def test_several_calls_run_together_or_not_at_all(text):
    assert read(f"Paying.\n{text}\nAnd again.\n{text}") == [PAY, PAY]
    assert read(f"{text}\n{text[:-3]}") == read(f"{text[:-3]}\n{text}") == UNREAD


@pytest.mark.parametrize("text", TAGGED)
def test_a_call_inside_thinking_is_not_run(text):
    assert read(f"<think>Perhaps {text}</think>No.") == read(f"Perhaps {text}</think>No.") == "No."
    assert read(f"Perhaps {text[:-25]}</think>{text}") == [PAY]
    assert read(f"<think>{text}</think>") == UNREAD
    assert read(f"<think>{text}") == CUT_OFF


def test_gpt_oss_ends_its_thinking_with_a_call_or_an_answer():
    thought = f"<|channel|>analysis<|message|>Not {HERMES}.<|end|><|start|>assistant"
    assert read(f"{thought}{ALONE[-1]}<|call|>") == [PAY]
    assert read(f"{thought}<|channel|>final<|message|>No.<|return|>") == "No."


@pytest.mark.parametrize("to", ["a <think>b</think> c", "</think>", "</tool_call>", "\n  two\n\nlines\n", "", "null"])
def test_a_text_argument_is_kept_whole(to):
    call = json.dumps({"name": "bank-pay", "arguments": {"to": to}})
    for text in (xml(to=to), f"<think>So.</think><tool_call>{call}</tool_call>", call, f"<think>So.</think>{call}"):
        assert read(text) == [("bank-pay", {"to": to})]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        *(("to", "true", "true"), ("to", "[1]", "[1]"), ("sum", "1.5", 1.5), ("sum", "a lot", "a lot")),
        *(("now", "True", True), ("now", "false", False), ("note", "None", None), ("note", "12", "12")),
        *(("tags", '["a", null]', ["a", None]), ("tags", "['a', {'b': True}]", ["a", {"b": True}])),
        *(("any", "3", 3), ("any", "007", "007"), ("any", '"a"', '"a"'), ("undeclared", "3", "3")),
    ],
)
def test_an_xml_value_takes_its_type_from_the_schema(name, text, value):
    ((_, arguments),) = read(xml(**{name: text}))
    assert json.dumps(arguments) == json.dumps({name: value})


@pytest.mark.parametrize(
    "text",
    [
        xml(to="a", sum=1).replace("</parameter>", "", 1),
        xml(to="a", sum=1).replace("=sum", "=to"),
        "<tool_call>\nI will pay now.\n</tool_call>",
        '<tool_call>{"name": "bank-pay", "to": "a"}</tool_call>',
        '<tool_call>{"name": "bank-pay", "arguments": {"sum": NaN}}</tool_call>',
        '<tool_call>{"name": "bank-pay", "arguments": {"to": "\\ud800"}}</tool_call>',
        f"<tool_call>{'[' * 5000}</tool_call>",
        f"[bank-pay(tags={'[' * 5000})]",
        "[bank-pay(sum=1 + 1)]",
        "[bank-pay(7)]",
        f"I will pay.\n{ALONE[0]}",
        f"{ALONE[0]} That pays it.",
        f"bank-pay{ARGUMENTS}",
        '<minimax:tool_call><invoke name="bank-pay"></invoke></minimax:tool_call>',
    ],
    ids=lambda text: text[:60],
)
def test_a_call_is_never_guessed_at(text):
    assert read(text) == UNREAD


@pytest.mark.parametrize(
    "text",
    [
        "Qwen writes `<tool_call>` tags.",
        '{"name": "Ada", "parameters": {"age": 36}}',
        '{"name": "bank-pay"}',
        '{"tag": "<think>"}',
        "print(x=1)",
        "bank-pay(sum=7) went through.",
        "[1, 2]",
        "",
    ],
)
def test_an_answer_that_only_looks_like_a_call_is_the_answer(text):
    assert read(text) == text


PIECES = sorted({text[at : at + size] for text in TAGGED + ALONE for at in (0, 11, 30) for size in (11, 40, 300)})


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "<think>", "</think>", "\ud800"]) | st.text(max_size=3), max_size=6))
def test_any_text_gives_a_message_that_can_be_stored(pieces):
    message, _ = read_text("".join(pieces), TOOLS, 0, False)
    assert json.loads(json.dumps(message, ensure_ascii=False).encode()) == message
