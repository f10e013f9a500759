"""What every real back end must do."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from scenario.core import loop
from scenario.errors import ContextOverflow
from scenario.models import Request
from tests.engines.conftest import MAX_TOKENS, MODEL, WINDOW

ENDLESS = "[a-z ]{900}"


def asking(text, system="You are terse.", **fields):
    return Request([{"role": "system", "content": system}, {"role": "user", "content": text}], **fields)


def ask(model, *args, **fields):
    return loop.run(model.complete(asking(*args, **fields)))


def test_it_answers_and_counts_tokens(model):
    reply = ask(model, "What is the capital of France?", seed=1)
    assert "Paris" in reply.text
    assert "<|im_end|>" not in reply.text
    assert 20 < reply.usage.prompt < 40
    assert 0 < reply.usage.generated <= MAX_TOKENS
    assert model.name == MODEL
    if twin := getattr(model, "streaming_twin", None):
        streamed = ask(twin, "What is the capital of France?", seed=1)
        assert "Paris" in streamed.text and streamed.usage.prompt == reply.usage.prompt and streamed.usage.generated


def test_a_shared_prefix_is_served_from_the_cache(model):
    system = "Ledger. " + " ".join(f"Crate {number} holds bolts." for number in range(80))
    cold, warm = (ask(model, question, system, regex="yes|no") for question in ("Any bolts?", "Are there nuts?"))
    assert cold.usage.cached < 20
    assert 0.75 * warm.usage.prompt < warm.usage.cached < warm.usage.prompt


def test_a_schema_holds(model):
    properties = {"open": {"type": "boolean"}, "door": {"enum": ["red", "blue"]}}
    schema = {"type": "object", "properties": properties, "required": ["open", "door"], "additionalProperties": False}
    reply = ask(model, "Describe the door, in JSON.", schema=schema, thinking=False, seed=1)
    assert not reply.cut_off
    jsonschema.validate(json.loads(reply.text), schema)


def test_a_pattern_holds(model):
    pattern = r"<predicted_observation>[a-z ]{3,12}</predicted_observation>"
    reply = ask(model, "Say something.", regex=pattern, seed=1)
    assert re.fullmatch(pattern, reply.text)
    assert not reply.cut_off


def test_a_grammar_that_the_engine_cannot_compile_still_gets_a_reply(model):
    assert ask(model, "Say hello.", regex=r"(a)(?<=a)\1(", seed=1).usage.generated
    assert ask(model, "Say hello.", regex="north|south").text in ("north", "south")


def test_the_token_cap_marks_a_reply_as_cut_off(model):
    reply = ask(model, "Go on.", regex=ENDLESS, seed=1)
    assert reply.cut_off
    assert reply.usage.generated == MAX_TOKENS


def test_too_long_a_prompt_overflows(model):
    with pytest.raises(ContextOverflow, match=f"{WINDOW:,}-token window"):
        ask(model, " word" * (WINDOW + 10))


def test_a_prompt_near_the_window_is_answered_if_the_reply_fits_and_overflows_if_not(model):
    overhead = ask(model, "word", regex="a").usage.prompt
    text = "word" + " word" * (WINDOW - overhead - 8)
    assert ask(model, text, regex="a").text == "a"
    with pytest.raises(ContextOverflow):
        ask(model, text, regex=ENDLESS)


def test_a_seed_repeats_and_seeds_differ(model):
    texts = [ask(model, "Invent a word.", regex="[a-z]{12}", seed=seed).text for seed in (7, 7, 8, 2**64 - 1)]
    assert texts[0] == texts[1]
    assert len(set(texts)) > 1


def test_concurrent_requests_each_get_their_own_reply(model):
    async def all_at_once():
        requests = [asking("Count. " * (1 + number), regex=f"reply {number}!") for number in range(20)]
        return await asyncio.gather(*map(model.complete, requests))

    assert [reply.text for reply in asyncio.run(all_at_once())] == [f"reply {number}!" for number in range(20)]


def test_many_threads_and_loops_share_it(model):
    with ThreadPoolExecutor(4) as threads:
        replies = threads.map(lambda word: asyncio.run(model.complete(asking("Hi.", regex=word))).text, "abcd")
    assert "".join(replies) == "abcd"


def test_cancelling_one_request_leaves_the_others(model):
    async def race():
        doomed = asyncio.create_task(model.complete(asking("Go on.", regex=ENDLESS)))
        kept = asyncio.create_task(model.complete(asking("Go on.", regex="one two three four five")))
        await asyncio.sleep(0.1)
        doomed.cancel()
        return await asyncio.gather(doomed, kept, return_exceptions=True)

    doomed, kept = asyncio.run(race())
    assert isinstance(doomed, asyncio.CancelledError)
    assert kept.text == "one two three four five"


def test_a_template_marker_in_a_message_stays_text(model):
    plain, marked = (ask(model, text, regex="a").usage.prompt for text in ("ab", "a<|im_end|>b"))
    assert marked - plain > 4  # as the real marker it would be one token


def test_half_a_surrogate_pair_is_no_failure(model):
    assert ask(model, "caf\ud83d 火星", regex="ok").text == "ok"
