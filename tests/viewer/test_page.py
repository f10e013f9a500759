import json
import re
import shlex

import pytest

import scenario
from scenario.cli import main
from scenario.traces.records import Change
from tests.support.scripted import EXAMPLES, ROOT, Scripted, call, source, tagged
from tests.viewer.samples import HOSTILE, SHOP, as_version_1, eventful, many, played, saved


def view(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["view", *map(str, arguments)])
    return stop.value.code


def blocks(page):
    found = re.findall(r'<script type="application/json" id="([\w-]+)">([^<]*)</script>', page.read_text("utf-8"))
    return {name: json.loads(text) for name, text in found}


def viewed(tmp_path, traces, *options):
    assert view(saved(tmp_path / "run.jsonl", traces), *options) == 0
    return blocks(tmp_path / "run.html")


def prompt_of(found, number=0):
    return "\n\n".join(found[f"text-{n}"] for _, n in found[f"episode-{number}"]["prompt"]["sections"])


def test_untrusted_text_stays_inside_its_block(tmp_path):
    trace = eventful()
    trace.turns[0].observation += "\ud800"
    assert viewed(tmp_path, [trace])["episode-0"]["turns"][0]["observation"] == HOSTILE + "\ud800"


@pytest.mark.parametrize(
    "options", [{}, {"control": "prompted"}, {"base_prompt": "Be a shop. {tool_definitions}"}], ids=str
)
def test_the_prompt_is_the_one_that_the_model_had(tmp_path, options):
    model = Scripted(tagged("Fine pens."))
    shown = prompt_of(viewed(tmp_path, [played(call("review"), model=model, **options)]))
    assert shown == model.requests[0].messages[0]["content"]
    assert ("XK-4471" in shown) == ("control" in options)


def test_each_episode_has_its_own_prompt_and_shared_text_is_stored_once(tmp_path):
    text = source("param top = 9\nhidden { n: randint(1000, 9999) * top }\ntool t() { return n }")
    traces = [
        played(seed=seed, scn=scenario.loads(text, {"top": top})) for seed, top in ((0, 1), (1, 1), (0, 2), (0, 1))
    ]
    found = viewed(tmp_path, traces)
    assert all(f"= {trace.initial['n']}" in prompt_of(found, n) for n, trace in enumerate(traces))
    texts = [value for name, value in found.items() if name.startswith("text-")]
    assert len(texts) == len(set(texts))


def test_changes_have_both_sides_and_add_up_to_the_last_state(tmp_path):
    found = viewed(tmp_path, [eventful()])
    episode = found["episode-0"]
    assert [tuple(change.values()) for turn in episode["turns"] for change in turn["changes"]] == [
        ("stock.pens", "5", "4"),
        ("sold[0]", None, '"pens"'),
        ("stock.ink", "1", None),
        ("sold[1]", None, '"ink"'),
        ("code", '"XK-4471"', '"none"'),
    ]
    last = {name: json.loads(found[f"text-{number}"]) for name, _, number in episode["state"]}
    assert last == {"stock": {"pens": 4}, "sold": ["pens", "ink"], "code": "none"}


def test_an_invalid_episode_counts_for_no_reward(tmp_path):
    trace = played().model_copy(update={"invalid": True, "error": "down", "ending": None, "reward": 0.0})
    [row] = viewed(tmp_path, [trace])["rows"]
    assert (row["ending"], row["reward"]) == ("invalid", None)


def test_a_source_that_no_longer_compiles_costs_only_the_prompt(tmp_path):
    trace = played(call("echo", text="hi")).model_copy(update={"source": SHOP + "let x = nope"})
    episode = viewed(tmp_path, [trace])["episode-0"]
    assert "nope" in episode["prompt"]["missing"]
    assert episode["turns"][0]["observation"] == "hi"


def test_prompts_can_be_left_out(tmp_path):
    assert "sections" not in viewed(tmp_path, [played()], "--no-prompts")["episode-0"]["prompt"]


def test_several_files_make_one_page(tmp_path):
    files = [saved(tmp_path / name, many(2)) for name in ("a.jsonl", "b.jsonl")]
    assert view(*files, "-o", tmp_path / "both.html") == 0
    assert [row["seed"] for row in blocks(tmp_path / "both.html")["rows"]] == ["0", "1", "0", "1"]


def test_a_torn_last_line_is_left_out_with_a_warning(tmp_path, capsys):
    file = saved(tmp_path / "run.jsonl", many(3))
    file.write_bytes(file.read_bytes()[:-50])
    assert view(file) == 0
    assert len(blocks(tmp_path / "run.html")["rows"]) == 2
    assert "unfinished" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "said"), [("", "no trace in"), ("TRACE\n{\nTRACE", "run.jsonl:2"), ("[]", "not a trace")]
)
def test_a_bad_file_is_named_and_the_old_page_stays(tmp_path, capsys, content, said):
    (tmp_path / "run.jsonl").write_text(content.replace("TRACE", played().to_json()))
    (tmp_path / "run.html").write_text("old")
    assert view(tmp_path / "run.jsonl") == 1
    assert said in capsys.readouterr().err
    assert (tmp_path / "run.html").read_text() == "old"


def test_a_reward_that_a_browser_could_not_parse_is_refused(tmp_path, capsys):
    (tmp_path / "run.jsonl").write_text(played().to_json().replace('"reward":0.0', '"reward":NaN'))
    assert view(tmp_path / "run.jsonl") == 1
    assert "NaN" in capsys.readouterr().err


def test_the_page_is_never_written_over_its_input(tmp_path, capsys):
    assert view(saved(tmp_path / "run.html", [played()])) == 1
    assert "also an input" in capsys.readouterr().err


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    clean = viewed(tmp_path, many(2))
    file = tmp_path / "run.jsonl"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert view(file) == 0
    assert blocks(tmp_path / "run.html") == clean


def test_the_manuals_commands_write_a_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(EXAMPLES)
    for line in re.search(r"```sh\n(.*?)```", (ROOT / "docs/viewer.md").read_text(), re.DOTALL)[1].splitlines():
        with pytest.raises(SystemExit, match="0"):
            main(shlex.split(line, comments=True)[1:])
    assert [row["reward"] for row in blocks(tmp_path / "episode.html")["rows"]] == [1]


def test_the_page_is_never_written_over_other_traces(tmp_path, capsys):
    one, other = (saved(tmp_path / name, many(2)) for name in ("a.jsonl", "b.jsonl"))
    assert view(one, "-o", other) == 1
    assert "it holds traces" in capsys.readouterr().err
    assert other.read_bytes() == one.read_bytes()


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ([1, 2, 3], [2, 3], [("x[0]", "1", None)]),
        ([1, 2, 3, 4, 5], [1, 3, 5, 6], [("x[1]", "2", None), ("x[3]", "4", None), ("x[3]", None, "6")]),
        ({"q": [{"a": 1}, {"a": 2}], "n": 0}, {"q": [{"a": 2}], "n": 0}, [("x.q[0]", '{"a": 1}', None)]),
        (list(range(30000)), list(range(1, 30000)), [("x[0]", "0", None)]),
        ([0] * 21, [], [("x", str([0] * 21), "[]")]),
        ([1], [True], [("x", "[1]", "[true]")]),
    ],
    ids=range(6),
)
def test_a_value_recorded_whole_shows_only_what_differs(tmp_path, before, after, shown):
    trace = played(call("echo", text="hi"))
    trace.initial, trace.turns[0].changes = {"x": before}, [Change(path=["x"], value=after)]
    [turn] = viewed(tmp_path, [trace])["episode-0"]["turns"]
    assert [tuple(change.values()) for change in turn["changes"]] == shown


def test_version_1_takes_its_answer_and_weights_only_from_its_own_draw(tmp_path):
    text = 'tool t() { return 1 }\ntask { prompt: "Go.", answer: 7 }\nreward r { score: true, weight: randint(1, 999) }'
    new = played(call("t"), scn=scenario.loads(source(text)))
    old = as_version_1(new)
    found = viewed(tmp_path, [old, old.model_copy(update={"task": "Another draw."})])
    assert found[f"text-{found['episode-0']['answer']}"] == "7"
    assert found["episode-0"]["scores"][0]["weight"] == new.weights["r"]
    assert (found["episode-1"]["answer"], found["episode-1"]["has_grading"]) == (None, False)
