"""A shell step beside starting real bash, and the memory of many live shell episodes. It needs Linux."""

from __future__ import annotations

import os
import resource
import subprocess
import tempfile
from pathlib import Path

import scenario
from benchmarks.measuring import row, seconds_each, table
from benchmarks.memory import megabytes

SOURCE = """
scenario bench { domain: terminal }
param count = 8
shell { cwd: "/srv/app" }
hidden { files: {f"src/m{n // 25}/f{n}.txt": f"line {n}\\n" * 40 for n in 0..count - 1} }
task { prompt: "Work.", max_turns: 1000000 }
"""
COMMANDS = [
    "cat src/m0/f1.txt",
    "ls -l src/m0",
    "grep -c line src/m0/f1.txt src/m0/f2.txt | sort",
    "echo {number} > out.txt",
    "sed -i '1s/.*/{number}/' src/m0/f3.txt",
    "grep -rl 'line 7$' src",
]
LIVE = 1024


def step(env: scenario.Env, command: str) -> None:
    assert not env.step({"name": "bash", "arguments": {"command": command}}).failed


def compare(count: int, command: str, folder: Path) -> None:
    env = scenario.loads(SOURCE, {"count": count}).env()
    env.reset(0)
    for name, text in env.state["files"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    def in_bash(number: int) -> None:
        subprocess.run(["bash", "-c", command.format(number=number)], cwd=folder, capture_output=True, check=True)

    ours, theirs = seconds_each(lambda n: step(env, command.format(number=n)), 20), seconds_each(in_bash, 20)
    shown = command.format(number="N").replace("|", "\\|")
    row(f"`{shown}`", f"{count:,}", f"{ours * 1e3:.2f} ms", f"{theirs * 1e3:.2f} ms", f"{ours / theirs:.2f}")


def live_episodes(count: int) -> None:
    loaded, live = scenario.loads(SOURCE, {"count": count}), []
    for seed in range(LIVE):
        live.append(env := loaded.env())
        env.reset(seed)
        step(env, f"cd src; x={seed}; f() {{ ls; }}; echo $x > new.txt; sed -i s/line/row/ m0/f1.txt")
    for env in live:
        step(env, "f | grep new.txt")
    row(f"{LIVE:,}, with {count:,} files", megabytes(), len(os.listdir("/proc/self/fd")))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    table("Command", "Files", "A step", "Starting bash", "Ratio")
    for files in (8, 1000):
        for line in COMMANDS:
            with tempfile.TemporaryDirectory() as place:
                compare(files, line, Path(place))
    print()
    table("Live episodes, under a limit of 1,024 open files", "Resident", "Open files")
    for files in (8, 1000):
        live_episodes(files)
