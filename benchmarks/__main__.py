"""Runs the benchmarks named, or all of them, each in a process of its own."""

import subprocess
import sys

NAMES = [
    "tokens",
    "engine",
    "blocks",
    "hf",
    "concurrency",
    "overload",
    "peers",
    "growth",
    "memory",
    "shell",
    "soak",
    "worlds",
    "web",
    "retail",
    "services",
    "openapi",
    "questions",
    "curriculum",
]

if __name__ == "__main__":
    if unknown := [name for name in sys.argv[1:] if name not in NAMES]:
        sys.exit(f"There is no benchmark {unknown[0]}. They are: {', '.join(NAMES)}.")
    failed = []
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    sys.exit(f"\nThese did not run to the end: {', '.join(failed)}." if failed else 0)
