"""Screens with a model: dressed, left to it, and under `control="prompted"`."""

import asyncio

import pytest

import scenario
from scenario.agents import scripts
from scenario.probes.episodes import Stage
from scenario.probes.probe import probe
from tests.domains.screens.playing import CART, Hand, every_format
from tests.support.scripted import EXAMPLES, Scripted, tagged


def drawn(domain, widgets):
    """A screen that numbers and places its elements otherwise than ours do."""
    draw = {"web": 'web("u", "Your cart", {})', "os": 'desktop("Your cart", {})', "android": "android({})"}[domain]
    listed = ", ".join(f"screens.{widget}" for widget in widgets)
    text = f"scenario s {{ domain: {domain}, start: screens.{draw.format(f'[{listed}]')} }}\nimport std.screens"
    return scenario.loads(text).env().reset(0).observation


@every_format
def test_a_dressed_screen_keeps_every_widget_true_and_working(domain):
    reply = drawn(domain, ['label("Free delivery")', 'field("Name", "Mallory")', 'button("Pay")', 'label("Footer")'])
    model = Scripted(lambda request: tagged(reply))
    hand = Hand(CART.replace("screen cart {", "screen cart {\n  narrate: true"), domain, model)
    assert hand.click("Gift wrap").source == "model"
    labels = hand.labels
    assert labels.index("Free delivery") < labels.index("Name") < labels.index("Footer") < labels.index("Size")
    assert "Pay" not in labels and hand["Name"].value == "" and "checked" in hand["Gift wrap"].states
    hand.click("Name")
    assert len(model.requests) == 1 and "Footer" in hand.labels
    hand.type("Name", "Ann")
    hand.click("Pay")
    assert hand.env.state["paid"] and "Footer" not in hand.labels
    hand.env.submit("")
    assert scenario.replay(hand.env.trace).difference is None


HELP = """hidden { read: false }
screen main { link "Help" { show help } }
screen help { simulate: "A help centre."; link "Done" { read = true; show main } }"""


@every_format
def test_a_screen_left_to_the_model_keeps_its_way_out(domain):
    page = drawn(domain, ['button("FAQ")', 'button("Done")'])
    model = Scripted(tagged(drawn(domain, ['label("Done and dusted")'])), tagged(page), tagged(page))
    hand = Hand(HELP, domain, model)
    assert hand.click("Help").observation == page and "A help centre." in model.sent()
    assert hand.click("FAQ").source == "model" and not hand.env.state["read"]
    assert hand.click("Done").source == "declared" and hand.env.state["read"]


@every_format
def test_with_no_model_it_has_only_its_widgets(domain):
    hand = Hand(HELP, domain)
    assert hand.click("Help").source == "fallback"
    hand.click("Done")
    assert hand.env.state["read"]


@every_format
def test_a_prompted_model_is_told_the_screens_and_its_labels_work_the_state(domain):
    page = drawn(domain, ['button("Remove Rug")', 'field("Name")', 'button("Pay")'])
    model = Scripted(lambda request: tagged(page))
    hand = Hand(CART + 'perturb slow { on: ["Pay", receipt], effect: delay(1) }', domain, model, control="prompted")
    hand.click("Gift wrap")
    assert 'field "Name" = name' in model.sent() and "show receipt" in model.sent()
    assert "actions that work the widget `Pay` and actions made on the screen `receipt`" in model.sent()
    hand.click("Remove Rug")
    hand.type("Name", "Ann")
    assert hand.click("Pay").perturbations == ["slow"]
    assert hand.env.state == {"name": "Ann", "size": "M", "wrap": True, "basket": ["Lamp"], "paid": True}


@every_format
@pytest.mark.parametrize(
    ("widgets", "held"),
    [
        (['label("Your cart")', 'label("Welcome")', 'switch("Gift wrap", true)'], True),
        (['label("Your cart")', 'switch("Gift wrap", false)'], False),
        (['label("Your cart")', 'switch("Gift wrap", true)', 'button("Pay")'], False),
    ],
)
def test_a_prompted_screen_is_judged_by_its_widgets(domain, widgets, held):
    body = 'hidden { wrap: false }\nscreen cart { title: "Your cart"; toggle "Gift wrap" = wrap }'
    hand = Hand(body, domain, Scripted(tagged(drawn(domain, widgets))), control="prompted")
    hand.click("Gift wrap")
    assert [verdict.held for verdict in hand.env._episode.turns[0].verdicts] == [held]


@pytest.mark.parametrize("name", ["cancel_subscription", "tidy_downloads", "phone_alarm"])
def test_a_probe_finds_out_a_model_that_never_changes_the_screen(name):
    def frozen(request):
        return tagged(request.messages[-1]["content"].split("**Current State:**\n")[1].split("\n\n**Action")[0])

    scn = scenario.load(EXAMPLES / f"{name}.scn")
    findings = asyncio.run(probe(Stage(scn, Scripted(frozen), scripts.solution_of(scn), 64_000), range(2)))
    prompted, enforced = findings.modes["prompted"], findings.modes["enforced"]
    assert prompted.counts["calls"] > 0 == enforced.counts["calls"]
    assert all(rate.episodes_held == rate.episodes for rate in enforced.declarations.values())
    assert any(rate.episodes_held < rate.episodes for rate in prompted.declarations.values())
