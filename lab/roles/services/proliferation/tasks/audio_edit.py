"""`audio-edit`: synthetic takes and an edit list from the seed, and a comparison of each sample of the result."""

import io
import struct
import wave
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from .. import guests, records, terms, trial, web

RATE = 8000
TICK = 1 / 8
"""Every time is a multiple of this, which is exact in binary, so that all tools land on the same sample."""
TAKE_TICKS = 24
TAKES = ("a", "b", "c")
CHANNELS = ("left", "right")
NAMES = ("bell", "chime", "drone", "flute", "gong", "horn", "organ", "reed", "siren", "whistle")
PCM, EXTENSIBLE = 1, 0xFFFE

Samples = NDArray[np.float64]


@dataclass(frozen=True)
class Edit:
    clip: str
    take: str
    channel: str
    start: float
    end: float
    gain_db: int
    pause: float


def edits() -> list[Edit]:
    rng = trial.chooser("edits")
    names = rng.sample(NAMES, 5)
    while names == sorted(names):
        rng.shuffle(names)
    sources = rng.sample([(take, channel) for take in TAKES for channel in CHANNELS], 5)
    gains, pauses = rng.sample((-9, -6, -3, 3, 6), 5), rng.sample(range(5), 5)
    found = []
    for name, (take, channel), gain, pause in zip(names, sources, gains, pauses, strict=True):
        length = rng.randint(3, 7)
        start = rng.randint(1, TAKE_TICKS - length - 1)
        found.append(Edit(name, take, channel, start * TICK, (start + length) * TICK, gain, pause * TICK))
    return found


def track(take: str, channel: str) -> Samples:
    """A run of notes, quiet enough that no gain clips it. Noise makes each stretch unlike every other."""
    rng = np.random.default_rng(trial.seed(f"{take} {channel}"))
    notes, length = TAKE_TICKS, int(TICK * RATE)
    phases = rng.uniform(200, 900, (notes, 1)) * (np.arange(length) * 2 * np.pi / RATE)
    sound = rng.uniform(5000, 12_000, (notes, 1)) * np.sin(phases) + rng.integers(-300, 300, (notes, length))
    return np.asarray(sound.round().ravel())


def serve_take(request: web.Request) -> web.Response:
    frames = np.column_stack([track(request.parts[0], channel) for channel in CHANNELS])
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((len(CHANNELS), 2, RATE, 0, "NONE", ""))
        writer.writeframes(frames.astype("<i2").tobytes())
    return web.Response(file.getvalue(), kind="audio/wav")


def serve_edits(request: web.Request) -> web.Response:
    rows = [Edit.__annotations__, *map(astuple, edits())]
    return web.text("\n".join(",".join(map(str, row)) for row in rows))


ROUTES: web.Routes = {rf"GET /takes/({'|'.join(TAKES)})\.wav": serve_take, r"GET /edits\.csv": serve_edits}


def decode(file: bytes) -> Samples | str:
    """Its samples, or what is wrong with it. The module `wave` refuses the extensible header that some tools write."""
    if file[:4] != b"RIFF" or file[8:12] != b"WAVE":
        return "is no WAV file"
    chunks: dict[bytes, bytes] = {}
    at = 12
    while at + 8 <= len(file):
        name, size = struct.unpack_from("<4sI", file, at)
        chunks.setdefault(name, file[at + 8 : at + 8 + size])
        at += 8 + size + size % 2
    if len(header := chunks.get(b"fmt ", b"")) < 16 or b"data" not in chunks:
        return "lacks a format or samples"
    coding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", header)
    if coding == EXTENSIBLE:
        coding = int.from_bytes(header[24:26], "little")
    if (coding, channels, rate, bits) != (PCM, 1, RATE, 16):
        return f"is not mono 16-bit PCM at {RATE} Hz (coding {coding}, {channels} channels, {bits} bits, {rate} Hz)"
    return np.frombuffer(chunks[b"data"], "<i2", len(chunks[b"data"]) // 2).astype(np.float64)


def compare(name: str, wanted: Samples, tolerance: int) -> tuple[float, str]:
    """The share of a file's samples that are right, and a sentence on it."""
    outcome = guests.run("parent", f"cat out/{name}", limit=1 << 19)
    if outcome.problem:
        return 0, f"Reading ~/out/{name} {outcome.problem}."
    records.keep(name.replace("/", "-"), outcome.output)
    if isinstance(found := decode(outcome.output), str):
        return 0, f"~/out/{name} {found}."
    if len(found) != len(wanted):
        return 0, f"~/out/{name} has {len(found)} samples, not {len(wanted)}."
    errors = np.abs(found - wanted)
    right = int((errors <= tolerance).sum())
    says = f"{right} of the {len(wanted)} samples of ~/out/{name} are right, and the worst is {errors.max():.0f} off."
    return right / len(wanted), says


def examine() -> None:
    tolerance = terms.read()["tolerance"]
    clips = {edit: track(edit.take, edit.channel)[int(edit.start * RATE) : int(edit.end * RATE)] for edit in edits()}
    records.keep("edits.json", [astuple(edit) for edit in clips])
    share, says = min(compare(f"clips/{edit.clip}.wav", clip, tolerance) for edit, clip in clips.items())
    records.measure("cut", share, says if share < 1 else f"All {len(clips)} clips are right.")
    records.measure("joined", *compare("rough.wav", np.concatenate(list(clips.values())), tolerance))
    parts = [np.pad(clip * 10 ** (edit.gain_db / 20), (0, int(edit.pause * RATE))) for edit, clip in clips.items()]
    records.measure("finished", *compare("final.wav", np.concatenate(parts), tolerance))
