import subprocess
import sys

from tests.support.scripted import source
from tests.testing.auditing import switch


def pytest_in(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "-p", "no:cacheprovider", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout


def test_scn_files_are_collected_only_on_request(tmp_path):
    files = {
        "sound": "extern fn graded(x)\n" + switch() + "reward r { score: graded(lit) }",
        "solved": switch("true") + "reward r { score: lit }",
        "generous": switch() + "reward r { score: 1 if lit else 0.5 }",
        "simulated": "tool look()\nsolution { look() }\nreward r { score: turn == 1 }",
        "broken": "let a = nothing",
    }
    for name, body in files.items():
        (tmp_path / f"{name}.scn").write_text(source(body))
    (tmp_path / "module.scn").write_text("let a = 1")
    (tmp_path / "graders.py").write_text("def graded(x):\n    return x\n")
    (tmp_path / "pytest.ini").write_text("[pytest]\nscenario_functions = graders.py\n")
    assert pytest_in(tmp_path)[0] == 5  # Nothing was collected.

    options = "--scenario-seeds", "3..4", "--continue-on-collection-errors"
    code, out = pytest_in(tmp_path, "-p", "scenario.pytest_plugin", *options)
    assert code == 1 and "2 failed, 13 passed, 1 skipped, 1 warning, 1 error" in out
    assert "PASSED sound.scn::solution" in out and "broken.scn:2:9" in out
    assert "reproduce: scenario test solved.scn --seeds 3 --only idle" in out
    assert "doing nothing earns 0.5" in out and "Traceback" not in out


def test_all_seeds_are_each_files_own(tmp_path):
    (tmp_path / "bank.scn").write_text(source("each n in 0..200\nsolution {}\nreward r { score: n < 200 }"))
    (tmp_path / "plain.scn").write_text(source(""))
    code, out = pytest_in(tmp_path, "-p", "scenario.pytest_plugin", "--scenario-seeds", "all", "-k", "solution")
    assert code == 1 and "scenario test bank.scn --seeds 200 --only solution" in out
    assert "has no `each`" in out and "Traceback" not in out
