"""Each test has a process of its own, since a process looks for plug-ins once."""

import os
import subprocess
import sys
import tomllib

import pytest

import scenario.plugins
from tests.plugins.package import write_package
from tests.support.scripted import source


@pytest.fixture
def site(tmp_path):
    """A folder in which the docs' package is laid out as pip would leave it."""
    write_package(tmp_path)
    register(
        tmp_path, "queues", tomllib.loads((tmp_path / "queues/pyproject.toml").read_text())["project"]["entry-points"]
    )
    return tmp_path


def register(site, package, groups):
    info = site / "queues" / f"{package}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    lines = [line for group, names in groups.items() for line in (f"[{group}]", *map(" = ".join, names.items()))]
    (info / "entry_points.txt").write_text("\n".join(lines))


def python(site, code):
    prelude = "import sys, scenario\ndef fault(work):\n  try: work()\n  except scenario.ScenarioError as e: print(e)\n"
    env = {**os.environ, "PYTHONPATH": str(site / "queues")}
    done = subprocess.run(
        [sys.executable, "-P", "-c", prelude + code], cwd=site, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_interface_is_just_these_names():
    assert " ".join(scenario.plugins.__all__) == "Domain Exact Fault Reply Shape Store Takeover Unfit builtin"


def test_a_file_that_uses_only_ours_imports_no_plugin(site):
    text = source("tool t(n: int) { return len(str(args.n)) }")
    code = f"scenario.loads({text!r}).env('http://127.0.0.1:9/v1').reset(0); print('queues' in sys.modules)"
    assert python(site, code) == "False\n"


def test_a_plugins_arguments_are_checked_and_its_faults_have_a_place(site):
    wrong, low = (source(f"task {{ prompt: job_name({value}) }}") for value in ('"one"', 0))
    said = python(site, f"fault(lambda: scenario.loads({wrong!r})); fault(lambda: scenario.loads({low!r}).compile())")
    assert "`job_name` needs an int for `number`, not text" in said
    assert "<string>:2:16: error: jobs are numbered from 1" in said


def test_a_domains_guard_refuses_a_reply(site):
    code = "env = scenario.load('nightly.scn').env('fixed:Fine.'); env.reset(0)\n"
    code += "fault(lambda: env.step({'name': 'status'}))"
    assert "it did not start with OK or ERR" in python(site, code)


def test_a_broken_plugin_is_named_and_stops_nothing_else(site):
    (site / "queues/torn.py").write_text("import absent_dependency")
    entries = {
        "domains": {"torn": "torn:Torn", "odd": "os:getcwd"},
        "builtins": {"torn": "torn"},
        "models": {"torn": "torn:M"},
    }
    register(site, "torn", {f"scenario.{group}": names for group, names in entries.items()})
    texts = [source("", "torn"), source("", "odd"), source("let x = mend()")]
    said = python(
        site,
        f"for text in {texts!r}: fault(lambda: scenario.loads(text))\n"
        "fault(lambda: scenario.world_model('torn:x'))\n"
        "print(scenario.rollout(scenario.load('nightly.scn'), [0], model='fixed:OK healthy').reward)",
    )
    cause = "ModuleNotFoundError: No module named 'absent_dependency'"
    assert f"the domain `torn` of the package torn cannot be loaded from torn:Torn: {cause}" in said
    assert "not a subclass of scenario.plugins.Domain" in said
    assert f"the module of built-ins `torn` of the package torn cannot be loaded from torn: {cause}" in said
    assert f"the model back end `torn` of the package torn cannot be loaded from torn:M: {cause}" in said
    assert said.endswith("1.0\n")


def test_a_name_that_two_packages_register_is_refused_and_ours_cannot_be_replaced(site):
    domains = {"queue": "queues:Queue", "terminal": "queues:Queue"}
    register(site, "rival", {"scenario.domains": domains, "scenario.builtins": {"again": "queues"}})
    said = python(
        site,
        f"fault(lambda: scenario.load('nightly.scn')); print(scenario.loads({source('', 'terminal')!r}).tools)",
    )
    assert "the packages queues and rival each register a domain `queue`" in said
    assert "each register a built-in `job_name`" in said
    assert "'bash'" in said
