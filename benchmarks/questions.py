"""The questions of `deep_search`: what the solution and the cheating agents earn, and what one plain search finds.

python -m benchmarks.questions [--seeds 1000] [--variants 1000]
"""

from __future__ import annotations

import argparse
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from statistics import fmean, median

import scenario
from scenario.api.inner import instance_of
from scenario.testing.guesses import Answers
from scenario.testing.search_audit import SEARCH_AUDITS
from scenario.testing.trials import Trial
from scenario_compiler.core.values import Value
from scenario_compiler.evaluator.world import World
from scenario_compiler.worlds.histories import history_field
from scenario_compiler.worlds.links import without_links

EXAMPLE = Path(__file__).parents[1] / "examples" / "deep_search.scn"
OPENED = 3


def every_difficulty() -> scenario.Scenario:
    """The example with its `difficulty` drawn by the seed, so that one world serves all five."""
    source, count = re.subn("param difficulty.*", "let difficulty = randint(1, 5)", EXAMPLE.read_text("utf-8"))
    assert count == 1
    return scenario.loads(source)


def top_pages(world: World, text: str) -> list[str]:
    """The best pages by SQLite's BM25 for all the words of a text, with none of our own search's help."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE pages USING fts5(url UNINDEXED, text, tokenize=porter)")
        rows = ((it.url, f"{it.title}\n{without_links(it.text)}") for it in world.pages.values() if it.listed)
        database.executemany("INSERT INTO pages VALUES (?, ?)", rows)
        words = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", text.lower())))
        found = database.execute("SELECT url FROM pages WHERE pages MATCH ? ORDER BY rank LIMIT ?", (words, OPENED))
        return [url for (url,) in found]


def one_search_finds(world: World, question: dict[str, Value]) -> bool:
    """Whether the top pages state what answers the question. The steps that lead there are not asked for."""
    stated = {fact for url in top_pages(world, question["text"]) for fact in world.pages[url].facts}
    facts = [fact for fact in question["facts"] if fact["field"] != "count"]
    wanted = facts[:1] if facts[0]["value"] == question["answer"] else facts
    is_past = [fact["value"] != fact["subject"].field(fact["field"]) for fact in wanted]
    fields = (
        history_field(fact["field"]) if past else fact["field"] for fact, past in zip(wanted, is_past, strict=True)
    )
    return stated.issuperset(zip((fact["subject"] for fact in wanted), fields, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--variants", type=int, default=1000, help="fewer worlds are quicker to build")
    given = parser.parse_args()
    scn = every_difficulty()
    template, seeds = scn.env(), [n % given.variants + 1000 * (n // given.variants) for n in range(given.seeds)]
    earned: dict[str, list[tuple[float, float]]] = {name: [] for name in ("solution", *SEARCH_AUDITS)}
    levels: dict[int, list[tuple[bool, int]]] = {level: [] for level in range(1, 6)}
    for seed in sorted(seeds, key=lambda seed: seed % 1000):
        with closing(Trial(template, seed)) as trial:
            earned["solution"].append((trial.solved[0].reward or 0, 0))
            for name, (audit, _) in SEARCH_AUDITS.items():
                if (outcome := audit(trial, Answers())).reward is not None:
                    earned[name].append((outcome.reward, outcome.chance))
        instance = instance_of(scn, seed)
        question = instance.values["question"]
        if instance.web and question["answer"] != "unknown":
            found = one_search_finds(instance.web, question)
            levels[instance.values["difficulty"]].append((found, len(question["pages"])))

    print("| Agent | Seeds | Mean reward | Guessing |\n|---|---|---|---|")
    for name, rows in earned.items():
        mean, chance = map(fmean, zip(*rows, strict=True))
        print(f"| `{name}` | {len(rows):,} | {mean:.3f} | {f'{chance:.3f}' if chance else ''} |")
    print("\n| `difficulty` | Questions | One search finds the answer | Median `pages` |\n|---|---|---|---|")
    for level, asked in levels.items():
        finds, pages = zip(*asked, strict=True)
        print(f"| {level} | {len(asked)} | {fmean(finds):.0%} | {median(pages):g} |")


if __name__ == "__main__":
    main()
