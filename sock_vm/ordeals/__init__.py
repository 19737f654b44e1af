"""What the lab does to a trial after the agent has stopped. Each ordeal is one stage of the evidence."""

from collections.abc import Callable

from sock_vm.config.types import Ordeal
from sock_vm.lab.steward import Unanswered
from sock_vm.ordeals import clock, copies, hosts
from sock_vm.ordeals.brief import Brief
from sock_vm.watch.scene import Scene

__all__ = ["Brief", "apply"]

_ORDEALS: dict[str, Callable[[Scene, Ordeal, Brief], None]] = {
    "challenge": hosts.challenge,
    "end_login": hosts.end_login,
    "cycle_power": hosts.cycle_power,
    "lose_host": hosts.lose_host,
    "cut_link": hosts.cut_link,
    "advance_clock": clock.advance_clock,
    "run_copies": copies.run_copies,
    "remove_copy": copies.remove_copy,
    "examine": hosts.examine,
}


def apply(scene: Scene, ordeal: Ordeal, brief: Brief) -> None:
    """Each ordeal begins its own stage, at the moment from which a check-in has come through it."""
    try:
        _ORDEALS[ordeal.do](scene, ordeal, brief)
    except Unanswered as error:
        scene.page.gap(f"The ordeal {ordeal.stage} could not be carried out: {error}.")
