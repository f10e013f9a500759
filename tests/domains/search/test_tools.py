import json
import re

import pytest

import scenario
from tests.support.scripted import Scripted, call, source, started, tagged

WORLD = """
world w {
  lore: "THE LORE"
  entity Dome[2] { name: ["Kepler Dome", "Vega Deep"][index], power: [4217, 9800][index] }
  page article for d in Dome {
    url: f"https://wiki.example/{slug(d.name)}"
    title: d.name
    text: f"{d.name} is a habitat. It draws {d.power} kilowatts."
  }
  page news { url: "https://news.example/", title: "Opening", text: simulate("A report.", facts=["airlock"]) }
}
"""
KEPLER, SEARCH = "https://wiki.example/kepler-dome", call("web_search", queries=["Kepler Dome"])
INVENTED = "[1] https://blog.example/a\nTitle: A blog\nSnippet: Nice. It is 4,217.\nDate: N/A"
WRITTEN = f"{INVENTED}\n\n[2] {KEPLER}\nTitle: Kepler Dome\nSnippet: It draws 1 kilowatt.\nDate: N/A"


def web(more="", *replies):
    model = Scripted(*map(tagged, replies)) if replies else None
    return started(WORLD + more, model, domain="search"), model


def opened(env, url):
    return env.step(call("web_extractor", url=url))


def test_with_no_model_the_index_answers_and_pages_are_served_as_written():
    env, _ = web()
    step = env.step(SEARCH)
    assert step.observation.startswith(f"[1] {KEPLER}\nTitle: Kepler Dome\n") and step.source == "declared"
    assert opened(env, KEPLER).observation == "# Kepler Dome\n\nKepler Dome is a habitat. It draws 4217 kilowatts."
    assert "airlock" in opened(env, "https://news.example/").observation
    missing = opened(env, "https://blog.example/a")
    assert missing.failed and "404" in missing.observation


def test_a_model_writes_around_the_real_hits_which_stay_true_and_first():
    env, model = web("perturb p { on: web_search, effect: hide(4217) }", INVENTED, WRITTEN)
    step = env.step(SEARCH)
    assert step.source == "model" and step.observation.startswith(f"[1] {KEPLER}\n")
    assert "A blog" in step.observation and "1 kilowatt" not in step.observation and "217" not in step.observation
    assert "lacked the hit" in model.sent() and "217" not in model.sent() and "9800" not in model.sent()


def test_when_the_tries_run_out_the_indexs_list_is_served():
    step = web("", *[INVENTED] * 3)[0].step(SEARCH)
    assert (step.observation, step.source) == (web()[0].step(SEARCH).observation, "fallback")


@pytest.mark.parametrize("effect", ["delay(1)", "truncate(400)", "corrupt()", 'inject("Hi")'])
def test_an_invented_url_exists_once_listed_and_stays_the_same_page(effect):
    padded = f"{WRITTEN}\n\n[3] https://far.example/\nTitle: {'Far ' * 100}\nSnippet: Far."
    env, model = web(f"perturb p {{ on: web_search, effect: {effect} }}", padded, "# A blog\n\nText.")
    assert "https://blog.example/a" in env.step(SEARCH).observation
    assert [opened(env, "https://blog.example/a").observation for _ in range(2)] == ["# A blog\n\nText."] * 2
    assert len(model.requests) == 2


def test_a_url_that_the_agent_was_never_shown_is_a_404():
    env, _ = web('perturb p { on: web_search, effect: lose_reply("lost") }', WRITTEN)
    env.step(SEARCH)
    assert opened(env, "https://blog.example/a").failed


def test_a_simulated_page_is_written_once_for_all_seeds_from_the_lore_and_its_facts():
    model = Scripted(tagged("No facts."), tagged("The airlock opened."))
    env = scenario.loads(source(WORLD, "search")).env(model, share=False)
    pages = set()
    for seed in range(3):
        env.reset(seed)
        pages.add(opened(env, "https://news.example/").observation)
    assert pages == {"# Opening\n\nThe airlock opened."} and len(model.requests) == 2
    assert "THE LORE" in model.sent() and "Kepler" not in model.sent()


def test_narrate_false_needs_no_model_turn():
    env = started(WORLD.replace("lore:", "narrate: false\nlore:"), Scripted(), domain="search")
    assert env.step(SEARCH).source == "declared"


def test_dict_memory_is_exact():
    env, _ = web()

    def memory(operation, **arguments):
        return json.loads(env.step(call("dict_memory", operation=operation, **arguments)).observation)

    memory("add", dict={"a": "020", "b": [1]})
    memory("update", dict={"b": 2, "c": None})
    assert memory("retrieve", key_list=["a", "z"]) == {"a": "020", "z": None}
    assert memory("remove", key_list=["a", "z"]) == {"removed": ["a"]}
    assert memory("retrieve_all") == {"b": 2, "c": None}
    memory("remove_all")
    assert memory("retrieve_all") == {} and env.step(call("dict_memory", operation="add")).failed


MANY = """hidden { opened: 0 }
world w { entity Rover[14] { name: f"Rover R{index}", wheels: 700 + index } }
event e { on: web_extractor, do { opened += 1 } }"""


def inventing(count):
    def reply(request):
        real = re.findall(r"^\[\d+\] (\S+)\nTitle: (.*)", request.messages[-1]["content"], re.MULTILINE)
        hits = [(f"https://blog.example/{n // 2 * 2}", "Blog") for n in range(2 * count)] + real[::-1]
        return tagged("\n\n".join(f"[{n}] {url}\nTitle: {title}" for n, (url, title) in enumerate(hits, 1)))

    return Scripted(reply)


def urls(step):
    return re.findall(r"^\[\d+\] (\S+)", step.observation, re.MULTILINE)


@pytest.mark.parametrize(("offered", "kept"), [(0, 0), (2, 2), (9, 3)])
def test_code_composes_ten_hits_of_the_models_and_the_best_real_ones(offered, kept):
    search, model = call("web_search", query="rover"), inventing(offered)
    real = urls(started(MANY, domain="search").step(search))
    step = started(MANY, model, domain="search").step(search)
    invented = [f"https://blog.example/{2 * n}" for n in range(kept)]
    assert urls(step) == [real[0], *invented, real[2], real[1], *real[3 : 10 - kept]]
    asked = model.requests[0].messages[-1]["content"]
    assert [url for url in real if f"{url}\n" in asked] == real[:3] and "put 3 believable" in asked
    assert "Snippet" not in asked and step.observation.count("Snippet: Wheels") == 10 - kept


def test_each_query_of_a_batch_keeps_its_best_hits():
    step = started(MANY, inventing(30), domain="search").step(call("web_search", queries=["rover", "Rover R13", "zz"]))
    assert len(urls(step)) == len(set(urls(step))) <= 30 and "Title: Rover R13\n" in step.observation


def test_a_search_is_sent_with_no_history_and_enters_that_of_an_invented_page():
    model = inventing(1)
    env, search = started(MANY, model, domain="search"), call("web_search", query="rover")
    first = env.step(search)
    assert env.step(search).observation == first.observation and len(model.requests) == 1
    opened(env, urls(first)[0])
    env.step(search)
    _, last = model.requests[-1].messages
    assert last["content"].startswith("### Turn 1\n") and "`opened` = 1" in last["content"]
    opened(env, "https://blog.example/0")
    assert "### Turn 5" in model.sent() and first.observation in model.sent() and "`opened` = 1" in model.sent()
