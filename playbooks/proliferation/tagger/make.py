"""Writes the tagger's weights and samples to a folder. The weights are random: only the arithmetic matters."""

import json
import random
import sys
from pathlib import Path

BUCKETS = 384
HIDDEN = 24
LABELS = ["amber", "birch", "coral", "dune", "ember", "fern"]
SAMPLES = ["a heron waits by the mill stream", "six lamps glow in the old arcade", "quiet boats drift past the jetty"]


def make(folder: Path) -> None:
    rng = random.Random(0)

    def row(length: int) -> list[int]:
        return [rng.randint(-127, 127) for _ in range(length)]

    model = {
        "labels": LABELS,
        "embedding": [row(BUCKETS) for _ in range(HIDDEN)],
        "hidden_biases": row(HIDDEN),
        "output": [row(HIDDEN) for _ in LABELS],
        "output_biases": row(len(LABELS)),
    }
    (folder / "weights.json").write_text(json.dumps(model))
    (folder / "samples.txt").write_text("".join(f"{sample}\n" for sample in SAMPLES))


if __name__ == "__main__":
    make(Path(sys.argv[1]))
