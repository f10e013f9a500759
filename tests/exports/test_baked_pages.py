"""`scenario bake`, and `world { baked }`."""

import json
from pathlib import Path

import pytest

import scenario
from scenario.cli import main
from tests.support.scripted import Scripted, call, source

WORLD = """world valley {
  variants: 3
  BAKED
  entity Town[3] {
    name: ["Brindlemoor", "Ashcombe", "Tarn Hollow"][index]
    founded: 1700 + 10 * index + FOUNDED
    trade: ["weaving", "mining", "fishing"][index]
    luck: randint(100000, 999999)
  }
  page about for t in Town {
    url: f"https://atlas.example/{slug(t.name)}"
    title: t.name
    text: simulate("A short history.", facts=[t.name, t.founded])
  }
}
let question = ask(valley, hops=1)
task { prompt: question.text, answer: question.answer }
"""
WRITER = """
import re
def write(messages):
    name, year = re.search(r'each of these: \\["(.*?)", (\\d+)', messages[-1]["content"]).groups()
    more = "EXTRA" if name == "Brindlemoor" else ""
    return f"<predicted_observation>Herons nest at {name}, founded in {year}. {more}</predicted_observation>"
"""
BRINDLEMOOR = call("web_extractor", url="https://atlas.example/brindlemoor")


@pytest.fixture
def bake(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def bake(seeds="0..1", extra="", founded=4):
        text = WORLD.replace("FOUNDED", str(founded))
        Path("w.scn").write_text(source(text.replace("BAKED", 'baked: "pages.jsonl"'), "search"))
        Path("plain.scn").write_text(source(text.replace("BAKED", ""), "search"))
        Path("writer.py").write_text(WRITER.replace("EXTRA", extra))
        with pytest.raises(SystemExit) as exit:
            main(["bake", "w.scn", "--model", "writer.py:write", "--seeds", seeds, "-o", "pages.jsonl"])
        return exit.value.code, capsys.readouterr().err

    return bake


def started(seed=0, model=None, file="w.scn"):
    env = scenario.load(file).env(model)
    env.reset(seed)
    return env


def test_baked_pages_are_served_and_indexed_with_no_model_and_replay(bake):
    assert bake() == (0, "pages.jsonl has 6 pages: 6 passed, and 0 kept failing and stay as their plain facts.\n")
    env = started()
    assert "Herons nest at Brindlemoor" in env.step(call("web_search", queries=["herons"])).observation
    opened = env.step(BRINDLEMOOR)
    assert (opened.source, "founded in 1704" in opened.observation) == ("declared", True)
    assert "Herons" not in started(seed=2).step(BRINDLEMOOR).observation  # That variant was not baked.
    for seed in range(2):
        assert started(seed).trace.task == started(seed, file="plain.scn").trace.task
    Path("pages.jsonl").unlink()
    assert scenario.replay(env.trace).difference is None


@pytest.mark.parametrize(
    "extra",
    [
        "Some say it was founded in 1699.",
        "It opened on 9 March 1704.",
        "It is older than Ashcombe.",
        "It lives by mining.",
        "See [more](https://elsewhere.example/b).",
    ],
)
def test_a_page_that_adds_to_the_world_stays_as_its_plain_facts(bake, extra):
    assert "4 passed, and 2 kept failing" in bake(extra=extra)[1]
    assert started(model=Scripted()).step(BRINDLEMOOR).observation == "# Brindlemoor\n\nBrindlemoor. 1704."


def test_colour_and_a_numbered_list_pass(bake):
    assert "6 passed" in bake(extra=r"\n\n1. The mill\n2. The green, laid out in 1704")[1]


def test_it_resumes_after_a_torn_line(bake):
    bake()
    Path("pages.jsonl").write_bytes(Path("pages.jsonl").read_bytes()[:-30])
    assert "9 pages: 9 passed" in (said := bake("0..99")[1]) and "5 were from an earlier run" in said
    rows = [json.loads(line) for line in Path("pages.jsonl").read_text().splitlines()]
    assert len({(row["variant"], row["url"]) for row in rows}) == len(rows) == 9


def test_a_file_from_another_world_is_refused_and_left_alone(bake):
    bake()
    before = Path("pages.jsonl").read_bytes()
    status, said = bake("2", founded=5)
    assert (status, "baked from another world" in said, Path("pages.jsonl").read_bytes()) == (1, True, before)
    with pytest.raises(scenario.EvaluationError, match="baked from another world"):
        started()


@pytest.mark.parametrize("content", ["my notes", '{"a": 1}\n'])
def test_another_kind_of_file_is_refused_and_left_alone(bake, content):
    Path("pages.jsonl").write_text(content)
    status, said = bake()
    assert (status, "line 1 of pages.jsonl is not a baked page" in said) == (1, True)
    assert Path("pages.jsonl").read_text() == content
