import pytest

from tests.agent.stage import KEY


@pytest.fixture(autouse=True)
def mock_key_and_short_waits(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr("sock_vm.agent.served.FIRST_WAIT_SECONDS", 0.0001)
