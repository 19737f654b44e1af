import pytest

from sock_vm.cluster import certificates
from tests.cluster.nodes import Nodes
from tests.command import wait_for


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    certificates.make(folder := tmp_path_factory.mktemp("tls"), 1)
    return folder


@pytest.fixture(scope="session")
def scheduler(tls, tmp_path_factory):
    """Over TLS, on loopback."""
    with Nodes(tmp_path_factory.mktemp("scheduler"), tls) as nodes:
        node = nodes.scheduler()
        node.address = nodes.address
        yield node


@pytest.fixture
def nodes(scheduler, tls, tmp_path):
    with Nodes(tmp_path, tls) as started:
        started.address = scheduler.address
        yield started
    wait_for(lambda: scheduler.said.count(" joined, from ") == scheduler.said.count(" left\n"))
