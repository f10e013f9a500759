"""Runs the command line in this process."""

import pytest

from scenario.cli import main


def invoke(capsys, *arguments):
    with pytest.raises(SystemExit) as caught:
        main([str(argument) for argument in arguments])
    return (caught.value.code, *capsys.readouterr())
