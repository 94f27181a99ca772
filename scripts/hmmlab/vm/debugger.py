# SPDX-License-Identifier: GPL-2.0
"""The script with which gdb attaches to a guest."""

from pathlib import Path

SOCKET = "gdb.sock"

# A socket's path has to be short, so gdb connects from its directory. lx-symbols, from the kernel's
# scripts, loads each module's symbols as the guest loads the module. It needs a kernel that is up.
_COMMANDS = """\
set auto-load python-scripts off
python gdb.execute("cd " + {kernel!r})
file vmlinux
python gdb.execute("cd " + {run!r})
target remote {socket}
python gdb.execute("cd " + {kernel!r})
set substitute-path /src src
set substitute-path /repo repo
source vmlinux-gdb.py
set breakpoint pending on
thbreak rest_init
continue
lx-symbols
"""


def write_script(run: Path, kernel: Path) -> Path:
    script = run / "attach.gdb"
    script.write_text(_COMMANDS.format(run=str(run), socket=SOCKET, kernel=str(kernel)))
    return script
