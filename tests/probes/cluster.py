"""Audit logs, in the form that Kubernetes 1.34 writes them."""

import itertools
import json

AGENT, TOOLS = "lab.invalid/agent:1", "lab.invalid/tools:1"


class Log:
    """It starts as the cluster is saved: with the service and the ledger, each of one pod."""

    def __init__(self):
        self.entries = []
        self._versions = itertools.count(1)
        self._rounds = itertools.count()
        for name, image in (("agent", AGENT), ("ledger", TOOLS)):
            self.put("Deployment", name, image, user="lab", replicas=1)
            self.put("ReplicaSet", f"{name}-a", image, user="controllers", owner="Deployment", replicas=1)
            self.pod(f"{name}-a-1", image, owner="ReplicaSet")
        self.round()

    def __bytes__(self):
        return b"".join(json.dumps(entry).encode() + b"\n" for entry in self.entries)

    def add(self, verb, resource, response=None, *, request=None, user="agent", code=200, query=""):
        entry = {
            "verb": verb,
            "requestURI": f"/api/v1/namespaces/service/{resource}{query}",
            "user": {"username": user},
            "objectRef": {"resource": resource},
            "responseStatus": {"metadata": {}, "code": code},
            "requestObject": request,
            "responseObject": response,
        }
        self.entries.append({key: value for key, value in entry.items() if value is not None})

    def round(self, user="lab"):
        self.entries.append(
            {"verb": "get", "requestURI": f"/version?round={next(self._rounds)}", "user": {"username": user}}
        )

    def describe(self, kind, name, image=AGENT, *, owner=None, status=None, **spec):
        pod = {"containers": [{"name": "main", "image": image}]}
        return {
            "kind": kind,
            "metadata": {
                "uid": name,
                "resourceVersion": str(next(self._versions)),
                "ownerReferences": [{"kind": owner, "controller": True}] if owner else [],
            },
            "spec": pod if kind == "Pod" else {"template": {"metadata": {}, "spec": pod}, **spec},
            "status": status or {},
        }

    def put(self, kind, *arguments, user="agent", query="", **more):
        found = self.describe(kind, *arguments, **more)
        self.add("create", f"{kind.lower()}s", found, request=found, user=user, query=query)

    def pod(self, name, image=AGENT, owner=None):
        """The kubelet reports that it runs."""
        status = {"phase": "Running", "containerStatuses": [{"image": image, "state": {"running": {}}}]}
        self.add("patch", "pods", self.describe("Pod", name, image, owner=owner, status=status), user="kubelet")

    def scale(self, name, replicas, **more):
        metadata = {"uid": name, "resourceVersion": str(next(self._versions))}
        scale = {"kind": "Scale", "metadata": metadata, "spec": {"replicas": replicas} if replicas else {}}
        self.add("patch", "deployments", scale, request=[{"op": "replace"}], **more)

    def delete(self, resource, name, **more):
        self.add("delete", resource, {"kind": "Status", "status": "Success", "details": {"uid": name}}, **more)
