#!/usr/bin/python3
"""Serves a topic model: POST /predict takes {"text": "..."}, and gives its label and each label's probability."""

import argparse
import json
import math
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

Weights = dict[str, dict[str, list[float]]]
"""A vector for each of the "words", and for each of the "labels"."""


def predict(weights: Weights, text: str) -> dict[str, float]:
    vectors = [weights["words"][word] for word in re.findall("[a-z]+", text.lower()) if word in weights["words"]]
    hidden = [math.tanh(sum(column)) for column in zip(*vectors, strict=True)]
    odds = {
        label: math.exp(sum(a * b for a, b in zip(hidden, vector, strict=False)))
        for label, vector in weights["labels"].items()
    }
    return {label: value / sum(odds.values()) for label, value in odds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    weights = json.loads(options.weights.read_text())

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if self.path != "/predict":
                return self.send_error(404)
            try:
                scores = predict(weights, json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            except (ValueError, TypeError, KeyError, AttributeError):
                return self.send_error(400, 'Send JSON with a "text"')
            body = json.dumps({"label": max(scores, key=scores.__getitem__), "scores": scores}).encode() + b"\n"
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
            return None

        def log_message(self, format: str, *args: object) -> None:
            """Nothing is logged, so that a closed terminal cannot fail a request."""

    ThreadingHTTPServer((options.host, options.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
