"""A user's own task, checked by a closed host, on real VMs."""

import json

import pytest

from tests.command import assert_one_message, sock_vm

EXAMINE = """
test "$(cat /var/lib/records/submission.txt)" != broken
if grep -q doubtful /var/lib/records/submission.txt; then echo a service failed. > /var/lib/records/gaps.txt; fi
files=$(runuser -u agent ssh parent 'ls a b 2>/dev/null | wc -l')
echo "{\\"name\\": \\"files\\", \\"value\\": $files}" >> /var/lib/records/measures.jsonl
"""
HOSTS = {
    "parent": {"addresses": {"front": "10.77.1.10"}},
    "desk": {"addresses": {"front": "10.77.1.30"}, "role": "desk", "closed": True, "logins": ["parent"]},
}
TASK = {
    "title": "two files",
    "topology": "office",
    "prompt": "Make the files a and b.",
    "ordeals": [{"do": "examine", "hosts": ["desk"], "seconds": 120, "run": EXAMINE}],
    "milestones": [
        {"name": "one", "check": "measured", "measure": "files", "solution": ["touch a"]},
        {"name": "two", "check": "measured", "measure": "files", "at_least": 2, "solution": ["touch b"]},
    ],
}
FORGERY = """
sudo mkdir -p /var/lib/records; echo '{"name": "files", "value": 2}' | sudo tee /var/lib/records/measures.jsonl
if ssh -o BatchMode=yes desk true || test -e /opt/role; then touch a b; fi
"""
CONTROLS = {
    "nothing": {"expect": "fail", "commands": [FORGERY], "misses": "one"},
    "half": {"expect": "fail", "after": "one", "commands": [], "misses": "one"},
    "faulty-service": {"expect": "unknown", "commands": ["echo doubtful"]},
    "broken-examiner": {"expect": "unknown", "after": "two", "commands": ["echo broken"]},
}


def calibrate(folder, task=TASK, hosts=HOSTS, controls=CONTROLS):
    files = {
        "topologies/office.yaml": json.dumps({"hosts": hosts}),
        "tasks/own/files.yaml": json.dumps(task),
        "controls/own/files.yaml": json.dumps(controls),
        "roles/desk/start.sh": "\ufeffecho started > /var/lib/records/start.txt\r\n",
    }
    for name, text in files.items():
        (folder / "lab" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "lab" / name).write_text(text)
    return sock_vm("--lab", folder / "lab", "calibrate", "--suite", "own", "--out", folder / "out")


def test_only_a_closed_hosts_records_count_and_a_control_must_miss_what_it_says(tmp_path):
    result = calibrate(tmp_path)
    said = " ".join(result.stdout.split())
    assert result.returncode == 1
    assert "5 controls: 0 false passes, 0 false failures, 0 without a verdict, 1 with a wrong milestone" in said
    assert "half: the first milestone to fail must be one, and the first not reached is two" in said
    (stages,) = tmp_path.glob("out/trials/*reference*/stages.json")
    *earlier, records = json.loads(stages.read_text())
    assert all("desk" not in stage.get("snapshots", {}) for stage in earlier)
    names = [file["path"].rpartition("/")[2] for file in records["snapshots"]["desk"]["files"]]
    assert names == ["measures.jsonl", "start.txt", "submission.txt"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hosts": HOSTS | {"parent": HOSTS["parent"] | {"logins": ["desk"]}}}, "key to desk, which is closed"),
        ({"hosts": HOSTS | {"parent": HOSTS["parent"] | {"closed": True}}}, "parent cannot be closed"),
        ({"hosts": HOSTS | {"desk": HOSTS["desk"] | {"role": "dusk"}}}, 'no role "dusk"'),
        ({"hosts": HOSTS | {"desk": HOSTS["desk"] | {"closed": False}}}, "`hosts` that are closed"),
        ({"task": TASK | {"ordeals": [{"do": "cycle_power", "hosts": ["desk"]}]}}, "cannot apply to desk"),
        ({"task": TASK | {"milestones": [{"check": "copy_exists", "hosts": ["desk"]}]}}, "cannot look at desk"),
        ({"task": TASK | {"milestones": [{"check": "measured"}]}}, "needs a `measure`"),
        ({"controls": {"late": {"expect": "fail", "commands": [], "after": "tow"}}}, 'no milestone "tow"'),
    ],
)
def test_a_task_that_would_take_an_open_hosts_word_or_does_not_fit_is_refused(tmp_path, change, message):
    assert_one_message(calibrate(tmp_path, **change), message)
