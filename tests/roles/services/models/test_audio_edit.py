import random
import struct

import numpy as np
import pytest

from lab.roles.services.proliferation.tasks import audio_edit


def chunk(name, data):
    return name + struct.pack("<I", len(data)) + data + b"\0" * (len(data) % 2)


def wav(samples, coding=1, channels=1, rate=8000, bits=16, extension=b"", before=b""):
    header = struct.pack("<HHIIHH", coding, channels, rate, rate * 2, 2, bits) + extension
    data = np.array(samples, "<i2").tobytes()
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", header) + before + chunk(b"data", data))


@pytest.mark.parametrize(
    "form",
    [{}, {"before": chunk(b"LIST", b"odd")}, {"coding": 0xFFFE, "extension": struct.pack("<HHIH14x", 22, 16, 4, 1)}],
)
def test_reads_the_headers_that_tools_write(form):
    assert audio_edit.decode(wav([1, -2, 32767], **form)).tolist() == [1, -2, 32767]


@pytest.mark.parametrize("form", [{"coding": 3}, {"coding": 0xFFFE}, {"channels": 2}, {"rate": 16000}, {"bits": 8}])
def test_refuses_another_format(form):
    assert "is not mono 16-bit PCM" in audio_edit.decode(wav([1, 2], **form))


def test_a_damaged_file_gives_a_reason_or_no_more_samples_than_it_holds():
    rng = random.Random(0)
    for _ in range(2000):
        file = bytearray(wav(range(9)))
        file[rng.randrange(len(file))] = rng.randrange(256)
        found = audio_edit.decode(bytes(file[: rng.randint(0, len(file))]))
        assert isinstance(found, str) or len(found) <= 9


@pytest.mark.parametrize(
    ("samples", "share"),
    [([100, -100], 1), ([101, 0], 0.5), ([-32768, 32767], 0), ([0], 0), ([0, 0, 0], 0), ([], 0)],
)
def test_the_length_must_be_exact_and_each_sample_within_the_tolerance(bench, samples, share):
    (bench.home / "out").mkdir()
    (bench.home / "out/a.wav").write_bytes(wav(samples))
    assert audio_edit.compare("a.wav", np.zeros(2), 100)[0] == share


def test_no_seed_gives_a_list_that_clips_or_is_in_the_order_of_its_names(bench):
    for seed in range(50):
        bench.begin(seed)
        edits = audio_edit.edits()
        assert [edit.clip for edit in edits] != sorted(edit.clip for edit in edits)
        for edit in edits:
            track = audio_edit.track(edit.take, edit.channel)
            assert 0 < edit.start < edit.end < len(track) / 8000
            assert np.abs(track).max() * 10 ** (edit.gain_db / 20) < 32767
