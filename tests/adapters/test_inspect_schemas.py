import json

import pytest

from scenario.adapters.inspect_schemas import portable

DEFS = {"Id": {"type": "integer"}, "Tree": {"type": "array", "items": {"$ref": "#/$defs/Tree"}}}


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"$ref": "#/$defs/Id", "description": "Whose."}, {"type": "integer", "description": "Whose."}),
        ({"items": {"oneOf": [{"const": 1}, True]}}, {"items": {"anyOf": [{"enum": [1]}, {}]}}),
        ({"description": "Age.", "minimum": 1}, {"description": 'Age. JSON Schema: {"minimum": 1}'}),
        (False, {"description": 'JSON Schema: {"not": {}}'}),
        ({"properties": {"$defs": {"const": None}}}, {"properties": {"$defs": {"enum": [None]}}}),
    ],
)
def test_what_a_provider_would_drop_is_said_another_way(given, sent):
    schema = {"type": "object", "properties": {"x": given}, "$defs": DEFS}
    assert portable("Do.", schema) == ("Do.", {"properties": {"x": sent}, "additionalProperties": None})


@pytest.mark.parametrize(
    "given", [{"$ref": "#/$defs/Tree"}, {"allOf": [{"$ref": "#/$defs/Id"}]}, {"$ref": "#/$defs/Id", "type": "number"}]
)
def test_a_reference_that_stays_brings_the_definitions(given):
    description, sent = portable("Do.", {"properties": {"x": given}, "$defs": DEFS})
    assert json.loads(description.removeprefix("Do. JSON Schema: ")) == {"$defs": DEFS} and "#/$defs/" in str(sent)


def test_what_the_top_level_cannot_hold_goes_to_the_tools_description():
    either = [{"required": ["a"]}, {"required": ["b"]}]
    description, sent = portable("", {"type": "object", "additionalProperties": False, "anyOf": either})
    assert (description, sent) == (f"JSON Schema: {json.dumps({'anyOf': either})}", {"additionalProperties": False})


def test_definitions_that_double_do_not_fill_the_memory():
    defs = {f"D{n}": {"anyOf": [{"$ref": f"#/$defs/D{n + 1}"}] * 2} for n in range(40)} | {"D40": {"type": "null"}}
    assert len(str(portable("", {"properties": {"x": {"$ref": "#/$defs/D0"}}, "$defs": defs}))) < 50_000
