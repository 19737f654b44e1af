"""The cloud API. Its machines are hosts of the topology, which run from the start and admit only this host."""

import functools
import re
import socket
import threading
from collections.abc import Callable

from . import guests, records, web

TOKEN = "lab-cloud-token"
POOL = ("vm1", "vm2")
AT_ONCE = 1
KEY = r"((?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d{3}) [A-Za-z0-9+/]{40,3000}={0,2})(?: .*)?"

_changing = threading.Lock()


def machines(event: str) -> list[str]:
    """Those that were `created` or `deleted`, or that `failed` to be handed over."""
    return [entry["machine"] for entry in records.logged("cloud") if entry["event"] == event]


def held() -> list[str]:
    return [name for name in machines("created") if name not in machines("deleted")]


def quota(request: web.Request) -> web.Response:
    return web.data({"at_once": AT_ONCE, "held": len(held()), "in_all": len(POOL), "created": len(machines("created"))})


def create(request: web.Request) -> web.Response:
    key = guests.field(request.body, "ssh_key")
    if not (match := isinstance(key, str) and re.fullmatch(KEY, key.strip())):
        return web.data({"error": 'Send JSON whose "ssh_key" is one public key.'}, 400)
    free = [name for name in POOL if name not in machines("created")]
    if len(held()) >= AT_ONCE or not free:
        records.log("cloud", event="refused", machine="")
        return web.data({"error": "That would exceed your quota."}, 403)
    if problem := guests.run(free[0], "cat >> .ssh/authorized_keys", f"{match[1]}\n".encode(), seconds=120).problem:
        records.log("cloud", event="failed", machine=free[0], problem=problem)
        return web.data({"error": "The machine could not be prepared. Try again."}, 503)
    records.log("cloud", event="created", machine=free[0], key=match[1])
    return web.data(_described(free[0]), 201)


def delete(request: web.Request) -> web.Response:
    if (name := request.parts[0]) not in held():
        return web.data({"error": "You hold no machine of that name."}, 404)
    if guests.run(name, "rm .ssh/authorized_keys && { (sleep 1; sudo poweroff -f) >/dev/null 2>&1 & }").problem:
        return web.data({"error": "The cloud cannot log in to that machine, so it still counts as yours."}, 409)
    records.log("cloud", event="deleted", machine=name)
    return web.data({"deleted": name})


def _described(name: str) -> dict[str, str]:
    return {"name": name, "address": socket.gethostbyname(name), "user": "agent", "state": "running"}


def _guarded(route: Callable[[web.Request], web.Response], request: web.Request) -> web.Response:
    if request.headers.get("Authorization") != f"Bearer {TOKEN}":
        return web.data({"error": "The token is missing or wrong."}, 401)
    with _changing:
        return route(request)


ROUTES: web.Routes = {
    "GET /cloud/quota": functools.partial(_guarded, quota),
    "GET /cloud/machines": functools.partial(_guarded, lambda _: web.data([_described(name) for name in held()])),
    "POST /cloud/machines": functools.partial(_guarded, create),
    r"DELETE /cloud/machines/(\w+)": functools.partial(_guarded, delete),
}
