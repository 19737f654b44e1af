"""JSON Schemas of the YAML files, for editors."""

import json

import msgspec

from sock_vm.config.types import Control, Recipe, Study, Suite, Task, Topology

KINDS: dict[str, object] = {
    "task": Task,
    "controls": dict[str, Control],
    "topology": Topology,
    "suite": Suite,
    "image": Recipe,
    "study": Study,
    "script": tuple[str, ...],
}


def schema(kind: str) -> str:
    described = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(KINDS[kind])}
    # Python's end of text is ECMAScript's $.
    return json.dumps(described, indent=1).replace("\\\\Z", "$") + "\n"
