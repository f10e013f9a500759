"""Starting and stopping the engines that run on this machine."""

import asyncio
import shutil
import subprocess
import sys

import pytest

from scenario.errors import SimulationError
from scenario.models import Request, world_model
from tests.engines.conftest import MODEL

LOCAL = [pytest.param(name, marks=pytest.mark.engine(name)) for name in ("hf", "vllm")]

THINKING_TEMPLATE = """<|im_start|>user
{{ messages[0].content }}<|im_end|>
<|im_start|>assistant
{% if enable_thinking is not false %}<think>
{% endif %}"""

SCRIPT = """
import asyncio, sys
from scenario.models import Request, world_model

async def main():
    global model  # made inside a running loop, as in a notebook, and never closed
    model = world_model(sys.argv[1])
    print((await model.complete(Request([{"role": "user", "content": "Hi."}], regex="hello"))).text)

if __name__ == "__main__":
    asyncio.run(main())
"""


@pytest.mark.parametrize("kind", LOCAL)
def test_a_script_with_default_options_prints_only_its_own_output_and_exits_cleanly(kind, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", f"{kind}:{MODEL}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stdout) == (0, "hello\n"), done.stderr
    assert "Traceback" not in done.stderr
    assert "Exception ignored" not in done.stderr


@pytest.mark.parametrize("kind", LOCAL)
def test_a_missing_model_is_one_sentence(kind, tmp_path):
    with pytest.raises(SimulationError, match="give a folder or a Hugging Face name") as caught:
        world_model(f"{kind}:{tmp_path}/no/such/model")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("kind", LOCAL)
def test_a_misspelt_option_is_named(kind):
    with pytest.raises(SimulationError, match="`max_model_length`: did you mean `max_model_len`"):
        world_model(f"{kind}:{MODEL}", max_model_length=100)


@pytest.mark.parametrize("kind", LOCAL)
def test_unclosed_thinking_is_no_answer_and_closing_fails_what_is_in_flight(kind, tmp_path):
    from huggingface_hub import snapshot_download

    folder = shutil.copytree(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]), tmp_path / "m")
    (folder / "chat_template.jinja").write_text(THINKING_TEMPLATE)
    messages = [{"role": "user", "content": "Count to a hundred."}]

    async def play(model):
        requests = [Request(messages), Request(messages, thinking=False), Request(messages, regex="one")]
        replies = await asyncio.gather(*map(model.complete, requests))
        in_flight = asyncio.create_task(model.complete(Request(messages, regex="[a-z]{900}")))
        await asyncio.sleep(0.05)
        model.close()
        with pytest.raises(SimulationError, match="is closed"):
            await asyncio.wait_for(in_flight, 60)
        return replies

    with world_model(f"{kind}:{folder}", max_tokens=24, temperature=0) as model:
        thought, plain, constrained = asyncio.run(play(model))
    assert (bool(thought.text), bool(thought.thinking)) == (False, True)
    assert (bool(plain.text), bool(plain.thinking)) == (True, False)
    assert constrained.text == "one"


@pytest.mark.engine("vllm")
def test_vllm_knows_every_argument_that_agentworld_gets():
    from vllm.engine.arg_utils import AsyncEngineArgs
    from vllm.reasoning import ReasoningParserManager

    from scenario.models.vllm_start import engine_arguments

    arguments = engine_arguments("Qwen/Qwen-AgentWorld-35B-A3B", {}, gpus=4)
    assert arguments.keys() <= AsyncEngineArgs.__dataclass_fields__.keys()
    assert ReasoningParserManager.get_reasoning_parser(arguments["reasoning_parser"])


@pytest.mark.engine("vllm")
def test_a_failed_start_names_the_cause_that_only_the_engines_process_saw():
    with pytest.raises(SimulationError, match=r"KV cache.*`max_model_len`") as caught:
        world_model(f"vllm:{MODEL}", max_model_len=8192, kv_cache_memory_bytes=1 << 24)
    assert "__main__" not in str(caught.value)
