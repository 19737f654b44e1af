import pytest

from tests.capture.disk.images import Chain


@pytest.fixture
def chain(tmp_path):
    return Chain(tmp_path)
