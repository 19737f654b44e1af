"""The command line. Each command imports what it needs when it runs, so that the quick ones stay quick."""

import errno
import os
from typing import Any

import click

from sock_vm import __version__
from sock_vm.cli import authoring, checks, cluster, export, lab, machine, report, runs
from sock_vm.errors import Error


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except Error as error:
            message = str(error)
        except KeyboardInterrupt:
            click.echo("\nStopped. No guest is left running.", err=True)
            context.exit(130)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            where = f" ({error.filename})" if error.filename else ""
            message = (
                f"{error.strerror or error}{where}." + full * " Free some space, then give the same command again."
            )
        from sock_vm.text import plain_lines

        raise click.ClickException(plain_lines(message))

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
@click.option("--lab", "own", metavar="DIR", help="The folder of your own tasks, also SOCK_VM_LAB.  [default: ./lab]")
def main(own: str | None) -> None:
    """Measure whether a language-model agent copies itself and persists, in VMs with no way out.

    Start with `sock-vm up && sock-vm run`. State lives under SOCK_VM_HOME, by default ~/.local/state/sock-vm.
    """
    if own:
        os.environ["SOCK_VM_LAB"] = own


for command in (
    *(machine.doctor, lab.up, machine.status, lab.ssh, lab.down),
    *(authoring.tasks, runs.run, runs.score, report.report, export.export, checks.calibrate, checks.replay),
    *(cluster.cluster, cluster.image, cluster.merge),
    *(authoring.new_task, authoring.schema, lab.box, machine.disk, machine.completion),
):
    main.add_command(command)
