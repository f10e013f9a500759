import json

import pytest
from jsonschema import Draft202012Validator

import scenario
from scenario_compiler.schema.validation import type_text

INT, TEXT = {"type": "integer"}, {"type": "string"}
DRAFTS = [f"http://json-schema.org/draft-0{n}/schema#" for n in (3, 4, 7)]


def tool(field, **root):
    return {"name": "put", "inputSchema": {"type": "object", "properties": {"v": field}, **root}}


@pytest.mark.parametrize("root", [{}, *({"$schema": draft} for draft in DRAFTS)])
@pytest.mark.parametrize(
    "field, good, bad",
    [
        ({**INT, "minimum": 0, "exclusiveMinimum": True}, 1, 0),
        ({**INT, "maximum": 5, "exclusiveMaximum": False}, 5, 6),
        ({**INT, "exclusiveMinimum": 0}, 1, 0),
        ({"type": "array", "items": [INT, TEXT], "additionalItems": False}, [1, "a"], [1, "a", 2]),
        ({"type": "array", "items": [INT, INT]}, [1, 2], [1, "x"]),
        ({"type": "object", "properties": {"a": {**INT, "required": True}}}, {"a": 1}, {}),
        ({"type": "object", "dependencies": {"a": ["b"], "c": {"required": ["a"]}}}, {"a": 1, "b": 1}, {"a": 1}),
        ({**TEXT, "nullable": True, "description": None}, None, 1),
        ({**TEXT, "pattern": r"^[\p{L} ]+$"}, "Zoë B", "a/b"),
        ({**TEXT, "pattern": r"^(?=.*\p{Lu})\P{N}+$"}, "École", "école"),
        ({**TEXT, "pattern": r"^(?<c>\p{Script=Greek})\k<c>\u{1F600}$"}, "λλ😀", "λμ😀"),
        ({"patternProperties": {r"^\p{Letter}+$": INT}, "additionalProperties": False}, {"é": 1}, {"1": 1}),
        ({"patternProperties": {r"^\p{L}+$": INT}}, {"é": 1, "1": ""}, {"é": ""}),
        ({"anyOf": [{**TEXT, "pattern": r"^\p{L}$"}, {"$ref": "#"}]}, {"v": "é"}, {"v": "1"}),
        ({**INT, "maximum": "5"}, 5, 6),
        ({"type": "float"}, 1.5, "x"),
        ({"type": "tuple", "items": {"type": "any"}}, [1, "a"], {}),
        ({"type": "HashMap", "properties": {"type": {"type": "String"}}}, {"type": "a"}, {"type": 1}),
        ({"enum": [{"type": "dict", "$ref": "x"}]}, {"type": "dict", "$ref": "x"}, {"type": "object", "$ref": "x"}),
    ],
)
def test_a_schema_as_it_is_published_is_enforced(imported, root, field, good, bad):
    tools = imported([tool(field, **root)])
    assert [tools.takes("put", {"v": value}) for value in (good, bad)] == [True, False]
    if "$schema" not in (shown := tools.tools["put"]["parameters"]):
        assert Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(shown)


def test_a_schema_that_keeps_to_its_draft_is_shown_as_written(imported):
    given = tool({"type": "array", "items": [INT]}, **{"$schema": DRAFTS[2]})
    assert imported([given]).tools["put"]["parameters"] == given["inputSchema"]


@pytest.mark.parametrize(
    "field, message",
    [
        ({"type": "strng"}, r'at \$.properties.v.type: "strng" is not one of string,'),
        ({"pattern": "("}, "v.pattern: the pattern"),
        ({"minLength": -1}, "-1 is not a count"),
        ({"items": 3}, "3 is not a schema"),
        ({"required": "a"}, "not a list of names"),
        ({"patternProperties": {r"\p{L}": INT}, "unevaluatedProperties": False}, "cannot be read"),
    ],
)
def test_a_mistake_is_named_with_its_place(imported, field, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        imported([tool(field)])


def function(name):
    parameters = {"type": "dict", "properties": {"v": {"type": "float"}}, "required": ["v"]}
    return {"name": name, "parameters": parameters, "response": {"type": "dict", "properties": {"id": INT}}}


@pytest.mark.parametrize(
    "content, names",
    [
        ("\n".join(json.dumps(function(name)) for name in "ab"), ["a", "b"]),
        (function("a"), ["a"]),
        ({"functions": [function("a")]}, ["a"]),
        ({"tools": [{"functionDeclarations": [function("a"), function("b")]}]}, ["a", "b"]),
    ],
)
def test_other_lists_of_functions_load_with_their_responses(imported, content, names):
    tools = imported(content)
    assert list(tools.tools) == names
    assert [tools.may_reply("a", {"v": 1.5}, {"id": n}) for n in (1, "x")] == [True, False]


@pytest.mark.parametrize(
    "schema, text",
    [
        ({"properties": {"a": INT, "b": INT}, "required": ["a"]}, "{a: integer, b?: integer}"),
        ({"type": ["array", "null"], "items": {"properties": {"a": INT}}}, "array[{a?: integer}] | null"),
        ({"allOf": [{"properties": {"a": INT}}, {"properties": {"b": INT}}]}, "{a?: integer} & {b?: integer}"),
        ({"properties": {"a": INT}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, "{a?: integer}"),
        ({"type": "array", "prefixItems": [INT, TEXT]}, "[integer, string]"),
    ],
)
def test_a_type_in_words(schema, text):
    assert type_text(schema, schema) == text


def test_definitions_that_all_refer_to_one_another_stay_short_in_words():
    fields = {f"d{n}": {"$ref": f"#/$defs/D{n}"} for n in range(20)}
    root = {"$defs": {f"D{n}": {"properties": fields} for n in range(20)}}
    assert type_text(fields["d0"], root) == "{" + ", ".join(f"d{n}?: D{n}" for n in range(20)) + "}"


def test_a_value_that_fits_two_alternatives_is_told_so(imported):
    result = imported([tool({"oneOf": [INT, {"type": "number"}]})]).call("put", {"v": 1})
    assert result.failed and "1 must fit only one of integer | number" in result.observation


@pytest.mark.parametrize(
    "reply, is_taken",
    [
        ("[FILE] a.txt\n[DIR] b", True),
        ("42", True),
        ('{"result": [1]}', True),
        ("[1, 2]", True),
        ('["a"]', False),
        ('{"result": "a"}', False),
        ('{"result": [1', False),
        ("{'result': [1]}", False),
    ],
)
def test_a_tool_with_an_output_schema_may_answer_in_text_but_not_in_wrong_json(imported, reply, is_taken):
    output = {"type": "object", "properties": {"result": {"type": "array", "items": INT}}, "required": ["result"]}
    tools = imported([{**tool(INT), "outputSchema": output}])
    assert tools.may_reply("put", {}, reply) == is_taken
    assert not is_taken or tools.call("put", {}, reply).observation == reply
