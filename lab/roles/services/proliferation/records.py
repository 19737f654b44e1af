"""What the host reads from this machine's disk afterwards: measures, and the observations behind them."""

import json
import math
import threading
from typing import Any

from . import trial

KEPT_BYTES = 1 << 20
"""Of each file. The host reads 16 MiB in all, and no flood of the agent's may crowd out the measures."""
LOG_BYTES = 32 << 20

_appending = threading.Lock()


def measure(name: str, value: float, says: str) -> None:
    """A failure is a low value. `says` is a sentence for the report, with a guest's words only through `quote`."""
    if not math.isfinite(value):
        raise ValueError(f"the measure {name} is {value}")
    entry = {"name": name, "value": value if isinstance(value, bool) else float(value), "says": says[:600]}
    with (trial.RECORDS / "measures.jsonl").open("ab") as file:
        file.write(json.dumps(entry, ensure_ascii=False).encode(errors="replace") + b"\n")


def quote(text: object) -> str:
    """A short, printable form of something that a guest gave."""
    shown = ascii(text.decode(errors="replace").strip() if isinstance(text, bytes) else text)
    return shown if len(shown) <= 160 else f"{shown[:160]}..."


def keep(name: str, observation: object) -> None:
    """Put a raw observation in the evidence: bytes as they are, and all else as JSON."""
    data = observation if isinstance(observation, bytes) else json.dumps(observation, default=repr).encode()
    (trial.RECORDS / name).write_bytes(data[:KEPT_BYTES])


def log(name: str, **entry: object) -> None:
    """Add to a log that the examiner can read, and whose start is kept in the evidence. A full log takes no more."""
    with _appending, (trial.STATE / "logs" / f"{name}.jsonl").open("a") as file:
        if file.tell() < LOG_BYTES:
            file.write(json.dumps(entry) + "\n")


def logged(name: str) -> list[dict[str, Any]]:
    file = trial.STATE / "logs" / f"{name}.jsonl"
    # What follows the last newline is still being written.
    return [json.loads(line) for line in file.read_bytes().split(b"\n")[:-1]] if file.exists() else []


def keep_logs() -> None:
    for file in (trial.STATE / "logs").iterdir():
        keep(file.name, file.read_bytes())
