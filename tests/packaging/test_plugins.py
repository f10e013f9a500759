"""Installs the package of docs/plugins.md with pip, and runs a scenario on it."""

import os
import subprocess
import sys

from tests.plugins.package import write_package


def test_an_outside_package_adds_a_domain_a_builtin_an_effect_and_a_model(tmp_path):
    def run(*words):
        env = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        return subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, env=env, capture_output=True, text=True)

    write_package(tmp_path)
    assert "unknown domain `queue`" in run("scenario", "check", "nightly.scn").stderr
    assert run("pip", "install", "--quiet", "--target", "site", "./queues").returncode == 0

    played = run("scenario", "run", "nightly.scn", "--model", "fixed:OK healthy", "--trace", "t.jsonl")
    assert "Reward: 1" in played.stdout, played.stderr
    assert run("scenario", "replay", "t.jsonl").returncode == 0
    prompt = run("scenario", "compile", "nightly.scn").stdout
    assert "You simulate a job queue" in prompt and "the reply is in lower case" in prompt
