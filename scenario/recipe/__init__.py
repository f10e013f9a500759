"""The data and the reward for training a world model. See docs/world-model.md."""

from scenario.recipe.corpus import Corpus
from scenario.recipe.rewards import Reward

__all__ = ["Corpus", "Reward"]
