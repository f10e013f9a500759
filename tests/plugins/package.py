"""The package that docs/plugins.md writes out."""

from tests.docs.test_examples import blocks_in
from tests.support.scripted import ROOT


def write_package(folder):
    for block in blocks_in((ROOT / "docs" / "plugins.md").read_text("utf-8")):
        if name := block.marks.get("file"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(block.text, "utf-8")
