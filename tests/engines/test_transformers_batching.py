"""Our batching and prefix reuse must give the tokens that transformers' own `generate` gives for each prompt alone."""

import asyncio
import pickle

import pytest

from scenario.errors import SimulationError
from scenario.models import Request, world_model
from tests.engines.conftest import MODEL

pytestmark = pytest.mark.engine("hf")

SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
SMALL |= {"num_key_value_heads": 2, "head_dim": 8, "initializer_range": 0.3, "eos_token_id": 2}
RECURRENT = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2}
RECURRENT |= {"linear_num_value_heads": 4, "layer_types": ["linear_attention", "full_attention"]}
ARCHITECTURES = {"llama": {}, "mistral": {"sliding_window": 12}, "qwen3_5_text": RECURRENT}
SYSTEM = {"role": "system", "content": "You keep the ledger of a small harbour, and you answer in few words."}
CHATS = [[SYSTEM, {"role": "user", "content": f"Ship {size}. " * size}] for size in (9, 1, 130, 4, 2)]


def random_model(kind, folder):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **SMALL, **ARCHITECTURES[kind])
    network = AutoModelForCausalLM.from_config(config).eval()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, tokenizer


def alone(network, tokenizer, chat):
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    tokens = network.generate(**inputs, do_sample=False, max_new_tokens=10)
    return tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("llama")
    random_model("llama", path)
    return path


async def together(model, requests):
    return await asyncio.gather(*map(model.complete, requests))


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_batch_gives_what_generate_gives(kind, tmp_path):
    network, tokenizer = random_model(kind, tmp_path)
    # Short replies among the others make rows leave, and waiting ones join, in mid-batch.
    requests = [request for chat in CHATS for request in (Request(chat), Request(chat * 2, regex="ab"))]
    with world_model(f"hf:{tmp_path}", temperature=0, max_tokens=10, max_batch=4, device="cpu") as model:
        replies = asyncio.run(together(model, requests))
    assert [reply.text for reply in replies[::2]] == [alone(network, tokenizer, chat) for chat in CHATS]
    assert {reply.text for reply in replies[1::2]} == {"ab"}
    assert all(reply.usage.cached > 15 for reply in replies[1:]) == (kind != "qwen3_5_text")


def test_the_prefix_store_keeps_to_its_budget(folder):
    def cached(model, letter):
        request = Request([{"role": "system", "content": f"{letter} " * 100}])
        return asyncio.run(model.complete(request)).usage.cached

    two_prompts = 2 * 120 * (2 * 2 * 2 * 8 * 4)
    with world_model(f"hf:{folder}", max_tokens=1, prefix_cache_bytes=two_prompts, device="cpu") as model:
        assert [cached(model, letter) > 100 for letter in "abacda"] == [False, False, True, False, False, False]


def test_a_cancelled_request_gives_up_its_place_and_closing_fails_the_rest(folder):
    endless = Request(CHATS[1], regex="[a-z]{30000}")

    async def play(model):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(model.complete(endless), 0.3)
        assert (await asyncio.wait_for(model.complete(Request(CHATS[1], regex="ab")), 20)).text == "ab"
        left = asyncio.gather(model.complete(endless), model.complete(endless), return_exceptions=True)
        await asyncio.sleep(0.1)
        model.close()
        return await left

    errors = asyncio.run(play(world_model(f"hf:{folder}", max_batch=1, max_model_len=100_000)))
    assert [type(error) for error in errors] == [SimulationError] * 2
    assert all("is closed" in str(error) for error in errors)


def test_it_refuses_to_be_pickled(folder):
    with world_model(f"hf:{folder}") as model, pytest.raises(SimulationError, match="give other processes its URL"):
        pickle.dumps(model)


@pytest.mark.parametrize(
    "options",
    [
        {"device": "auto"},
        {"dtype": "float64"},
        {"revision": "main", "trust_remote_code": True},
        {"prefix_cache_bytes": 0},
        {"temperature": 1, "top_k": 1},
        {"temperature": 1, "top_p": 1e-6},
    ],
    ids=str,
)
def test_options_that_leave_a_greedy_reply_as_it_is(options, tmp_path):
    network, tokenizer = random_model("llama", tmp_path)
    with world_model(f"hf:{tmp_path}", **{"temperature": 0, "max_tokens": 10} | options) as model:
        replies = asyncio.run(together(model, map(Request, CHATS[:2])))
    assert [reply.text for reply in replies] == [alone(network, tokenizer, chat) for chat in CHATS[:2]]
    assert (replies[1].usage.cached == 0) == ("prefix_cache_bytes" in options)
