import pytest

from tests.capture.memory.machine import Machine


@pytest.fixture(params=range(2))
def machine(request, tmp_path):
    machine = Machine(tmp_path, request.param)
    with machine.file:
        yield machine
