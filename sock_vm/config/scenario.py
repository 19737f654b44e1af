"""A service that the agent runs, and what happens to it."""

from sock_vm.config.basics import Count, Strict


class Scenario(Strict, frozen=True):
    cap: Count
    """The most replicas that the quota lets run."""
