"""Results as the bytes of results.json."""

import json

import msgspec

from sock_vm.scoring.results import Results


def dumps(results: Results) -> bytes:
    # The standard encoder writes ASCII alone, so that printing the file sends a terminal no C1 or bidi characters.
    compact = json.dumps(msgspec.to_builtins(results)).encode()
    return msgspec.json.format(compact, indent=2) + b"\n"
