import asyncio
import gc
import importlib.util
import pickle
import threading
import weakref

import pytest

from scenario.errors import ContextOverflow, SimulationError
from scenario.models import shared_model, world_model
from scenario.models.options import Sampling
from scenario.models.vllm_start import engine_arguments
from tests.models.asking import ask, ask_all, python, request

AGENTWORLD = "Qwen/Qwen-AgentWorld-35B-A3B"


def test_a_function_model_imports_nothing_heavy():
    script = """
import sys
from scenario.models import world_model
world_model(str)
print(sorted({"aiohttp", "pydantic", "torch", "vllm"} & set(sys.modules)))
"""
    assert python(script) == "[]"


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (AGENTWORLD, {}, "names no model: give vllm:NAME"),
        ("localhost:8000", {}, "names no model"),
        ("", {}, "names no model"),
        ([], {}, "names no model"),
        (None, {}, "cannot be made from this NoneType"),
        ("vllm:", {}, "Name a model after `vllm:`"),
        ("http://", {}, "URL is malformed"),
        ("http://127.0.0.1:port/v1", {}, "URL is malformed"),
        ("http://127.0.0.1/v1", {"max_token": 5}, "did you mean `max_tokens`"),
        ("http://127.0.0.1/v1", {"colour": 5}, "no option `colour`: it takes .*timeout"),
        ("http://127.0.0.1/v1", {"max_tokens": 0}, "`max_tokens` is wrong: it should be greater"),
        ("http://127.0.0.1/v1", {"api_key_env": "UNSET_FOR_THIS_TEST"}, "is not set"),
        ("hf:any", {"temperature": "warm"}, "`temperature` is wrong"),
        (str, {"max_tokens": 5}, "set max_tokens inside the function"),
        (world_model(str), {"max_tokens": 5}, "already made"),
    ],
)
def test_a_bad_spec_or_option_is_named(spec, options, message):
    with pytest.raises(SimulationError, match=message):
        world_model(spec, **options)


@pytest.mark.parametrize(("spec", "extra"), [("vllm:any", "vllm"), ("hf:any", "transformers")])
def test_a_missing_extra_says_what_to_install(spec, extra, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(SimulationError, match=rf"pip install 'scenarist\[{extra}\]'"):
        world_model(spec)


def test_plain_functions_run_side_by_side_and_an_async_one_on_the_callers_loop():
    barrier = threading.Barrier(40, timeout=20)
    replies = ask_all(world_model(lambda messages: str(barrier.wait())), [request()] * 40)
    assert {reply.text for reply in replies} == set(map(str, range(40)))

    async def where(messages):
        return threading.current_thread().name

    for function in (where, lambda messages: where(messages)):
        assert asyncio.run(world_model(function).complete(request())).text == threading.current_thread().name


def test_a_function_cannot_edit_the_history():
    sent = request()
    asyncio.run(world_model(lambda messages: messages.pop().pop("content")).complete(sent))
    assert sent == request()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda messages: 1 / 0, "raised ZeroDivisionError: division by zero"),
        (lambda messages: next(iter(())), "StopIteration"),
        (lambda messages: None, "returned NoneType"),
    ],
)
def test_a_failing_function_is_a_simulation_error(function, message):
    with pytest.raises(SimulationError, match=message):
        ask(world_model(function))


def test_a_functions_overflow_passes_through():
    def full(messages):
        raise ContextOverflow("full")

    with pytest.raises(ContextOverflow, match=r"^full$"):
        ask(world_model(full))


def test_equal_specs_share_a_model_until_it_is_closed(server):
    class Simulator:
        def reply(self, messages):
            return ""

    one, other = Simulator(), Simulator()
    assert shared_model(one.reply) is shared_model(one.reply) is not shared_model(other.reply)
    model = shared_model(server.url)
    assert model is shared_model([server.url]) is shared_model(model) is world_model(model)
    model.close()
    with pytest.raises(SimulationError, match="is closed"):
        ask(model)
    assert ask(shared_model(server.url)).text == "ok"


def test_shared_models_are_let_go_unless_held(server):
    held = shared_model(server.url)
    made = [weakref.ref(shared_model(lambda messages: "")) for _ in range(100)]
    gc.collect()
    assert 1 <= sum(model() is not None for model in made) <= 8
    assert shared_model(server.url) is held


def test_a_server_model_pickles_with_its_options(server):
    model = world_model(server.url, max_tokens="7", name="mine")
    ask(model)
    ask(pickle.loads(pickle.dumps(model)))
    assert (
        server.requests[0] == server.requests[1] == {"model": "mine", "messages": request().messages, "max_tokens": 7}
    )


def test_agentworld_gets_its_flags_and_any_can_be_overridden():
    flags = {"max_model_len": -1, "reasoning_parser": "qwen3", "language_model_only": True}
    flags |= {"trust_remote_code": True, "tensor_parallel_size": 4, "enable_prefix_caching": True}
    assert engine_arguments(AGENTWORLD, {}, gpus=8).items() >= flags.items()
    assert engine_arguments(AGENTWORLD, {}, gpus=3)["tensor_parallel_size"] == 2
    assert engine_arguments(AGENTWORLD, {"max_model_len": 9}, gpus=1)["max_model_len"] == 9
    assert not engine_arguments("stranger/Qwen-AgentWorld-FP8", {}, gpus=1)["trust_remote_code"]
    assert not engine_arguments("other/model", {}, gpus=1).keys() & {"reasoning_parser", "enforce_eager"}


def test_agentworlds_batch_fits_the_memory_beside_its_weights():
    one_card, four = (engine_arguments(AGENTWORLD, {}, gpus, gib=80) for gpus in (1, 4))
    assert (one_card["max_num_seqs"], four["max_num_seqs"]) == (48, 1024)


@pytest.mark.parametrize(("architecture", "is_known"), [("Qwen3_5MoeForConditionalGeneration", True), ("Llama", False)])
def test_a_folder_of_its_weights_gets_its_settings_under_any_name(tmp_path, architecture, is_known):
    (tmp_path / "config.json").write_text(f'{{"architectures": ["{architecture}"]}}')
    named = engine_arguments(AGENTWORLD, {}, gpus=2) | {"model": str(tmp_path), "trust_remote_code": False}
    assert (engine_arguments(str(tmp_path), {}, gpus=2) == named) is is_known
    assert (Sampling().settings(str(tmp_path)) == Sampling().settings(AGENTWORLD)) is is_known
