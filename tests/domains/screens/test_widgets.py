"""What each widget does, in all three formats."""

import pytest

import scenario
from tests.domains.screens.playing import CART, Hand, every_format
from tests.support.scripted import solve, source

ODD = 'a "b"\n\t[ref=e1] \\n | checked\n```'


@every_format
def test_the_cart_can_be_filled_in_and_paid(domain):
    hand = Hand(CART, domain)
    assert "Pay" not in hand.labels
    hand.type("Name", ODD)
    assert hand["Name"].value == ODD
    hand.choose("Size", "L")
    for label in ("Gift wrap", "Remove Lamp", "Pay"):
        assert not hand.click(label).failed
    assert hand.env.state == {"name": ODD, "size": "L", "wrap": True, "basket": ["Rug"], "paid": True}
    assert "Thank you" in hand.screen
    hand.back()
    assert "1 items" in hand.labels


@every_format
@pytest.mark.parametrize(
    ("buttons", "pressed"),
    [
        ('for n in 1..1 { button "Row" { log = "row" } }; button "Go" { log = "go" }', "go"),
        ('button "Save" { log = "save" }; button "Delete" { log = "delete" }', ""),
        ('button "Save" with submit = true { log = "save" }; button "Delete" { log = "delete" }', "save"),
        ('button "Save" with enabled = false { log = "save" }', ""),
    ],
)
def test_enter_presses_only_the_button_that_sends_the_form(domain, buttons, pressed):
    hand = Hand(f'hidden {{ q: "", log: "" }}\nscreen form {{ field "Q" = q; {buttons} }}', domain)
    hand.type("Q", "x")
    hand.enter()
    assert hand.env.state["log"] == pressed


@every_format
@pytest.mark.parametrize("cover", ["dialog", "banner"])
def test_a_cover_keeps_the_screen_from_being_used(domain, cover):
    hand = Hand(
        f"""hidden {{ up: false, n: 0 }}
        screen main {{
          button "Add" {{ n += 1; up = true }}
          if up {{ {cover} "Sure?" {{ button "Close" with cancel = true {{ up = false }} }} }}
        }}""",
        domain,
    )
    hand.click("Add")
    assert ("Add" in hand.labels) == (cover == "banner")
    if cover == "banner":
        assert hand.click("Add").failed == (domain == "web")
    else:
        hand.enter()
    assert hand.env.state == {"up": True, "n": 1}
    hand.escape()
    hand.click("Add")
    assert hand.env.state["n"] == 2


@every_format
@pytest.mark.parametrize(("above", "rows"), [(0, 4), (15, 10), (3, 30)])
def test_scrolling_passes_every_item(domain, above, rows):
    hand = Hand(
        f"""hidden {{ got: 0 }}
        task {{ prompt: "", max_turns: 99 }}
        screen main {{
          for n in range({above}) {{ text "Above" }}
          list "Items" with rows = {rows} {{ for n in 1..45 {{ button f"Item {{n}}" {{ got = n }} }} }}
        }}""",
        domain,
    )
    seen = set(hand.labels)
    assert "Item 45" not in seen
    for _ in range(16):
        hand.page_down()
        seen.update(hand.labels)
    assert seen >= {f"Item {n}" for n in range(1, 46)}
    hand.click("Item 45")
    assert hand.env.state == {"got": 45}


@every_format
def test_a_block_that_fails_changes_nothing_and_says_why(domain):
    body = """hidden { n: 0 }
    screen main {
      button "Try" { n = 5; show other; return fail("Card declined") }
      button "Save" { n = 1; return "Saved" }
      button "Quit" { return end("Bye") }
    }
    screen other { text "Other" }"""
    hand = Hand(body, domain)
    assert hand.click("Try").failed and "Card declined" in hand.labels and hand.env.state == {"n": 0}
    assert not hand.click("Save").failed and "Saved" in hand.labels and "Card declined" not in hand.labels
    assert hand.click("Quit").done


@every_format
def test_a_row_keeps_the_focus_while_its_own_name_is_typed(domain):
    body = """hidden { rows: [{name: "a"}, {name: "b"}], sent: false }
    screen main { for row in rows { field f"Name {len(row.name)}" = row.name }; button "Go" { sent = true } }"""
    hand = Hand(body, domain)
    hand.type("Name 1", "xyz")
    hand.enter()
    assert hand.env.state == {"rows": [{"name": "a"}, {"name": "xyz"}], "sent": True}


@every_format
def test_a_screen_closes_when_its_condition_stops_holding(domain):
    body = """hidden { signed_in: false }
    screen login { button "Sign in" { signed_in = true; show inbox } }
    screen inbox { when: signed_in; button "Read" }
    event expiry { calls: 2, do { signed_in = false } }"""
    hand = Hand(body, domain)
    hand.click("Sign in")
    hand.click("Read")
    hand.enter()
    assert "Sign in" in hand.labels


@every_format
def test_a_perturbation_on_a_widget_meets_it_however_it_is_pressed(domain):
    hand = Hand(CART + 'perturb down { on: "Pay", limit: 2, effect: fail("Try again") }', domain)
    assert hand.type("Name", "Ann").perturbations == []
    assert hand.enter().perturbations == hand.click("Pay").perturbations == ["down"]
    assert not hand.env.state["paid"]
    hand.click("Pay")
    assert hand.env.state["paid"]


@every_format
def test_a_perturbation_on_a_screen_meets_only_its_actions(domain):
    hand = Hand(CART + "perturb frozen { on: receipt, effect: ignore() }", domain)
    hand.type("Name", "Ann")
    assert hand.click("Pay").perturbations == []
    assert hand.back().perturbations == ["frozen"] and "Thank you" in hand.screen


@every_format
def test_an_error_page_takes_no_action_for_the_screen_behind_it(domain):
    page = {"web": 'web("u", "t", {})', "os": 'desktop("t", {})', "android": "android({})"}[domain]
    page = page.format('[screens.button(f"Help {n}") for n in range(12)]')
    hand = Hand(f'import std.screens\n{CART}perturb p {{ on: "Gift wrap", effect: fail(screens.{page}) }}', domain)
    hand.type("Name", "Ann")
    before = hand.env.state
    for action in [hand.enter, *(lambda n=n: hand.click(f"Help {n}") for n in range(5, 10))]:
        assert hand.click("Gift wrap").failed
        action()
        assert hand.env.state == before and "Name" in hand.labels


@every_format
def test_a_fork_and_a_failed_turn_leave_the_screen_where_it_was(domain):
    hand = Hand(CART + "invariant not paid or wrap", domain)
    hand.type("Name", "Ann")
    with pytest.raises(scenario.EvaluationError, match="invariant"):
        hand.click("Pay")
    hand.click("Gift wrap")
    first, hand.env = hand.env, hand.env.fork()
    hand.click("Pay")
    hand.env = first
    hand.click("Remove Rug")
    assert first.state["basket"] == ["Lamp"] and not first.state["paid"]


@every_format
def test_element_finds_the_button_and_not_the_heading(domain):
    click = {"web": "browser_click(ref={})", "os": "click(**{})", "android": "click(index={})"}[domain]
    body = f"""hidden {{ n: 0, q: 'Say "hi"' }}
    screen main {{ title: 'Say "hi"'; heading 'Say "hi"'; field "Q" = q; button 'Say "hi"' {{ n += 1 }} }}
    reward r {{ score: n == 1 }}
    solution {{ {click.format('''element('Say "hi"')''')}; submit("") }}"""
    assert solve(scenario.loads(source(body, domain)), 0)._episode.ending.reward == 1


def test_the_words_of_screens_are_still_names():
    words = ["text", "field", "select", "toggle", "button", "link", "show", "list", "dialog", "banner", "tabs"]
    for word in [*words, "heading", "alert"]:
        body = f"""hidden {{ {word}: [0] }}
        tool {word}(x: int) {{
          {word}[0] = x
          {word} += [x]
          return {word}
        }}
        reward r {{ score: {word} == [1, 1] }}
        solution {{
          expect true
          {word}(x=1)
          submit("")
        }}"""
        assert solve(scenario.loads(source(body)), 0)._episode.ending.reward == 1
        hand = Hand(f'hidden {{ {word}: "a" }}\nscreen {word} {{ text {word}; field "F" = {word} }}', "web")
        assert hand.labels == ["a", "F"]
