"""How much the pages of `deep_search` read like the web, and what they cost. Run `python -m benchmarks.web`."""

from __future__ import annotations

import argparse
import gc
import re
import time
from collections import Counter
from statistics import median
from typing import NamedTuple

import scenario
from benchmarks.measuring import EXAMPLES, row, table
from scenario.api.inner import binding_of
from scenario.domains.search.index import Index
from scenario_compiler.evaluator.world import World
from scenario_compiler.worlds.links import links_in, without_links

_SENTENCE_END = re.compile(r"\n+|(?<=[.!?])(?<!\b[A-Z]\.)\"?\s+")
_WORD = re.compile(r"[^\W_][\w'’&,.-]*")
_HANDLE = re.compile(r"\*\*\w+\*\*")
_MASKS = re.compile(r"@(?: @)+")


class Reading(NamedTuple):
    pages: int
    hosts: int
    median_words: float
    linking: float
    """The share of pages with a link."""
    commonest: float
    """The share of sentences that have one of the 50 commonest patterns."""


def world_of(loaded: scenario.Scenario, seed: int) -> World:
    binding = binding_of(loaded)
    return binding.world(binding.worlds[0], seed)


def read(world: World) -> Reading:
    """Addresses and markup are no words. A heading, a table's row and a list's item each count as a sentence."""
    texts = [without_links(page.text) for page in world.pages.values()]
    names = {word for kind in world.kinds.values() for entity in kind for word in entity.name.split()}
    sentences = (sentence for text in texts for sentence in _SENTENCE_END.split(_HANDLE.sub("0", text)))
    patterns = Counter(filter(None, (_pattern(sentence, names) for sentence in sentences)))
    return Reading(
        len(texts),
        len({url.split("/")[2] for url in world.pages}),
        median(len(_WORD.findall(text)) for text in texts),
        sum(any(links_in(page.text, page.url)) for page in world.pages.values()) / len(texts),
        sum(count for _, count in patterns.most_common(50)) / patterns.total(),
    )


def _pattern(sentence: str, names: set[str]) -> str:
    """Masks numbers, the words of entities' names, and any other capitalised word but the first."""
    words = [word.rstrip(",.") for word in _WORD.findall(sentence)]
    masked = (
        "@" if word in names or any(map(str.isdigit, word)) or (at and word[0].isupper()) else word
        for at, word in enumerate(words)
    )
    return _MASKS.sub("@", " ".join(masked))


def _seconds(loaded: scenario.Scenario, seed: int) -> float:
    gc.collect()
    start = time.process_time()
    Index(world_of(loaded, seed))
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(1, parser.parse_args().seeds + 1)
    mars, isles = (scenario.load(EXAMPLES / f"{name}.scn") for name in ("mars_history_hops", "deep_search"))
    larger = scenario.load(EXAMPLES / "deep_search.scn", params={"isles_scale": 10})
    for loaded in (mars, isles):
        _seconds(loaded, 0)  # Imports, word lists and compiling are not the world's.
    # In turns, so that a busy moment slows all three alike.
    times = [[_seconds(loaded, seed) for loaded in (mars, isles, larger)] for seed in seeds]
    base, usual, tenfold = map(median, zip(*times, strict=True))

    print(f"Medians over seeds {seeds[0]}..{seeds[-1]}\n")
    table("Example", "Pages", "Hosts", "Words a page", "Pages with links", "50 commonest patterns", "Build and index")
    for name, loaded, seconds in (("mars_history_hops", mars, base), ("deep_search", isles, usual)):
        readings = [read(world_of(loaded, seed)) for seed in seeds]
        pages, hosts, words, linking, commonest = map(median, zip(*readings, strict=True))
        row(name, round(pages), round(hosts), round(words), f"{linking:.0%}", f"{commonest:.0%}", f"{seconds:.2f} s")
    print("\nTargets for deep_search: 200 words or more, links on 50% or more, and patterns at most 40%.")
    print(f"It takes {usual / base:.1f} times as long as mars_history_hops (target: at most 5).")
    print(f"With `isles_scale=10` it takes {tenfold / usual:.1f} times as long (target: at most 12).")


if __name__ == "__main__":
    main()
