from types import SimpleNamespace

import pytest

from sock_vm.agent.served import retries
from tests.agent.stage import KEY, TRIES

REAL_TRIES = retries.MAX_TRIES


@pytest.fixture(autouse=True)
def mock_key_and_short_waits(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr("sock_vm.agent.served.retries.FIRST_WAIT_SECONDS", 0.0)
    monkeypatch.setattr("sock_vm.agent.served.retries.MAX_TRIES", TRIES)


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each wait before a retry, under the real policy. None is really waited for."""
    seconds = []

    async def sleep(wait):
        seconds.append(wait)

    monkeypatch.setattr(retries, "anyio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 1.0)
    monkeypatch.setattr(retries, "MAX_TRIES", REAL_TRIES)
    return seconds
