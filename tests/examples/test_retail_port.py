"""The port in benchmarks/retail, on an invented shop of one order. The benchmark runs it on the real data."""

import json

import pytest

import scenario
from tests.support.scripted import ROOT, call, solve

PORT = ROOT / "benchmarks" / "retail"
ADDRESS = "address1 address2 city state country zip"
SWAP = "order_id item_ids new_item_ids payment_method_id"
TOOLS = {
    "calculate": "expression",
    "cancel_pending_order": "order_id reason",
    "exchange_delivered_order_items": SWAP,
    "find_user_id_by_email": "email",
    "find_user_id_by_name_zip": "first_name last_name zip",
    "get_item_details": "item_id",
    "get_order_details": "order_id",
    "get_product_details": "product_id",
    "get_user_details": "user_id",
    "list_all_product_types": "",
    "modify_pending_order_address": f"order_id {ADDRESS}",
    "modify_pending_order_items": SWAP,
    "modify_pending_order_payment": "order_id payment_method_id",
    "modify_user_address": f"user_id {ADDRESS}",
    "return_delivered_order_items": "order_id item_ids payment_method_id",
    "transfer_to_human_agents": "summary",
}
VARIANTS = {id: {"options": {"size": id}, "available": True, "price": price} for id, price in [("S", 5.0), ("L", 8.0)]}
CARDS = {"gift": {"source": "gift_card", "balance": 2.0}, "bank": {"source": "credit_card"}}
USER = {"name": {"first_name": "A", "last_name": "B"}, "email": "a@b.example", "address": {"zip": "1"}}
ORDER = {
    "user_id": "u",
    "status": "pending",
    "items": [{"product_id": "p", "item_id": "S", "price": 5.0, "options": {"size": "S"}}],
    "payment_history": [{"transaction_type": "payment", "amount": 5.0, "payment_method_id": "gift"}],
}
DB = {
    "products": {"p": {"name": "Mug", "product_id": "p", "variants": VARIANTS}},
    "users": {"u": {**USER, "payment_methods": CARDS}},
    "orders": {"o": ORDER},
}
CANCEL = call("cancel_pending_order", order_id="o", reason="no longer needed")
BRIEF = dict.fromkeys(["task_instructions", "reason_for_call", "known_info", "unknown_info"], "Cancel my order.")
GOAL = {"actions": [call("get_order_details", order_id="o"), CANCEL], "nl_assertions": None}


def definition(name, arguments):
    properties = {word: {"type": "array" if word.endswith("ids") else "string"} for word in arguments.split()}
    return {"name": name, "inputSchema": {"type": "object", "properties": properties, "required": list(properties)}}


@pytest.fixture(scope="module")
def params(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retail")
    tasks = [{"user_scenario": {"instructions": BRIEF}, "evaluation_criteria": GOAL}]
    tools = {"tools": [definition(*pair) for pair in TOOLS.items()]}
    for name, value in [("db", DB), ("tasks", tasks), ("tools", tools)]:
        (folder / f"{name}.json").write_text(json.dumps(value))
    (folder / "policy.md").write_text("Be fair.")
    return {"data": folder, "customer": False}


@pytest.fixture(scope="module")
def port(params):
    return scenario.load(PORT / "retail.scn", params)


@pytest.fixture
def env(port):
    env = port.env()
    env.reset(0)
    return env


def test_the_variant_has_faults_and_the_same_goal(params):
    variant = scenario.load(PORT / "outage.scn", params)
    trace = solve(variant, 0).trace
    assert variant.warnings == []
    assert [turn.fired for turn in trace.turns] == [["outage"], ["lost_reply"]]
    assert trace.reward == 1


def test_a_gift_card_pays_only_what_it_holds(env):
    swap = {"order_id": "o", "item_ids": ["S"], "new_item_ids": ["L"]}
    assert "Insufficient" in env.step(call("modify_pending_order_items", **swap, payment_method_id="gift")).observation
    order = json.loads(env.step(call("modify_pending_order_items", **swap, payment_method_id="bank")).observation)
    assert (order["items"][0]["price"], order["payment_history"][-1]["amount"]) == (8.0, 3.0)
    assert env.submit().reward == 0


def test_cancelling_after_a_change_of_card_refunds_each_payment_once(env):
    env.step(call("modify_pending_order_payment", order_id="o", payment_method_id="bank"))
    history = json.loads(env.step(CANCEL).observation)["payment_history"]
    assert [entry["payment_method_id"] for entry in history if entry["transaction_type"] == "refund"] == list(CARDS)
    assert env.state["users"]["u"]["payment_methods"]["gift"]["balance"] == 7.0


def test_a_user_is_found_at_their_new_address(env):
    env.step(call("modify_user_address", user_id="u", **dict.fromkeys(ADDRESS.split(), "2")))
    found = [env.step(call("find_user_id_by_name_zip", first_name="a", last_name="b", zip=code)) for code in "12"]
    assert [step.observation for step in found] == ["Error: User not found", "u"]


@pytest.mark.parametrize("text", ["2+2", "1 - 2 - 3", "8 / 4 / 3", "-(1.5 + .5) * -3", "2 * (3 - (4 + 1)) / (1 - -2.)"])
def test_the_calculator_agrees_with_python(env, text):
    assert env.step(call("calculate", expression=text)).observation == str(round(float(eval(text)), 2))


@pytest.mark.parametrize("text", ["", "1 +", "(1", "1)", "()", "1 2", "1 / (2 - 2)", "2 ** 3", "1e5", "x", "9" * 400])
def test_the_calculator_refuses_the_rest(env, text):
    assert env.step(call("calculate", expression=text)).observation == "Error: Invalid expression"
