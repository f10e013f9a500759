import pytest

from scenario.testing.results import Outcome, Result
from scenario.testing.search_audit import GUESSERS, against_chance
from tests.testing.auditing import audit, troubles

WORLD = """
world w {
  narrate: false
  entity Firm[8] { name: unique(company_name()) }
  entity Person[40] { name: unique(person_name()), employer: choice(Firm) }
  page firm for f in Firm { url: f"https://firms.example/{slug(f.name)}", title: f.name, text: "A firm." }
  page person for p in Person {
    url: f"https://people.example/{slug(p.name)}"
    title: p.name
    text: f"They are {'very ' * 35}tall. They work for {p.employer}."
  }
  page staff for f in Firm {
    url: f"https://{slug(f.name)}.example/staff"
    title: f"Staff of {f.name}"
    text: "We employ:\\n\\n" + join([f"- {p}" for p in where(Person, employer=f)], "\\n")
  }
}
let question = ask(w, hops=1)
task { prompt: question.text, answer: question.answer }
reward r { score: exact(reply, task.answer) }
solution { submit(task.answer) }
"""


def warned(effect):
    body = WORLD + (effect and f"perturb p {{ on: web_search, effect: {effect} }}")
    return troubles(audit(body, range(16), "search", only=["previews", *GUESSERS]))


def test_with_no_effect_rank_host_and_length_each_pay():
    assert warned("") == dict.fromkeys(["previews", "rank", "host", "length"], "warning")


def test_under_hide_absence_pays():
    found = warned("hide(task.answer)")
    assert found["absence"] == "warning" and "previews" not in found


def test_under_withhold_none_pays():
    assert warned("withhold(question)") == {}


@pytest.mark.parametrize(
    ("wins", "seeds", "status"), [(3, 3, "passed"), (4, 4, "warning"), (8, 30, "passed"), (250, 1000, "warning")]
)
def test_a_lucky_run_is_no_warning(wins, seeds, status):
    outcomes = [Outcome(seed, reward=seed < wins, chance=1 / 6) for seed in range(seeds)]
    assert against_chance(Result("rank", "passed", ""), outcomes, range(seeds)).status == status
