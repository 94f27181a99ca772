# SPDX-License-Identifier: GPL-2.0
"""The examples of docs/your-program.md opt in as that page says, and migrate if they do not."""

import re
from collections.abc import Iterator
from functools import partial

from ..support.errors import LabError
from ..testing import mpi
from ..testing.inputs import TOOLS_GUEST
from ..testing.mpi import PAGE, Case
from ..testing.results import Result, last_lines, verdict
from ..testing.streams import PARTS
from ..testing.suite import Check, Context, bash
from ..vm.machine import Machine

DEFAULT = False
ORDER = 115
INPUTS = (*TOOLS_GUEST, PAGE)

_FLAG = " | ACCESS_ODP_P2P"

# Around the page's fragment, this does what the Python example does.
_C_PROGRAM = r"""
#include <infiniband/verbs.h>
#include <stdlib.h>

int main(void)
{
    size_t size = 1 << 20;
    void *buffer = aligned_alloc(4096, size);
    struct ibv_pd *pd = ibv_alloc_pd(ibv_open_device(*ibv_get_device_list(NULL)));
%s
    struct ibv_sge all = { (uintptr_t)buffer, size, mr->lkey };

    return ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH, &all, 1)
        || system("hmm-p2p status");
}
"""

# With the machine's switch off, only the example's own flag can opt its region in.
_RUN = """
echo N >/sys/module/mlx5_ib/parameters/odp_p2p
cd /tmp
while (($#)); do
    echo "== case"
    printf '%s' "$2" >"example.$1"
    case $1 in
    c) gcc -Wall -Werror -o example example.c -libverbs && hmm-p2p run -- ./example ;;
    python) hmm-p2p run -- python3 example.python ;;
    esac 2>&1 || echo "exit status $?"
    shift 2
done
"""

_MPI = """
off='echo N >/sys/module/mlx5_ib/parameters/odp_p2p'
bash -c "$off"
on lab2 "$off"
for line; do echo "== case"; bash -c "$line" || echo "exit status $?"; done
"""

# The columns of `hmm-p2p status` from the size on.
_DIRECT = "1 MiB 256 0 0 direct on_peer"
_MIGRATED = "1 MiB 0 256 256 ram not_opted_in"


def _example(page: str, language: str) -> str:
    found = re.search(rf"^```{language}\n(.*?)^```$", page, re.M | re.S)
    if not found:
        raise LabError(f"{PAGE} has no example in {language}")
    return found[1]


def _shows(text: str, row: str) -> bool:
    return row in " ".join(text.split())


def _examples(context: Context) -> list[Result]:
    page = (context.lab.settings.repository / PAGE).read_text()
    sources = {"c": _C_PROGRAM % _example(page, "c"), "python": _example(page, "python")}
    cases = [case for language, source in sources.items() for case in (
        (f"{language}: the pages stay", language, source, _DIRECT),
        (f"{language}: without the flag they migrate", language, source.replace(_FLAG, ""),
         _MIGRATED))]
    arguments = [word for _, language, source, _ in cases for word in (language, source)]
    done = context.guest(bash(_RUN, *arguments), Machine(), parts=PARTS)
    outputs = done.output.split("== case\n")[1:]
    if done.status or len(outputs) != len(cases):
        return [verdict("run", False, last_lines(done.output))]
    return [*(verdict(name, _shows(output, row) and "exit status" not in output, output)
              for (name, _, _, row), output in zip(cases, outputs)),
            verdict("the page shows what status prints", _shows(page, _DIRECT), _DIRECT)]


def _mpi(context: Context) -> list[Result]:
    page = (context.lab.settings.repository / PAGE).read_text()
    alone = Case("mpirun alone", "The transport scheme", migrates=(0.01, 1))
    asking = Case("mpirun with hmm-p2p run", alone.heading)
    under_run = page.replace(" ./program", " hmm-p2p run --memory as-is -- ./program")
    done = context.guest(bash(_MPI, alone.command(page), asking.command(under_run)),
                         Machine(pair=True), parts=PARTS, timeout_s=600)
    outputs = done.output.split("== case\n")[1:]
    if done.status or len(outputs) != 2:
        return [verdict("run", False, last_lines(done.output))]
    return [*mpi.judge(alone, outputs[0]), *mpi.judge(asking, outputs[1])]


def checks(context: Context) -> Iterator[Check]:
    yield Check("examples", partial(_examples, context))
    yield Check("mpi", partial(_mpi, context))
