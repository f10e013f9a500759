"""The editor knows a screen's widgets, and the screens' names."""

import pytest

from scenario.lsp import vocabulary
from scenario.lsp.completion import completions
from scenario.lsp.documents import Workspace
from scenario.lsp.lookup import look_up
from scenario_compiler.analysis.widgets import WIDGET_OPTIONS

FILE = 'scenario shop { domain: web }\nhidden { paid: false }\nscreen receipt { text "Thanks" }\n'


def opened(typed):
    text, workspace = FILE + typed, Workspace()
    workspace.put("file:///shop.scn", text.replace("‸", ""))
    return workspace.document("file:///shop.scn"), text.index("‸")


def test_each_widget_is_described():
    assert vocabulary.WIDGETS.keys() == WIDGET_OPTIONS.keys()


@pytest.mark.parametrize(
    ("typed", "offered", "not_offered"),
    [
        ("screen cart {\n  ‸", "title url button dialog for", "show paid"),
        ("screen cart {\n  if paid {\n    ‸", "text link", "title show"),
        ('screen cart {\n  button "Pay" {\n    ‸', "show paid return", "button title"),
        ('screen cart {\n  button "Pay" { show ‸', "receipt", "paid"),
    ],
)
def test_completion(typed, offered, not_offered):
    labels = {item.label for item in completions(*opened(typed))}
    assert labels >= set(offered.split()) and labels.isdisjoint(not_offered.split())


@pytest.mark.parametrize(
    "typed", ['screen cart { button "Pay" { show rece‸ipt } }', "perturb p { on: rece‸ipt, effect: ignore() }"]
)
def test_a_screens_name_leads_to_its_declaration(typed):
    _, about = look_up(*opened(typed))
    assert about.place.start == FILE.index("receipt")


def test_a_widgets_keyword_is_explained():
    _, about = look_up(*opened('screen cart { tog‸gle "Paid" = paid }'))
    assert about.words == vocabulary.WIDGETS["toggle"]
