"""Installs the committed project as a user would, and runs it from another folder."""

import subprocess
import sys

import pytest

import scenario
from scenario_compiler.data.catalogue import families
from tests.support.scripted import EXAMPLES, ROOT


def run(*command, cwd):
    done = subprocess.run([str(part) for part in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_compiles_and_runs_a_file_that_imports_std(way, tmp_path):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    tools, target = tmp_path / "env" / "bin", f"git+{ROOT.as_uri()}"
    if way == "wheel":
        run(tools / "pip", "wheel", "--quiet", "--no-deps", ROOT, cwd=tmp_path)
        [target] = tmp_path.glob("scenarist-*.whl")
    run(tools / "pip", "install", "--quiet", "--no-compile", target, cwd=tmp_path)
    (tmp_path / "desk.scn").write_text((EXAMPLES / "refund_desk.scn").read_text())

    assert '"status": 504' in run(tools / "scenario", "compile", "desk.scn", cwd=tmp_path)
    assert "Reward: 1" in run(tools / "scenario", "run", "desk.scn", cwd=tmp_path)
    assert "Reward: 1" in run(tools / "scenario", "run", "std.catalogue.files_archive_old", cwd=tmp_path)
    assert len(run(tools / "scenario", "catalogue", cwd=tmp_path).splitlines()) == len(families())
    run(tools / "scenario", "new", "fresh", "--domain", "search", cwd=tmp_path)
    run(tools / "scenario", "run", "fresh.scn", "--trace", "t.jsonl", cwd=tmp_path)
    run(tools / "scenario", "view", "t.jsonl", "-o", "t.html", cwd=tmp_path)
    assert "torch" not in run(tools / "pip", "list", cwd=tmp_path)
    files = run(tools / "pip", "show", "--files", "scenarist", cwd=tmp_path).partition("Files:")[2].split()
    assert {file.partition("/")[0] for file in files if "dist-info" not in file} == {
        "..",
        "scenario",
        "scenario_compiler",
    }
    data = [*ROOT.glob("scenario/domains/*/*.scn"), *ROOT.glob("scenario/domains/*/*.j2")]
    assert {path.name for path in data} >= {"tools.scn", "role.md.j2", "starter.scn"}
    assert {"scenario_compiler/pyproject.toml", *(path.relative_to(ROOT).as_posix() for path in data)} <= set(files)
    assert run(tools / "scenario", "--version", cwd=tmp_path) == f"scenario {scenario.__version__}\n"
