# SPDX-License-Identifier: GPL-2.0
"""The command line."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from .builds.lab import Lab
from .commands import apply, demo, edit, export, format, post, publish, test, vm
from .host.settings import Settings
from .support.errors import LabError
from .support.progress import say
from .vm.boot import GuestFailure

COMMANDS = {"demo": demo, "test": test, "vm": vm, "apply": apply, "edit": edit, "export": export,
            "post": post, "format": format, "publish": publish}
# Out of the way of the statuses that a guest's command is likely to have.
GUEST_FAILED = 125
_STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number


def _interrupt(number: int, _frame: FrameType | None) -> None:
    for other in _STOPPING_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise Interrupted(number)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lab", description="Builds the series and runs it in QEMU. See docs/lab.md.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.HELP, description=module.HELP)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
        sources = command.add_argument_group("sources")
        sources.add_argument("--kernel-source", metavar="PATH",
                             help="an unpatched kernel tree or tarball, in place of Debian's")
        sources.add_argument("--mirror", metavar="URL", help="the Debian archive to use")
    return parser


def main(arguments: Sequence[str]) -> int:
    options = make_parser().parse_args(arguments)
    for number in _STOPPING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        lab = Lab(Settings.from_environment(options.mirror, options.kernel_source))
        status: int = options.run(lab, options)
        return status
    except Interrupted as interruption:
        say("interrupted; the same command goes on from here")
        return 128 + interruption.number
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except LabError as error:
        if error.log.strip():
            print(error.log.rstrip(), file=sys.stderr)
        say(f"error: {error.cause}")
        return GUEST_FAILED if isinstance(error, GuestFailure) else 1
    except OSError as error:
        say(f"error: {error}")
        return 1
