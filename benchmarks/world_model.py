"""Trains SmolLM2-135M with the recipe on the catalogue's training families, and scores it on the test families.

Run it in an environment that has TRL: `python -m benchmarks.world_model [--folder DIR] [STEP...]`.
With a folder, a step that is already done is not run again.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import random
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import EXAMPLES, SMALL_MODEL, row, table
from scenario.core.intervals import clustered_share
from scenario.probes.bench.matches import Match, match
from scenario.probes.bench.rows import Reader
from scenario_compiler.prompt.clipping import estimate_tokens

Row = dict[str, Any]

TOKEN_BUDGET = 560
LONGEST_TRUTH = 240  # Characters, so that each real observation of the test fits in NEW_TOKENS.
NEW_TOKENS = 160
ROWS_A_FAMILY = 5
SEEDS = {"trajectories": "0..0", "turns": "1..1", "rl": "2..2"}
COMMON = "--use_cpu --bf16 False --gradient_checkpointing False --save_strategy no --seed 0 --disable_tqdm True"
SFT = "--num_train_epochs 1 --per_device_train_batch_size 1 --warmup_steps 5 --logging_steps 10"
STAGES = {
    "trajectories": f"{SFT} --learning_rate 3e-4",
    "turns": f"{SFT} --learning_rate 1e-4",
    "rl": "--max_steps 16 --num_generations 4 --per_device_train_batch_size 1 --learning_rate 3e-6 --temperature 0.7 "
    f"--max_completion_length {NEW_TOKENS} --logging_steps 4",
}


def run(*arguments: object) -> str:
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{arguments} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write(path: Path, rows: list[Row]) -> None:
    path.write_text("".join(json.dumps(one) + "\n" for one in rows), "utf-8")


def exported(folder: Path, split: str, seeds: str) -> list[Row]:
    """The first turns of the mcp families' solutions. Only the opening of each 6,000-token system prompt is kept."""
    traces, rows = folder / "traces.jsonl", folder / "export.jsonl"
    run("-m", "scenario", "rollout", f"std.catalogue.{split}", "--seeds", seeds, "-o", traces, "--overwrite")
    rows.unlink(missing_ok=True)
    run("-m", "scenario", "export", traces, "--format", "agentworld", "-o", rows)
    cut = [one | {"system_str": one["system_str"].partition("\n\n- ")[0]} for one in read(rows)]
    return [
        one
        for one in sorted(cut, key=lambda one: (one["id"], one["turn_idx"]))
        if one["task"] == "mcp"
        and sum(map(estimate_tokens, [one["system_str"], *one["prompt"], *one["response"]])) <= TOKEN_BUDGET
    ]


def family_of(one: Row) -> str:
    return str(one["id"]).partition("-")[0]


def data(folder: Path) -> None:
    for stage, seeds in SEEDS.items():
        write(folder / f"{stage}.jsonl", exported(folder, "train", seeds))
    families, dice = defaultdict(list), random.Random(0)
    for one in exported(folder, "test", "0..5"):
        if len(one["response"][-1].partition("\n")[2]) <= LONGEST_TRUTH:
            families[family_of(one)].append(one)
    drawn = [one for rows in families.values() for one in dice.sample(rows, min(ROWS_A_FAMILY, len(rows)))]
    # A family's episodes are alike, so the intervals take a family as the unit.
    write(folder / "test.jsonl", [one | {"id": family_of(one)} for one in drawn])


def train(stage: str, start: str | None, folder: Path) -> None:
    model, flags = folder / start if start else SMALL_MODEL, f"{COMMON} {STAGES[stage]}".split()
    script, rows = EXAMPLES / "train_world_model.py", folder / f"{stage}.jsonl"
    log = run(script, stage, rows, "--model", model, "--output_dir", folder / stage, *flags)
    (folder / f"{stage}.log").write_text(log, "utf-8")


def bench(name: str, stage: str | None, folder: Path) -> None:
    options = ["temperature=0", f"max_tokens={NEW_TOKENS}", "dtype=float32", "max_batch=32"]
    model = ["--model", f"hf:{folder / stage if stage else SMALL_MODEL}", *(f"--model-option={one}" for one in options)]
    kept = ["-o", folder / f"{name}.results.jsonl", "--overwrite", "--format", "json"]
    (folder / f"{name}.report.json").write_text(run("-m", "scenario", "bench", folder / "test.jsonl", *model, *kept))


def last_replies(folder: Path) -> list[str]:
    """No model: the tool's last reply in this episode, or else its last reply in the training rows."""
    trained = Reader().read([folder / f"{stage}.jsonl" for stage in SEEDS])
    latest, predictions = {one.tool: one.truth for one in trained}, []
    for one in Reader().read([folder / "test.jsonl"]):
        earlier = [reply.partition("\n")[2] for action, reply in one.history if f'"name": "{one.tool}"' in action]
        predictions.append(earlier[-1] if earlier else latest.get(one.tool, ""))
    return predictions


def report(folder: Path) -> None:
    """`scenario bench` leaves a row with no reply out of its shares. Here it counts as wrong, so all have one base."""
    rows = Reader().read([folder / "test.jsonl"])
    found: dict[str, Sequence[str | None]] = {"last_reply": last_replies(folder)}
    for name in STEPS:
        if (folder / f"{name}.report.json").exists():
            by_key = {one["key"]: one["prediction"] for one in read(folder / f"{name}.results.jsonl")}
            found[name] = [by_key[one.key] for one in rows]
    print(f"{len(rows)} rows of {len({one.episode for one in rows})} families. The intervals are 95%.\n")
    table("Model", "No reply", *map(str.title, Match._fields))
    for name, predictions in found.items():
        families = defaultdict(list)
        for one, text in zip(rows, predictions, strict=True):
            families[one.episode].append(match(text or "", one.truth))
        shares = [
            clustered_share([mark[at] for mark in marks if mark[at] is not None] for marks in families.values())
            for at in range(len(Match._fields))
        ]
        row(name, predictions.count(None), *shares)
    print("\nCPU seconds:", ", ".join(f"{note.stem} {note.read_text()}" for note in sorted(folder.glob("*.seconds"))))


STEPS: dict[str, Callable[[Path], None]] = {
    "data": data,
    "before": partial(bench, "before", None),
    "trajectories": partial(train, "trajectories", None),
    "turns": partial(train, "turns", "trajectories"),
    "rl": partial(train, "rl", "turns"),
    "after": partial(bench, "after", "rl"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("steps", nargs="*", help=", ".join(STEPS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for step in options.steps or STEPS:
            if not (note := folder / f"{step}.seconds").exists():
                began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                STEPS[step](folder)
                note.write_text(f"{sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began:.0f}")
        report(folder)


if __name__ == "__main__":
    if importlib.util.find_spec("trl") is None:
        raise SystemExit("Not run: this benchmark needs TRL in the environment.")
    main()
