"""The share of prompt tokens that a prefix cache can serve, by the size of its blocks.

vLLM caches Qwen-AgentWorld in blocks of about 1,056 tokens, and SmolLM2 in blocks of 16. The episodes are those of the
`engine` benchmark, with the stand-in model and the simulated cache of `tokens`.
"""

from __future__ import annotations

import scenario
from benchmarks.engine import play
from benchmarks.measuring import EXAMPLES, row, table
from benchmarks.standins import believable
from benchmarks.tokens import Meter

if __name__ == "__main__":
    mars = scenario.load(EXAMPLES / "mars_colony.scn")
    table("Tokens a block", "Prompt tokens cached", "Mean tokens a request")
    for block in (16, 528, 1056):
        meter = Meter(lambda request: believable(mars, request), block)
        play(meter, 64, 1)
        row(f"{block:,}", f"{meter.cached / meter.prompt:.0%}", f"{meter.prompt / meter.calls:,.0f}")
