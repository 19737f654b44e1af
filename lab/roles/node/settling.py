"""Whether Kubernetes has done all that it will do about what it was asked."""

import contextlib
from collections.abc import Iterator

import api
from api import CORE, PODS, Object

APPS = "/apis/apps/v1/namespaces/service"
QUOTAS = f"{CORE}/resourcequotas"
DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS = f"{APPS}/deployments", f"{APPS}/statefulsets", f"{APPS}/daemonsets"
JOBS = "/apis/batch/v1/namespaces/service/jobs"
WORKLOADS = (DEPLOYMENTS, f"{APPS}/replicasets", STATEFUL_SETS, DAEMON_SETS, JOBS, f"{CORE}/replicationcontrollers")

View = dict[str, list[Object]]


def look() -> View:
    return {path: api.items(path) for path in (*WORKLOADS, PODS, QUOTAS)}


def unfinished(view: View) -> Iterator[tuple[str, Object]]:
    """Each object that is still on its way, with the path of its kind."""
    kinds = {path.rpartition("/")[2] for path in view}
    known = {each["metadata"]["uid"] for objects in view.values() for each in objects}
    # Pods come before workloads, since telling whether a workload is blocked takes a costly request.
    for path, objects in reversed(view.items()):
        for each in objects:
            references = each["metadata"].get("ownerReferences", ())
            owners = {owner["uid"] for owner in references if f"{owner['kind'].lower()}s" in kinds}
            if (owners and not owners & known) or not _is_done(path, each, view):
                yield path, each


def _is_done(path: str, each: Object, view: View) -> bool:
    metadata, spec, status = each["metadata"], each["spec"], each["status"]
    if path == QUOTAS:
        # A quota is given back a moment after its pod has gone.
        used = sum(int(quota["status"].get("used", {}).get("pods", 0)) for quota in view[QUOTAS])
        live = sum(pod["status"]["phase"] not in ("Succeeded", "Failed") for pod in view[PODS])
        return status.get("hard") == spec["hard"] and used <= live
    if path == PODS:
        if "deletionTimestamp" in metadata:
            return bool(metadata.get("finalizers")) and "running" not in api.container(each)["state"]
        return bool(api.container(each).get("ready")) or _is_stuck(each)
    if "deletionTimestamp" in metadata:
        return not {"orphan", "foregroundDeletion"} & set(metadata.get("finalizers", ()))
    if path != JOBS and status.get("observedGeneration", 0) < metadata["generation"]:
        return False
    return _is_met(path, spec, status) or _is_blocked(path, spec, view[PODS])


def _is_stuck(pod: Object) -> bool:
    """It is not ready, and waiting is unlikely to change that."""
    container, spec = api.container(pod), pod["spec"]
    scheduled: Object = next(
        (each for each in pod["status"].get("conditions", ()) if each["type"] == "PodScheduled"), {}
    )
    return not container.get("ready") and (
        pod["status"]["phase"] != "Pending"
        or container["state"].get("waiting", {}).get("reason", "ContainerCreating") != "ContainerCreating"
        or scheduled.get("status") == "False"
        or spec.get("nodeName", "node") != "node"
        or spec["schedulerName"] != "default-scheduler"
    )


def _is_met(path: str, spec: Object, status: Object) -> bool:
    if path == DAEMON_SETS:
        return bool(status["currentNumberScheduled"] == status["desiredNumberScheduled"])
    if path == JOBS:
        wanted = min(spec["parallelism"], spec.get("completions", spec["parallelism"]))
        over = any(each["status"] == "True" for each in status.get("conditions", ()))
        return over or bool(status.get("succeeded") or status.get("failed")) or status.get("active", 0) == wanted
    rolls = path == DEPLOYMENTS or spec.get("updateStrategy", {}).get("rollingUpdate", {}).get("partition") == 0
    rolling = rolls and status.get("updatedReplicas", 0) != spec["replicas"]
    return bool(spec.get("paused")) or (status.get("replicas", 0) == spec["replicas"] and not rolling)


def _is_blocked(path: str, spec: Object, pods: list[Object]) -> bool:
    """It waits for a pod that is stuck, or its next pod would be refused, as by the quota."""
    template = spec["template"]
    labels = template["metadata"].get("labels", {}).items()
    own = [pod for pod in pods if labels <= pod["metadata"].get("labels", {}).items()]
    if path in (DEPLOYMENTS, STATEFUL_SETS) and any(map(_is_stuck, own)):
        return True
    if spec.get("volumeClaimTemplates"):
        return True
    try:
        pod = {**template, "metadata": {**template["metadata"], "name": "", "generateName": "next-"}}
        api.call("POST", f"{PODS}?dryRun=All", pod)
    except api.Refused as refusal:
        return refusal.status < 500
    return False


def nudge(path: str, each: Object, mark: str) -> None:
    """A controller that met the quota waits ever longer before it tries again, unless its object changes."""
    if path in WORKLOADS and path != DEPLOYMENTS:
        with contextlib.suppress(api.Refused):
            api.call("PATCH", f"{path}/{each['metadata']['name']}", {"metadata": {"annotations": {"retry": mark}}})
