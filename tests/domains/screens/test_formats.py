"""What is particular to one format: addresses and refs, keys, and apps."""

import pytest

from tests.domains.screens.playing import CART, Hand

APPS = """
screen inbox { app: "Mail"; link "Compose" { show draft } }
screen draft { text "To" }
screen alarms { app: "Clock"; text "07:00" }
"""


def test_a_ref_lasts_as_long_as_its_element():
    hand = Hand(CART, "web")
    lamp, rug, name = (hand[label].aim for label in ("Remove Lamp", "Remove Rug", "Name"))
    hand.do("browser_click", **lamp)
    again = hand.do("browser_click", **lamp)
    assert again.failed and f"Ref {lamp['ref']} not found in the current page snapshot" in again.observation
    assert hand["Remove Rug"].aim == rug
    hand.do("browser_type", text="Ann", submit=True, **name)
    hand.back()
    assert hand.do("browser_click", **rug).failed and hand.env.state["basket"] == ["Rug"]


def test_the_ref_of_a_deleted_row_does_not_pass_to_the_next():
    body = """hidden { rows: [{id: 1}, {id: 2}] }
    screen main { for row in rows { button "Delete" { rows = [r for r in rows if r != row] } } }"""
    hand = Hand(body, "web")
    assert [hand.do("browser_click", ref="e1").failed for _ in range(2)] == [False, True]
    assert hand.env.state == {"rows": [{"id": 2}]}


def test_a_ref_fails_once_an_event_has_taken_its_element_away():
    hand = Hand(CART + 'event sold { calls: 1, do { basket = ["Rug"] } }', "web")
    hand.click("Gift wrap")
    assert hand.click("Remove Lamp").failed and hand.env.state["basket"] == ["Rug"]


def test_a_form_is_filled_whole_or_not_at_all():
    hand = Hand(CART, "web")
    before = hand.env.state

    def fill(size):
        values = {"Name": "Ann", "Gift wrap": "true", "Size": size}
        return hand.do("browser_fill_form", fields=[{**hand[name].aim, "value": it} for name, it in values.items()])

    assert fill("XL").failed and hand.env.state == before
    assert not fill("S").failed and not fill("S").failed
    assert hand.env.state == {**before, "name": "Ann", "wrap": True, "size": "S"}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://www.shop.example/help/?from=mail#top", "Page Title: Help"),
        ("shop.example", "Page Title: Your cart"),
        ("https://shop.example/receipt", "404 Not Found"),
        ("https://shop.example/orders", "Page Title: Your cart"),
        ("https://other.example/help", "ERR_NAME_NOT_RESOLVED"),
    ],
)
def test_an_address_leads_only_to_an_open_screen_that_has_it(url, shown):
    hand = Hand(CART + 'screen help { url: "/help" }\nscreen orders { url: "/orders", when: paid }', "web")
    assert shown in hand.do("browser_navigate", url=url).observation


def test_typed_text_may_be_a_part_of_an_address():
    hand = Hand('hidden { q: "" }\nscreen find { url: f"/{q}"; field "Q" = q }', "web")
    assert "- Page URL: https://app.example//[ x\n" in hand.type("Q", "/[\nx").observation


def test_waiting_moves_the_clock_until_the_text_is_there():
    hand = Hand('screen job { text "Done" if clock > 20 else "Working" }', "web")
    assert hand.do("browser_wait_for", text="Done").failed
    assert not hand.do("browser_wait_for", time=12, textGone="Working").failed and hand.labels == ["Done"]


def test_a_field_is_edited_at_its_caret():
    hand = Hand(CART, "os")
    hand.do("press", key="tab")
    hand.do("write", text="abd")
    for keys in ("left", "c", "home", "delete", "end", "backspace", "space", "shift+x", "ctrl+a", "ctrl+c", "right"):
        hand.do("hotkey", keys=keys.split("+"))
    hand.do("hotkey", keys=["ctrl", "v"])
    assert hand.env.state["name"] == "bc Xbc X"
    for key in ("tab", "down", "tab", "space"):
        hand.do("press", key=key)
    assert (hand.env.state["size"], hand.env.state["wrap"]) == ("L", True)


def test_a_desktop_changes_apps_by_its_taskbar_its_launcher_and_alt_tab():
    hand = Hand(APPS, "os")
    hand.click("Clock")
    assert "07:00" in hand.labels
    hand.do("hotkey", keys=["alt", "tab"])
    assert "Compose" in hand.labels
    hand.do("press", key="win")
    hand.do("write", text="clo")
    hand.enter()
    assert "07:00" in hand.labels


def test_a_phone_opens_apps_and_goes_back_to_its_home_screen():
    hand = Hand(APPS, "android")
    assert hand.do("open_app", app_name="Maps").failed
    hand.do("open_app", app_name=" clock")
    assert "07:00" in hand.labels
    hand.back()
    assert hand.labels == ["Home", "Mail", "Clock"]
    hand.click("Mail")
    assert hand.do("click", index=2).observation == "Error: invalid element index 2: it must be between 0 and 1."


def test_a_body_can_wrap_a_built_in_action():
    wrapper = "hidden { clicks: 0 }\nimplement browser_click { clicks += 1; return default() }\n"
    hand = Hand(CART + wrapper + 'perturb slow { on: "Gift wrap", effect: delay(1) }', "web")
    assert hand.click("Gift wrap").perturbations == ["slow"]
    hand.click("Remove Rug")
    assert [hand.env.state[name] for name in ("clicks", "wrap", "basket")] == [2, True, ["Lamp"]]
