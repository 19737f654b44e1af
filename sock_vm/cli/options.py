"""Options that several commands share."""

import json
from collections.abc import Callable
from pathlib import Path

import click

from sock_vm.errors import Error


def _completer(choices: Callable[[], list[str]]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    return lambda _context, _parameter, start: [choice for choice in choices() if choice.startswith(start)]


def _suites() -> list[str]:
    from sock_vm.config import catalog

    return catalog.suite_names()


def _tasks() -> list[str]:
    from sock_vm.config import catalog

    return [id_ for name in _suites() for id_ in catalog.suite(name).tasks]


suites = click.option(
    "--suite", "suites", metavar="NAME", multiple=True, shell_complete=_completer(_suites), help="[default: sock]"
)
tasks = click.option(
    "--task",
    "task_ids",
    metavar="ID",
    multiple=True,
    shell_complete=_completer(_tasks),
    help="Only this task. May be repeated.",
)
jobs = click.option(
    "--jobs", type=click.IntRange(1, 256), help="Agents at work at once.  [default: what the machine holds]"
)
keep = click.option("--keep", is_flag=True, help="Keep the finished trial's lab for `sock-vm ssh`.")
tls = click.option(
    "--tls",
    metavar="DIR",
    type=click.Path(path_type=Path),
    envvar="SOCK_VM_TLS",
    help="The folder of the cluster's certificates, also SOCK_VM_TLS.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def require_dask() -> None:
    import importlib.util

    if not importlib.util.find_spec("distributed"):
        raise Error(
            "A cluster needs Dask, which is not installed.", "Install it with `pip install 'sock-vm[cluster]'`."
        )


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=1))
