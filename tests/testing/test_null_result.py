import pytest

import scenario
from tests.support.scripted import solve, source


def test_reading_a_field_of_a_reply_that_is_not_json_shows_that_reply():
    loaded = scenario.loads(source('tool water() { return "Done." }\nsolution {\nwater()\nsubmit(result.tank)\n}'))
    with pytest.raises(scenario.EvaluationError, match=r'the last call, of `water`, gave "Done\."'):
        solve(loaded, 0)
