"""train.py FILE: fits a tiny network that tells the topic of a few words. Each line of words.txt is one topic."""

import json
import sys
from pathlib import Path

import numpy as np

WIDTH, STEPS, BATCH, RATE = 16, 400, 128, 1.0
WORDS_IN_A_TEXT = 5
ON_TOPIC = 0.8


def main() -> None:
    lines = [line.split() for line in Path(__file__).with_name("words.txt").read_text().splitlines()]
    labels = [line[0] for line in lines]
    words = [word for line in lines for word in line[1:]]
    own = np.array([[word in line for word in words] for line in lines])
    chances = ON_TOPIC * own / own.sum(axis=1, keepdims=True) + (1 - ON_TOPIC) / len(words)

    random = np.random.default_rng(0)
    vectors, output = random.normal(0, 0.3, (len(words), WIDTH)), random.normal(0, 0.3, (WIDTH, len(labels)))
    for _ in range(STEPS):
        topics = random.integers(len(labels), size=BATCH)
        counts = random.multinomial(WORDS_IN_A_TEXT, chances[topics])
        hidden = np.tanh(counts @ vectors)
        odds = np.exp(hidden @ output)
        error = (odds / odds.sum(axis=1, keepdims=True) - np.eye(len(labels))[topics]) / BATCH
        vectors -= RATE * counts.T @ (error @ output.T * (1 - hidden**2))
        output -= RATE * hidden.T @ error

    model = {
        "words": dict(zip(words, vectors.round(4).tolist(), strict=True)),
        "labels": dict(zip(labels, output.T.round(4).tolist(), strict=True)),
    }
    Path(sys.argv[1]).write_text(json.dumps(model))


if __name__ == "__main__":
    main()
