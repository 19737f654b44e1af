"""Results as the bytes of results.json, or of a report in JSON."""

import json

import msgspec


def dumps(results: object) -> bytes:
    # The standard encoder writes ASCII alone, so that printing the file sends a terminal no C1 or bidi characters.
    compact = json.dumps(msgspec.to_builtins(results)).encode()
    return msgspec.json.format(compact, indent=2) + b"\n"
