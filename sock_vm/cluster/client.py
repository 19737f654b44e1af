"""The side of a cluster that `run --scheduler` is: it holds the folder, the ledger and the scripts, and no key."""

import contextlib
import threading
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from distributed import Client
from distributed.versions import VersionMismatchWarning

from sock_vm.agent import models
from sock_vm.agent.credentials import public_url
from sock_vm.agent.protocol import Speaker
from sock_vm.cluster.fleet import Fleet
from sock_vm.cluster.link import SECONDS, Link, configure_dask
from sock_vm.cluster.terms import Terms
from sock_vm.config.reader import read
from sock_vm.config.types import Caps, Player, Study, Task
from sock_vm.errors import Error
from sock_vm.evidence.store import Store
from sock_vm.runner.ledger import Ledger
from sock_vm.runner.progress import Progress
from sock_vm.runner.run import Options, Plan, Venue, Venues


class _Elsewhere:
    """A served model, which only the workers load."""

    scripted = False
    digest = ""

    def __init__(self, name: str) -> None:
        self.name = name

    def check(self) -> None:
        """Each worker checks its own."""

    def speaker(self, task: Task, generation: int) -> Speaker:
        raise AssertionError("no trial is played on the client")


class Cluster:
    def __init__(self, link: Link, study: Study, options: Options) -> None:
        _require_unattended(study, options)
        self._link = link
        self._scripts: dict[str, tuple[str, ...]] = {}

    def load(self, model: str, player: Player, stop: threading.Event) -> models.Model:
        """In place of `models.load`."""
        if player.served:
            _require_no_secret(player)
            return _Elsewhere(model)
        if model.startswith("script:") and (file := model.removeprefix("script:")):
            self._scripts[player.name] = read(Path(file), tuple[str, ...])
            return models.Scripted(model, self._scripts[player.name])
        return models.load(model, player, stop)

    @contextlib.contextmanager
    def connected(self, ledger: Ledger) -> Iterator[Venues]:
        @contextlib.contextmanager
        def venue(
            plan: Plan, players: Mapping[str, models.Model], options: Options, progress: Progress, stop: threading.Event
        ) -> Iterator[Venue]:
            terms = Terms(
                recipe=plan.suite.image,
                tasks=tuple(dict.fromkeys(id_.partition("@")[0] for id_ in plan.tasks)),
                topologies=(),
                players=plan.study.models,
                scripts=self._scripts,
                jobs=options.jobs,
                capped=plan.study.caps != Caps(),
            )
            with contextlib.closing(Fleet(client, terms, Store(plan.folder), ledger, progress, stop)) as fleet:
                yield fleet

        self._link.knock()
        configure_dask()
        # A worker whose versions matter and differ is refused by name.
        warnings.simplefilter("ignore", VersionMismatchWarning)
        client = Client(
            self._link.address,
            security=self._link.security,
            timeout=SECONDS,
            set_as_default=False,
            direct_to_workers=False,
        )
        try:
            yield venue
        finally:
            with contextlib.suppress(TimeoutError):
                client.close(timeout=2)


def _require_unattended(study: Study, options: Options) -> None:
    local = {
        "--model human": any(player.model == "human" for player in study.models),
        "--expert": study.expert,
        "--approve": options.approve,
        "--keep": options.keep,
        "--vagrant": options.vagrant,
    }
    for option, given in local.items():
        if given:
            raise Error(
                f"{option} needs the lab to be on this machine, and with --scheduler it is on a worker.",
                "Leave one of the two out.",
            )


def _require_no_secret(player: Player) -> None:
    if player.base_url and public_url(player.base_url):
        parts = urlsplit(player.base_url)
        if "@" in parts.netloc or any(name != "api-version" for name, _ in parse_qsl(parts.query, True)):
            raise Error(
                f"The base URL of {player.name} holds a password or a query, and keys are never sent to workers.",
                "Leave it out, and set OPENAI_BASE_URL in each worker's environment.",
            )
