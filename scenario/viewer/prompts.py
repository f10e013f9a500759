"""The world model's system prompt, in sections."""

from __future__ import annotations

from scenario.runtime.briefing import system_prompt
from scenario.runtime.dialogue import standing_hide
from scenario.runtime.episode import Episode
from scenario_compiler.prompt.sections import Section


def sections_of(episode: Episode) -> list[Section]:
    """What the model is told under the episode's control mode."""
    hide = standing_hide(episode)
    return system_prompt(episode, hide.secrets if hide else None).sections()
