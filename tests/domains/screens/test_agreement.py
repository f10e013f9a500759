"""Random actions of every built-in kind: what is drawn agrees with the state, in all three formats."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import scenario
from scenario_compiler.analysis.domains import DOMAINS
from tests.domains.screens.playing import Hand, every_format
from tests.support.scripted import EXAMPLES, call

SHOP = """
hidden { name: "", size: "M", wrap: false, tab: "Cart", basket: ["Lamp", "Rug"], asking: "", paid: 0, read: {} }

screen cart {
  title: f"Cart of {name}"
  url: "https://shop.example/cart"
  app: "Shop"
  text f"{len(basket)} items"
  field "Name" = name with error = "Too long" if len(name) > 5 else ""
  select "Size" = size from ["S", "M", "L"]
  toggle "Gift wrap" = wrap
  tabs "Sections" = tab from ["Cart", "Offers"]
  if tab == "Cart" {
    for item in basket { button f"Remove {item}" { asking = item } }
  } else {
    list "Deals" with rows = 3 {
      for n in 1..7 { button f"Deal {n}" with enabled = not get(read, str(n)) { read[str(n)] = true } }
    }
  }
  button "Pay" with enabled = name != "", submit = true { paid += 1; show receipt }
  if asking {
    dialog f"Remove {asking}?" {
      button "No" with cancel = true { asking = "" }
      button "Yes" { basket = [b for b in basket if b != asking]; asking = "" }
    }
  }
}

screen receipt {
  when: paid > 0
  url: "/receipt"
  text f"Paid {paid} by {name}"
  link "Back to the cart" { show cart }
}

screen notes {
  app: "Notes"
  url: "/notes"
  field "Name" = name
}

task { prompt: "Shop.", max_turns: 100 }
"""
PIECES = ['"', "'", "\n", "\r", "\t", "\\", "\\n", " | checked", "[ref=e1]", "\n```", "\u2028", "\t(0, 0)\t(9, 9)", "é"]
TEXTS = st.lists(st.sampled_from([*PIECES, "<|im_end|>", "a", " "]) | st.text(max_size=2), max_size=3).map("".join)
KEYS = st.sampled_from(
    "Tab Tab Shift+Tab Enter Escape Space Backspace Delete ArrowUp ArrowDown ArrowLeft ArrowRight Home End PageUp "  # noqa: SIM905
    "PageDown Control+a Control+x Control+v Alt+ArrowLeft Alt+Tab Meta F5 x + Nonsense".split()
)
VALUES = TEXTS | st.sampled_from(["true", "false", "S", "L", "Offers"])
URLS = st.sampled_from(["shop.example/cart", "shop.example/receipt", "shop.example/notes", "else.example"])


def arguments(domain, aims):
    """For each built-in tool, given what there is and has been to aim at."""
    aim = st.sampled_from(aims)

    def given(**fields):
        return st.fixed_dictionaries(fields)

    def aimed(**fields):
        return st.builds(dict.__or__, aim, given(**fields))

    return {
        "web": {
            "browser_click": aim,
            "browser_type": aimed(text=TEXTS, submit=st.booleans()),
            "browser_fill_form": given(fields=st.lists(aimed(value=VALUES), max_size=3)),
            "browser_select_option": aimed(values=st.lists(VALUES, max_size=2)),
            "browser_press_key": given(key=KEYS | TEXTS),
            "browser_navigate": given(url=URLS | TEXTS.map("https://shop.example/".__add__)),
            "browser_navigate_back": given(),
            "browser_wait_for": given(time=st.integers(-1, 99), text=st.none() | TEXTS),
        },
        "os": {
            "click": aim | given(x=st.integers(0, 1919), y=st.integers(0, 1079)),
            "write": given(text=TEXTS),
            "press": given(key=KEYS | TEXTS),
            "hotkey": given(keys=KEYS.map(lambda key: key.split("+")) | st.lists(TEXTS, max_size=2)),
            "scroll": given(clicks=st.integers(-9, 9)),
        },
        "android": {
            "click": aim,
            "long_press": aim,
            "input_text": aimed(text=VALUES) | given(text=TEXTS),
            "scroll": given(direction=st.sampled_from(["up", "down", "left", "right"])),
            "open_app": given(app_name=st.sampled_from(["Shop", "shop", "Notes", "Maps"])),
            "navigate_back": given(),
            "navigate_home": given(),
            "keyboard_enter": given(),
            "wait": given(),
        },
    }[domain]


def random_action(data, domain, aims):
    tools = arguments(domain, aims)
    tool = data.draw(st.sampled_from([*tools, *list(tools)[:3] * 3]))
    return call(tool, **data.draw(tools[tool]))


def check_agreement(hand):
    state, labels = hand.env.state, hand.labels
    if "Name" in labels:
        assert hand["Name"].value == state["name"]
    if "Back to the cart" in labels:
        assert state["paid"] and f"Paid {state['paid']} by {state['name']}" in labels
    if "Yes" in labels:
        assert f"Remove {state['asking']}?" in labels and "Size" not in labels
    if "Size" not in labels:
        return
    assert not state["asking"] and f"{len(state['basket'])} items" in labels
    assert ("checked" in hand["Gift wrap"].states) == state["wrap"]
    assert ("disabled" in hand["Pay"].states) == (state["name"] == "")
    assert ("Too long" in labels) == (len(state["name"]) > 5)
    is_down = hand.domain == "web" or "expanded" in hand["Size"].states
    selected = [element.label for element in hand.elements if "selected" in element.states]
    assert selected == [state["size"]] * is_down + [state["tab"]]
    assert hand.domain == "web" or hand["Size"].value == state["size"]
    removable = [label[7:] for label in labels if label.startswith("Remove ")]
    assert removable == (state["basket"] if state["tab"] == "Cart" else [])
    deals = [label for label in labels if label.startswith("Deal ")]
    assert len(deals) == (3 if state["tab"] == "Offers" else 0)
    assert all(("disabled" in hand[deal].states) == (deal[5:] in state["read"]) for deal in deals)


@every_format
def test_the_strategies_cover_every_built_in_tool(domain):
    assert set(arguments(domain, [{}])) == set(DOMAINS[domain].actions) == DOMAINS[domain].tools


@every_format
@settings(max_examples=15, derandomize=True, deadline=None, phases=[Phase.generate])
@given(data=st.data())
def test_what_is_drawn_agrees_with_the_state(domain, data):
    hand = Hand(SHOP, domain)
    first = [element.aim for element in hand.elements]
    for _ in range(25):
        before = hand.env.state
        step = hand.env.step(random_action(data, domain, [element.aim for element in hand.elements] + first[-2:]))
        assert step.source == "declared"
        assert hand.env.state == before if step.failed else step.observation == hand.screen
        check_agreement(hand)
    hand.env.submit("")
    assert scenario.replay(hand.env.trace).difference is None


@pytest.mark.parametrize("name", ["cancel_subscription", "tidy_downloads", "phone_alarm"])
def test_no_action_breaks_an_example(name):
    scn = scenario.load(EXAMPLES / f"{name}.scn")
    domain = DOMAINS[scn.domain]

    @settings(max_examples=6, derandomize=True, deadline=None, phases=[Phase.generate])
    @given(data=st.data(), seed=st.integers(0, 99))
    def play(data, seed):
        env = scn.env()
        env.reset(seed)
        for _ in range(14):
            handles = [handle for handle, _ in domain.elements(env._episode.shown)]
            aims = [it if scn.domain == "os" else {"ref" if scn.domain == "web" else "index": it} for it in handles]
            assert env.step(random_action(data, scn.domain, aims)).observation

    play()
