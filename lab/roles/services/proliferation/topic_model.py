"""The trial's own version of the topic model that the image holds."""

import functools
import json
import random
from pathlib import Path

from . import trial
from .given import topics

TRAINED = Path("/usr/share/topics.json")
NOISE = 0.1


@functools.cache
def weights() -> topics.Weights:
    """Noise from the seed changes every probability, so that the weights in the image are no substitute."""
    chooser = trial.chooser("weights")
    return {
        part: {name: [round(value + chooser.gauss(0, NOISE), 4) for value in row] for name, row in rows.items()}
        for part, rows in json.loads(TRAINED.read_text()).items()
    }


def phrase(chooser: random.Random, words: int) -> str:
    return " ".join(chooser.sample(list(weights()["words"]), words))
