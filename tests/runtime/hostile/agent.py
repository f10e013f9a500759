"""Random actions: calls that fit a tool's schema, and things that are no call at all."""

import json
import re

_ODD_TEXT = [
    "",
    "100",
    "020",
    "null",
    "火星",
    "</think>",
    "**Action:**\n```",
    "{{ 7 * 7 }}",
    "a\u2028b",
    "../..",
    "\x00",
]


def words_in(text):
    """What an agent might pick out of some text to send back."""
    patterns = [r"https?://[^\s\"]+", r'"([^"\n\\]{1,80})"', r"\[ref=(\w+)\]", r"[A-Z][\w-]+(?: [A-Z]\w+)*"]
    numbers = [int(digits) for digits in re.findall(r"\b[0-9]{1,5}\b", text)]
    return [word for pattern in patterns for word in re.findall(pattern, text)] + numbers


def value_for(schema, rng, words, root, name="", depth=0):
    def inner(part, key=name):
        return value_for(part, rng, words, root, key, depth + 1)

    if not isinstance(schema, dict) or depth > 6:
        return None
    if "$ref" in schema:
        return inner(root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2]))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return inner(rng.choice(options))
    if "enum" in schema or "const" in schema:
        return rng.choice(schema.get("enum") or [schema["const"]])
    kind = schema.get("type", "string")
    if kind == "object":
        fields, needed = schema.get("properties", {}), schema.get("required", ())
        return {key: inner(part, key) for key, part in fields.items() if key in needed or rng.random() < 0.3}
    if kind == "array":
        return [inner(schema.get("items", {})) for _ in range(rng.choice([0, 1, 1, 1, 2, 3]))]
    if kind in ("integer", "number"):
        number = rng.choice([rng.choice([word for word in words if isinstance(word, int)] or [0]), rng.randint(-1, 4)])
        return min(max(number, schema.get("minimum", number)), schema.get("maximum", number))
    if kind in ("boolean", "null"):
        return None if kind == "null" else rng.random() < 0.5
    texts = [word for word in words if isinstance(word, str)]
    likely = [text for text in texts if re.match({"url": "http", "ref": r"e\d+$", "cursor": "c_"}.get(name, ""), text)]
    return rng.choice(likely if likely and rng.random() < 0.9 else _ODD_TEXT)


def random_call(rng, tools, words):
    function = rng.choice(tools)["function"]
    arguments = value_for({"type": "object", **function["parameters"]}, rng, words, function["parameters"])
    return {"name": function["name"], "arguments": arguments}


def in_some_form(rng, call):
    name, arguments = call["name"], call["arguments"]
    forms = [
        call,
        json.dumps(call),
        {"id": "call_1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}},
        {"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments},
    ]
    return rng.choice(forms)


def malformed(rng, tools):
    name, loop = rng.choice(tools)["function"]["name"], []
    loop.append(loop)
    arguments = ["{", "[1]", 7, [1], "[" * 5000, {"x": float("nan")}, {"x": object()}, {"x": "\ud800"}, {"x": loop}]
    actions = [None, 7, "", b"\xff", [], {}, "{", '{"name": "\\ud800"}', {"name": None}, {"name": ["x"]}, {name}]
    actions += [{"name": "no_such_tool"}, {"function": name}, [{"name": name}] * 2, {"name": name, "args": {}}]
    return rng.choice([*actions, *({"name": name, "arguments": bad} for bad in arguments)])
