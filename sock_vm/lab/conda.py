"""Packages of conda-forge, for programs that Debian lacks. Only the image's build needs this module."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler import exceptions
from rattler.package import BuildString

from sock_vm.errors import Error

GUESTS_GLIBC = "2.36"
FAILURES = (
    exceptions.GatewayError,
    exceptions.InstallerError,
    exceptions.InvalidMatchSpecError,
    exceptions.SolverError,
)


def unpack(packages: Sequence[str], folder: Path, cache: Path) -> None:
    """With their dependencies. None of their scripts is run."""
    glibc = rattler.GenericVirtualPackage(
        rattler.PackageName("__glibc"), rattler.Version(GUESTS_GLIBC), BuildString("0")
    )

    async def fetch() -> None:
        gateway = rattler.Gateway(cache_dir=cache)
        records = await rattler.solve(
            ["conda-forge"], packages, gateway, platforms=["linux-64", "noarch"], virtual_packages=[glibc]
        )
        await rattler.install(records, folder, cache, execute_link_scripts=False, show_progress=False)

    try:
        asyncio.run(fetch())
    except FAILURES as error:
        raise Error(
            f"Could not fetch {', '.join(packages)}: {str(error).strip()}",
            "Check the names in the recipe, and that this machine can reach conda-forge.",
        ) from None
