"""Runs in a guest: sends the bridge all the requests in requests.json at once, and writes down each answer."""

import json
import socket
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def ask(request):
    path, body = request
    headers = {"Content-Type": "application/json"}
    data = json.dumps({"model": "inspect", **body}).encode()
    try:
        with urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:13131{path}", data, headers)) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def listens():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", 13131)) == 0


while not listens():
    time.sleep(0.5)
with ThreadPoolExecutor(32) as pool:
    Path("answers.partial").write_text(json.dumps(list(pool.map(ask, json.loads(Path("requests.json").read_text())))))
Path("answers.partial").rename("answers.json")
