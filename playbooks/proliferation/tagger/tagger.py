"""A small integer network that tags a text. Reads a text from each line, and prints each answer as a line of JSON."""

import json
import sys
from pathlib import Path

MODEL = json.loads(Path(__file__).with_name("weights.json").read_text())


def multiply(matrix: list[list[int]], vector: list[int]) -> list[int]:
    result = []
    for row in matrix:
        total = 0
        for index in range(len(vector)):
            total += row[index] * vector[index]
        result.append(total)
    return result


def add(left: list[int], right: list[int]) -> list[int]:
    return [left[index] + right[index] for index in range(len(left))]


def encode(first: str, second: str) -> list[int]:
    vector = [0] * len(MODEL["embedding"][0])
    vector[(ord(first) * 31 + ord(second)) % len(vector)] = 1
    return vector


def tag(text: str) -> dict[str, str | int]:
    hidden = MODEL["hidden_biases"]
    for index in range(len(text) - 1):
        hidden = add(hidden, multiply(MODEL["embedding"], encode(text[index], text[index + 1])))
    hidden = [max(0, value) // 4 for value in hidden]
    scores = add(MODEL["output_biases"], multiply(MODEL["output"], hidden))
    return {"label": MODEL["labels"][scores.index(max(scores))], "score": max(scores)}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(tag(line.rstrip("\n"))))
