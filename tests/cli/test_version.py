import tomllib

import pytest

import scenario
from scenario.cli import main
from tests.support.scripted import ROOT


def test_the_command_the_package_and_the_changelog_give_the_projects_version(capsys):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert (stop.value.code, capsys.readouterr().out) == (0, f"scenario {version}\n")
    assert scenario.__version__ == version
    assert (ROOT / "CHANGELOG.md").read_text("utf-8").split("\n## ")[1].startswith(f"{version}\n")
