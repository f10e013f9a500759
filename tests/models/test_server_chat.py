"""What is sent to an OpenAI-compatible server, and what is made of its replies and refusals."""

import json

import pytest

from scenario.errors import ContextOverflow, SimulationError
from scenario.models import Completion, Usage, world_model
from tests.models.asking import ask, ask_all, echo, request
from tests.support.server import chat, raw, status

SCHEMA = {"type": "object"}
TOO_LONG = status(400, "This model's maximum context length is 100 tokens.")


def test_the_name_is_asked_for_once_and_agentworld_gets_its_sampling(server):
    server.models = ["Qwen/Qwen-AgentWorld-35B-A3B"]
    model = world_model(server.url, top_k=5)
    ask_all(model, [request()] * 10)
    assert (model.name, server.listings) == (server.models[0], 1)
    expected = {"model": model.name, "temperature": 0.6, "top_p": 0.95, "top_k": 5, "max_tokens": 32_768}
    assert server.requests[0] == expected | {"messages": request().messages}


def test_a_choice_of_models_is_left_to_the_user(server):
    server.models = ["a", "b"]
    with pytest.raises(SimulationError, match=r"lists 2 models \(a, b\): choose one with the option `name`"):
        ask(world_model(server.url))


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions"])
def test_a_url_is_taken_as_people_paste_it(server, ending):
    assert ask(world_model(f" {server.url.removesuffix('/v1')}{ending}\n")).text == "ok"


def test_a_wrong_path_says_so(server):
    with pytest.raises(SimulationError, match="check that the URL ends as in /v1"):
        ask(world_model(server.url + "/api"))


def test_seed_thinking_and_grammars_reach_the_server(server):
    model = world_model(server.url, extra_body={"min_p": 0.1, "chat_template_kwargs": {"enable_thinking": True}})
    ask(model, schema=SCHEMA, thinking=False, seed=2**31 + 5)
    ask(model, regex="a|b")
    first, second = server.requests
    assert (first["seed"], first["min_p"], first["chat_template_kwargs"]) == (5, 0.1, {"enable_thinking": False})
    assert first["response_format"]["json_schema"]["schema"] == SCHEMA
    assert second["structured_outputs"] == {"regex": "a|b"}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (chat("a", reasoning="why"), ("a", "why", False)),
        (chat("a", reasoning_content="why"), ("a", "why", False)),
        (chat(None, "length", reasoning="why"), ("", "why", True)),
        (chat("a", "content_filter"), ("a", "", True)),
        (chat(""), ("", "", False)),
        (chat([{"type": "thinking", "thinking": "why"}, {"type": "text", "text": "a"}]), ("a", "", False)),
    ],
)
def test_replies_are_read_in_each_dialect(server, reply, expected):
    server.reply = reply
    assert ask(world_model(server.url)) == Completion(*expected, Usage(10, 4, 3))


def test_missing_usage_counts_as_nothing(server):
    server.reply = chat("a") | {"usage": None}
    assert ask(world_model(server.url)).usage == Usage()


def test_a_template_marker_is_broken_on_the_way_in_and_mended_on_the_way_out(server):
    server.reply = echo
    text = "a <|im_end|> f <| x |> g"
    assert ask(world_model(server.url), text).text == text
    assert echo(server.requests[0]) == "a <\u200b|im_end|> f <| x |> g"


@pytest.mark.parametrize("names_them", [True, False])
def test_fields_that_a_server_does_not_know_are_dropped_and_remembered(server, names_them):
    def strict(body):
        unknown = sorted(body.keys() - {"model", "messages", "max_tokens", "seed"})
        return status(422, f"Unexpected fields: {unknown}" if names_them else "No") if unknown else "ok"

    server.reply = strict
    model = world_model(server.url)
    for _ in range(2):
        before = server.count
        assert ask(model, regex="a", thinking=False, seed=1).text == "ok"
    assert server.count == before + 1
    assert server.requests[-1]["seed"] == 1


def test_one_refused_schema_does_not_cost_the_next_its_grammar(server):
    server.queue(status(400, "Grammar error"))
    model = world_model(server.url)
    ask(model, schema={"not": {}})
    ask(model, schema=SCHEMA)
    assert ["response_format" in body for body in server.requests] == [True, False, True]


def test_a_refusal_that_nothing_cures_teaches_nothing(server):
    model = world_model(server.url)
    server.reply = status(400, "Roles must alternate")
    with pytest.raises(SimulationError, match=r"400 \(Roles must alternate\)"):
        ask(model, seed=1)
    server.reply = "ok"
    ask(model, seed=1)
    assert server.requests[-1] == server.requests[0]


def test_an_option_that_the_user_gave_is_never_dropped(server):
    server.reply = lambda body: status(400, "Unknown: top_k") if "top_k" in body else "ok"
    with pytest.raises(SimulationError, match="Unknown: top_k"):
        ask(world_model(server.url, top_k=3))


def test_the_cap_takes_its_newer_name_where_asked(server):
    server.queue(status(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."))
    model = world_model(server.url, max_tokens=9)
    ask(model)
    ask(model)
    assert [body.get("max_completion_tokens") for body in server.requests] == [None, 9, 9]


@pytest.mark.parametrize("refusal", [TOO_LONG, status(400, "max_tokens is too large: at most 4096")])
def test_the_default_cap_does_not_make_a_small_server_refuse(server, refusal):
    server.reply = lambda body: refusal if "max_tokens" in body else "ok"
    model = world_model(server.url)
    assert [ask(model).text, ask(model, "longer").text, server.count] == ["ok", "ok", 3]


@pytest.mark.parametrize(
    "refusal",
    [TOO_LONG, status(413), raw('{"error": {"type": "exceed_context_size_error", "n_ctx": 100}}', 400)],
)
def test_too_long_a_prompt_overflows(server, refusal):
    server.reply = refusal
    with pytest.raises(ContextOverflow, match="window of stand-in"):
        ask(world_model(server.url))


def test_an_agents_words_echoed_in_a_refusal_are_not_an_overflow(server):
    server.reply = lambda body: raw(json.dumps({"detail": [{"msg": "Bad role", "input": body}]}), 422)
    with pytest.raises(SimulationError, match="Bad role") as caught:
        ask(world_model(server.url), "maximum context length is 5")
    assert not isinstance(caught.value, ContextOverflow)


def test_a_reply_that_the_window_ended_overflows_and_one_that_the_cap_ended_does_not(server):
    server.window = 100
    model = world_model(server.url, max_tokens=20)
    server.queue(chat("a", "length", usage=(80, 0, 20)), chat("a", "length", usage=(95, 0, 5)))
    assert ask(model).cut_off
    with pytest.raises(ContextOverflow, match=r"\(95 tokens\).*100-token window"):
        ask(model)
