"""`scenario bench` on each real engine."""

import asyncio
import json

from scenario.probes.bench.report import report_of
from scenario.probes.bench.rows import Reader
from scenario.probes.bench.run import Bench
from scenario.probes.pool import Pool
from tests.engines.conftest import WINDOW


def test_a_row_is_asked_even_if_its_history_overflows_the_window(model, tmp_path):
    prompts = [f"### Turn {turn}\n**Action:**\nping()" for turn in (1, 2)]
    row = {
        "task": "mcp",
        "system_str": "Answer as the tool.",
        "prompt": prompts,
        "response": ["pong " * WINDOW, "pong"],
    }
    path = tmp_path / "mcp_test.jsonl"
    path.write_text("".join(json.dumps({**row, "turn_idx": turn}) + "\n" for turn in (1, 2)))
    rows, bench = Reader().read([path]), Bench(model, None, {}, lambda *_: None)
    asyncio.run(bench.run(rows, Pool(2, lambda *_: None)))
    report = report_of(bench, rows, [], 0)
    assert [(result.failed, result.calls > 0) for result in bench.results.values()] == [(False, True)] * 2
    assert (report["rows"], report["shortened"]) == (2, 1)
    assert report["prompt_tokens"] > 0 < report["generated_tokens"]
