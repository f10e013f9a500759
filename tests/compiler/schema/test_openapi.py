import pytest
import yaml
from jsonschema import Draft202012Validator

import scenario

TEXT, INT = {"type": "string"}, {"type": "integer"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def content(schema, media="application/json"):
    return {"content": {media: {"schema": schema}}}


def spec(paths, version="3.0.3", **schemas):
    return {"openapi": version, "paths": paths, "components": {"schemas": schemas}}


def posting(schema, version="3.0.3", **schemas):
    return spec({"/x": {"post": {"operationId": "put", "requestBody": content(schema)}}}, version, **schemas)


BOOK = record("id", "title", id={**INT, "readOnly": True}, title=TEXT, sequel=ref("Book"))
ONE_BOOK = {"200": content(ref("Book")), "404": content(TEXT), "default": content(INT)}
LIBRARY = spec(
    {
        "/books": {
            "get": {
                "operationId": "listBooks",
                "summary": "Lists books.",
                "parameters": [{"$ref": "#/components/parameters/limit"}, {"name": "X-Key", "in": "header"}],
                "responses": {"2XX": content({"type": "array", "items": ref("Book")})},
            },
            "post": {"requestBody": {"required": True, **content(ref("Book"))}, "responses": ONE_BOOK},
        },
        "/books/{id}": {
            "parameters": [{"name": "id", "in": "path", "schema": INT}],
            "patch": {"requestBody": content(record(title=TEXT), "multipart/form-data"), "responses": ONE_BOOK},
            "put": {"parameters": [{"name": "id", "in": "path", "schema": TEXT}], "responses": ONE_BOOK},
            "delete": {"responses": {"204": {"description": "Gone"}, "default": content(INT)}},
            "get": {"responses": {"200": content(ref("Book"), "text/csv")}},
        },
    },
    Book=BOOK,
    Unused=TEXT,
)
LIBRARY["components"]["parameters"] = {"limit": {"name": "limit", "in": "query", "schema": {**INT, "maximum": 9}}}
EMMA = {"id": 1, "title": "Emma"}


@pytest.mark.parametrize(
    "tool, good, bad, right, wrong",
    [
        ("listBooks", {"limit": 9}, {"limit": 10}, [EMMA], [{"id": 1}]),
        ("post_books", {"body": {"title": "Emma"}}, {}, EMMA, {"title": "Emma"}),
        ("post_books", {"body": EMMA}, {"body": {**EMMA, "sequel": {}}}, EMMA, {**EMMA, "sequel": {"id": "x"}}),
        ("patch_books_id", {"id": 1, "body": {"title": "E"}}, {"id": 1, "body": {"title": 2}}, EMMA, "Done."),
        ("put_books_id", {"id": "a"}, {"id": 1}, EMMA, 404),
        ("delete_books_id", {"id": 1}, {}, "204 No Content", None),
        ("get_books_id", {"id": 1}, {"id": 1, "other": 2}, "id,title\n1,Emma", None),
    ],
)
def test_each_kind_of_operation_is_held_to_its_request_and_response(imported, tool, good, bad, right, wrong):
    api = imported(LIBRARY)
    assert api.may_reply(tool, good, right) and api.call(tool, bad, right).failed
    assert wrong is None or not api.may_reply(tool, good, wrong)


def test_each_schema_stands_alone_and_yaml_reads_as_json_does(imported):
    tools = imported(LIBRARY).tools
    assert tools == imported(yaml.safe_dump(LIBRARY, sort_keys=False).replace("'200'", "200"), "api.yaml").tools
    assert list(tools["post_books"]["parameters"]["$defs"]) == ["Book"]
    assert list(tools["listBooks"]["parameters"]["properties"]) == ["limit"]
    assert (tools["listBooks"]["description"], tools["post_books"]["description"]) == ("Lists books.", "POST /books")
    for tool in tools.values():
        Draft202012Validator.check_schema(tool["parameters"])


def test_names_are_valid_and_never_clash(imported):
    ids = ["issues/list", "issues_list", "issues_list", "submit", "x" * 70, "x" * 71, "列出", None]
    tools = imported(spec({f"/p{n}": {"get": {"operationId": name}} for n, name in enumerate(ids)})).tools
    assert list(tools) == [
        *("issues_list_2", "issues_list", "issues_list_3", "submit_2"),
        *("x" * 64, "x" * 62 + "_2", "get_p6", "get_p7"),
    ]


def test_arguments_that_clash_are_named_by_their_place(imported):
    parameters = [{"name": name, "in": "query", "schema": INT} for name in ("id", "body")]
    api = imported(spec({"/a/{id}": {"post": {"parameters": parameters, "requestBody": content(TEXT)}}}))
    assert list(api.tools["post_a_id"]["parameters"]["properties"]) == ["id", "query_id", "query_body", "body"]


CAT, DOG = {"allOf": [ref("Pet"), record(lives=INT)]}, {"allOf": [ref("Pet"), record(bark=TEXT)]}
CHOICE = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind", "mapping": {"cat": "Cat"}}}
PETS = {"Pet": record("kind", kind=TEXT), "Cat": CAT, "Dog": DOG}


@pytest.mark.parametrize(
    "api, good, bad",
    [
        (posting({**TEXT, "nullable": True, "enum": ["a"]}), [None, "a"], ["b"]),
        (posting({"allOf": [ref("N")], "nullable": True}, N=INT), [None, 1], ["a"]),
        (posting(record(n={**ref("N"), "maximum": 1}), N=INT), [{"n": 2}], [{"n": "a"}]),
        (posting(record(n={**ref("N"), "maximum": 1}), "3.1.0", N=INT), [{"n": 1}], [{"n": 2}]),
        (posting({"$ref": "#n"}, "3.1.0", N={**INT, "$anchor": "n"}), [1], ["a"]),
        (posting({"type": ["integer", "null"], "exclusiveMinimum": 0}, "3.1.0"), [1, None], [0]),
        (posting({"oneOf": [record("a"), record("b")]}), [{"a": 1}], [{}, {"a": 1, "b": 1}]),
        (posting({"allOf": [ref("B"), {"required": ["id"]}]}, B=BOOK, Book=BOOK), [{"title": "a"}], [{}]),
        (posting(record(a=ref("a b"), b=ref("a~1b")), **{"a b": INT, "a/b": TEXT}), [{"a": 1, "b": ""}], [{"b": 1}]),
        (posting(record(**{"$ref": INT, "x-a": INT, "xml": INT})), [{"$ref": 1}], [{"x-a": ""}, {"xml": ""}]),
        (posting(CHOICE, **PETS), [{"kind": "cat"}, {"kind": "Dog"}], [{"kind": "cat", "lives": ""}, {"kind": "Ox"}]),
        (posting(ref("Pet"), **PETS | {"Pet": PETS["Pet"] | CHOICE}), [{"kind": "cat"}], [{"kind": "Dog", "bark": 1}]),
    ],
)
def test_a_body_is_held_to_its_schema(imported, api, good, bad):
    api = imported(api)
    assert [api.takes("put", {"body": body}) for body in good + bad] == [True] * len(good) + [False] * len(bad)


def test_swagger_has_its_own_parameters_forms_and_responses(imported):
    tags = {"name": "tags", "in": "query", "type": "array", "items": TEXT, "collectionFormat": "csv", "required": True}
    photo = {"name": "photo", "in": "formData", "type": "file", "required": True}
    tag = {"$ref": "#/definitions/Tag"}
    post = {"parameters": [tags, photo], "responses": {"default": {"schema": tag}}}
    put = {"parameters": [{"name": "tag", "in": "body", "schema": tag}]}
    definitions = {"Tag": record("n", n={**INT, "x-nullable": True})}
    api = imported({"swagger": "2.0", "paths": {"/a": {"post": post, "put": put}}, "definitions": definitions})
    good = {"tags": ["a"], "body": {"photo": "x"}}
    assert [api.may_reply("post_a", good, {"n": n}) for n in (None, "x")] == [True, False]
    assert api.call("post_a", {"tags": ["a"]}, {"n": 1}).failed
    assert [api.takes("put_a", {"body": body}) for body in ({"n": 1}, {})] == [True, False]


@pytest.mark.parametrize(
    "api, message",
    [
        (
            posting({"$ref": "https://api.example/pet.json"}),
            r"`POST /x` of .* \(`put`\) refers to `https://api.example",
        ),
        (posting({"$ref": "pet.yaml#/Pet"}), "bundle the specification"),
        (posting(ref("Gone")), "`#/components/schemas/Gone`, which is not in the file"),
        (posting({"$ref": "#/openapi/x"}), "which is not in the file"),
        (posting(record(a=ref("A")), A=ref("B"), B=ref("A")), "leads only back to itself"),
        (posting(record(a=ref("A")), A={"maximum": "nine"}), "at #/components/schemas/A.maximum"),
        (spec({"/a": {"get": {"parameters": [{"name": "a"}]}}}), "no `name` or no `in`"),
        (spec({}), "no operations"),
        (spec({}, "4.0.0"), 'the version "4.0.0"'),
    ],
)
def test_a_mistake_is_named_with_its_place(imported, api, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        imported(api)


def test_an_operation_that_cannot_be_read_can_be_left_out(imported):
    api = posting({"$ref": "pet.yaml"})
    api["paths"]["/y"] = {"get": {}}
    assert list(imported(api, fields='{ except: ["put"] }').tools) == ["get_y"]
