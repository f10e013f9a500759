"""The calls that real chat templates write are read back whole. TRL ships a copy of each template."""

import json
from os.path import commonprefix
from pathlib import Path

import pytest
import trl
from transformers.utils.chat_template_utils import render_jinja_template

from scenario.agents.messages import arguments_of, call_id
from scenario.agents.raw_text import read_text

TEMPLATES = """qwen2_5 qwen3 qwen3_thinking_2507 qwen3_coder qwen3_coder_v2 qwen3_coder_next qwen3_5_think qwen3_6
qwen3_8 nemotron_3_nano glm4moe glm4_7 glm5_3 llama3_1 llama3_2 mistral_medium_3_5 mistral_large_4 deepseekv3_v2
deepseekv3_v5 deepseekv4_1_flash gptoss gemma4 gemma4_v5 lfm2_v2 olmo3_instruct"""
ONE_CALL = {"llama3_1", "llama3_2", "gptoss"}
ARGUMENTS_AS_TEXT = {"deepseekv3_v2", "deepseekv3_v5"}

ARGUMENTS = {
    "text": 'Zoë said "it\'s <b>{1}</b>",\n  and left (a\\b).',
    "code": "007",
    "zip": "10115",
    "count": 3,
    "price": -1.5,
    "urgent": True,
    "rows": [{"id": "7", "paid": False}, 2],
}
TYPES = ["string", "string", "string", "integer", "number", "boolean", "array"]
FIELDS = {name: {"type": kind, "description": "It."} for name, kind in zip(ARGUMENTS, TYPES, strict=True)}
SCHEMA = {"type": "object", "properties": FIELDS, "required": []}
TOOLS = [{"type": "function", "function": {"name": "bank-pay", "description": "Pays.", "parameters": SCHEMA}}]


def generated(name, **message):
    """What a model with this template generates to say the message."""
    template = (Path(trl.__file__).parent / f"chat_templates/{name}.jinja").read_text("utf-8")

    def rendered(*more):
        chat = [{"role": "user", "content": "Pay."}, *more]
        options = {"add_generation_prompt": not more, "bos_token": "<s>", "eos_token": "</s>"}
        return render_jinja_template([chat], tools=TOOLS, chat_template=template, **options)[0][0]

    prompt, whole = rendered(), rendered({"role": "assistant", **message})
    shared = commonprefix([prompt, whole])  # noqa: RUF071
    # They may part in the middle of a tag.
    return whole[shared.rindex("<") if shared.rfind("<") > shared.rfind(">") and shared != prompt else len(shared) :]


@pytest.mark.parametrize("name", TEMPLATES.split())
def test_its_calls_are_read(name):
    given = [ARGUMENTS] if name in ONE_CALL else [ARGUMENTS, {}]
    functions = [{"name": "bank-pay", "arguments": json.dumps(a) if name in ARGUMENTS_AS_TEXT else a} for a in given]
    calls = [{"id": call_id(n), "type": "function", "function": function} for n, function in enumerate(functions)]
    text = generated(name, content="", reasoning_content="Hm.", thinking="Hm.", tool_calls=calls)
    message, slip = read_text(text, TOOLS, 0, False)
    assert (slip, message["content"]) == (None, ""), text
    read = [(call["function"]["name"], arguments_of(call)) for call in message["tool_calls"]]
    assert json.dumps(read, sort_keys=True) == json.dumps([("bank-pay", a) for a in given], sort_keys=True)


@pytest.mark.parametrize("name", TEMPLATES.split())
def test_its_answer_is_read(name):
    message, slip = read_text(
        generated(name, content="Paid.", reasoning_content="Hm.", thinking="Hm."), TOOLS, 0, False
    )
    assert (slip, message["content"].strip(), message.get("tool_calls")) == (None, "Paid.", None)
