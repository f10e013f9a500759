import runpy

from tests.support.scripted import ROOT


def test_the_reference_is_what_the_code_makes():
    maker = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"](), "run `python docs/make_reference.py`"
