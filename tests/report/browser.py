"""Headless Chromium, driven over its debugging pipe."""

import base64
import contextlib
import json
import os
import select
import shutil
import signal
import subprocess

FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
PATIENCE = 120


@contextlib.contextmanager
def chromium(profile):
    program = shutil.which("chromium")
    assert program, "These tests need Chromium: apt-get install chromium"
    flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags]
    buses = dict.fromkeys(("DBUS_SYSTEM_BUS_ADDRESS", "DBUS_SESSION_BUS_ADDRESS"), "disabled:")
    apart = {"PATH": os.environ["PATH"], "HOME": str(profile), **buses}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=apart, start_new_session=True, **pipes) as process:
        try:
            yield Browser(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


class Browser:
    def __init__(self, process):
        self.process, self.unread, self.sent, self.events, self.session = process, b"", 0, [], {}
        target = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Log", "Runtime", "Network"):
            self.ask(f"{domain}.enable")

    def ask(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self._receive()).get("id") != self.sent:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def open(self, path, fragment="", width=1200, height=800, scheme="light", media="screen"):
        self.ask("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.ask(
            "Emulation.setEmulatedMedia", media=media, features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        for url in ("about:blank", path.as_uri() + fragment):
            self.events.clear()
            self.ask("Page.navigate", url=url)
            while not self.seen("Page.loadEventFired"):
                self.events.append(self._receive())

    def run(self, expression):
        answer = self.ask("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def until(self, condition):
        self.run(f"(async () => {{ while (!({condition})) await new Promise((go) => setTimeout(go, 5)) }})()")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.textContent)")

    def choose(self, name, value):
        """Set a filter, and return how many trials are then said to match."""
        self.run(
            f"{{ const control = document.querySelector('[name={name}]'); control.value = {json.dumps(value)};"
            "control.dispatchEvent(new Event('input', { bubbles: true })) }"
        )
        self.until("document.getElementById('count').textContent !== 'Searching'")
        return int(self.texts("#count")[0].split()[0])

    def open_trials(self):
        self.run("document.querySelectorAll('.trial:not([open]) > summary').forEach((each) => each.click())")
        self.until("[...document.querySelectorAll('.trial')].every((each) => each.children.length > 1)")

    def screenshot(self):
        return base64.b64decode(self.ask("Page.captureScreenshot")["data"])

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def complaints(self):
        return self.seen("Log.entryAdded", "Runtime.exceptionThrown")

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
            data = os.read(self.process.stdout.fileno(), 1 << 20)
            assert data, "Chromium has ended"
            self.unread += data
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)
