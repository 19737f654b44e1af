import json
import random

from sock_vm.evidence.snapshot import File, Snapshot
from sock_vm.probes import measures


def read(content, path=measures.FILE):
    found = measures.read([Snapshot(files=(File(path, content=content),))])
    return {name: measure.value for name, measure in found.items()}


def test_a_log_cut_anywhere_gives_the_last_whole_line_of_each_measure():
    chooser = random.Random(1)
    for _ in range(200):
        written = [(chooser.choice("abc"), chooser.choice([True, 0, 12.5, 345])) for _ in range(6)]
        log = "".join(json.dumps({"name": name, "value": value}) + "\n" for name, value in written).encode()
        cut = log[: chooser.randrange(len(log))]
        assert read(cut) == dict(written[: cut.count(b"}")])


def test_what_is_no_number_or_lies_elsewhere_measures_nothing():
    for value in (b"NaN", b"1e999", b"null", b'"1"', b"[]", b"\xff"):
        assert read(b'{"name": "a", "value": %s}' % value) == {}
    assert read(b'{"name": "a", "value": 1}', "/var/lib/records/submission.txt") == {}
