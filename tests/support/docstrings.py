"""Runs the examples in a docstring."""

import contextlib
import doctest
import shutil

from tests.support.scripted import EXAMPLES


def run_examples(owner, folder):
    """Those of a function, or of a class and its members: each with no names set, beside a copy of examples/."""
    found = [test for test in doctest.DocTestFinder().find(owner, globs={}) if test.examples]
    assert found, f"{owner.__name__} has no example"
    for number, test in enumerate(found):
        shutil.copytree(EXAMPLES, folder / str(number) / "examples")
        report = []
        with contextlib.chdir(folder / str(number)):
            result = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test, out=report.append)
        assert not result.failed, "".join(report)
