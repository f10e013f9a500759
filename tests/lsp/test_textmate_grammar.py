import json
import re

from scenario.lsp import vocabulary
from scenario_compiler.analysis.sites import CONTEXT_NAMES
from scenario_compiler.core.resources import resource
from scenario_compiler.syntax.grammar import grammar
from tests.support.scripted import ROOT

TEXTMATE = json.loads(resource("grammar", "scenario.tmLanguage.json").read_text())
RULES = [rule for part in ("declaration", "code") for rule in TEXTMATE["repository"][part]["patterns"]]


def words(*scopes):
    """The words in the rules' groups of the form `(a|b|c)` that get one of these scopes."""
    found = set()
    for rule in RULES:
        given = [rule.get("name", ""), *(capture["name"] for capture in rule.get("captures", {}).values())]
        if any(scope.startswith(scopes) for scope in given):
            found.update(*(group.split("|") for group in re.findall(r"\(([A-Za-z|]+)\)", rule["match"])))
    return found


def test_its_keywords_are_the_languages():
    keywords = {word for word in grammar().terminals if word.isalpha()}
    assert words("keyword", "storage", "constant.language") == keywords


def test_its_runtime_names_and_types_are_the_languages():
    assert words("variable.language") == CONTEXT_NAMES | {"task"}
    assert words("support.type.scenario") == set(vocabulary.TYPES)


def test_every_rule_that_it_includes_exists():
    assert set(re.findall(r'"include": "#(\w+)"', json.dumps(TEXTMATE))) == set(TEXTMATE["repository"])


def test_the_extension_names_its_scope():
    manifest = json.loads((ROOT / "editors/vscode/package.json").read_text())
    assert manifest["contributes"]["grammars"][0]["scopeName"] == TEXTMATE["scopeName"]
