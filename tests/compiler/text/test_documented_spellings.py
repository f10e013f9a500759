import json
import re
from pathlib import Path

from scenario_compiler.text.graders import exact
from scenario_compiler.text.mentions import mentions

PAGE = Path(__file__).parents[3] / "docs" / "graders.md"


def test_the_table_of_mentions_is_true():
    section = PAGE.read_text(encoding="utf-8").split("\n## ")[1]
    rows = [line.split("|")[1:4] for line in section.split("\n") if line.startswith("| `")]
    assert rows
    for row in rows:
        [value], right, wrong = (re.findall("`(.*?)`", cell) for cell in row)
        assert [text for text in right + wrong if mentions(text, json.loads(value))] == right


def test_the_table_of_punctuation_is_true():
    section = PAGE.read_text(encoding="utf-8").split("### Punctuation")[1].split("\n### ")[0]
    rows = [line.split("|")[1:4] for line in section.split("\n") if line.startswith("| `")]
    assert rows
    for row in rows:
        [value], right, wrong = (re.findall("`(.*?)`", cell) for cell in row)
        assert [text for text in right + wrong if exact(text, json.loads(value))] == right
