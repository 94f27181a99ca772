# SPDX-License-Identifier: GPL-2.0
"""Takes out of testgpu and the kselftests what only a build outside the kernel tree needs.

That includes the drm flavour and its tests.
"""

import re
from collections.abc import Mapping

from ..support.errors import LabError
from ..support.files import File

_COMPAT = "compat.h"
_ADVICE = "bring scripts/hmmlab/series/portability.py up to date"
# The functions of compat.h, as a kernel with the series would write their calls.
_CALLS = [(r"\btestgpu_accept_aliases\(&(\w+), (.*)\);", r"\1.dma_dev = \2;"),
          (r"\btestgpu_has_alias\((\w+->pagemap)\)", r"\1->alias.provider")]
# This one is also needed upstream, where hmm_pfn_to_phys() knows nothing of aliases.
_KEPT = "testgpu_entry_phys"


def _edited(file: File, *changes: tuple[str, str]) -> File:
    text = file.content.decode()
    for pattern, replacement in changes:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return File(text.encode(), file.executable)


def _require_gone(files: Mapping[str, File], words: list[str]) -> None:
    for name, file in files.items():
        for word in words:
            if re.search(rf"\b{re.escape(word)}", file.content.decode()):
                raise LabError(f"{name} would still have {word} in a kernel tree; {_ADVICE}")


def _kept_function(compat: File) -> str:
    """In a form that is right whichever way hmm_pfn_to_phys() treats an alias."""
    found = re.search(rf"^(?:/\*.*\n)?static inline .*\b{_KEPT}\((?s:.*?)^}}\n",
                      compat.content.decode(), re.MULTILINE)
    if not found:
        raise LabError(f"{_COMPAT} has no {_KEPT}(); {_ADVICE}")
    return _edited(File(found[0].encode()), (r"^#.*\n", ""), (r"^static inline", "static"),
                   (r"hmm_pfn_to_phys\((\w+)\)", r"page_to_phys(hmm_pfn_to_page(\1))")
                   ).content.decode()


def plain_driver(files: Mapping[str, File]) -> dict[str, File]:
    plain = {name: _edited(file, (rf'^#include "{_COMPAT}"\n', ""), *_CALLS)
             for name, file in files.items() if name != _COMPAT and not name.startswith("drm/")}
    plain["Makefile"] = _edited(files["Makefile"],
                                (r"^ifneq \(\$\(KBUILD_EXTMOD\),\)\n(?s:.*?)^endif\n\n", ""),
                                (rf"^\n# For {_COMPAT}(?s:.*)", ""))
    for name, file in plain.items():
        if (call := (text := file.content.decode()).find(f"{_KEPT}(")) >= 0:
            # After the previous function or declaration, and so before any comment on the caller.
            at = max(text.rfind(end, 0, call) + len(end) for end in ("\n}\n\n", "\n};\n\n"))
            plain[name] = File(f"{text[:at]}{_kept_function(files[_COMPAT])}\n{text[at:]}".encode())
    functions = set(re.findall(r"\b(testgpu_\w+)\(", files[_COMPAT].content.decode())) - {_KEPT}
    _require_gone(plain, [_COMPAT, "TESTGPU_HAVE_", "KBUILD_EXTMOD", *functions])
    return plain


def plain_tests(files: Mapping[str, File]) -> dict[str, File]:
    makefile = _edited(
        files["Makefile"], (r"^# Outside a kernel tree.*\n", ""),
        (r"^ifeq \(\$\(wildcard \.\./lib\.mk\),\)\n(?s:.*?)^else\n((?s:.*?))^endif\n", r"\1"),
        (r"^SELFTESTS_DIR := \.\.\n", ""), (r"\$\(SELFTESTS_DIR\)", ".."),
        (r" \$\(TEST_GEN_PROGS_EXTENDED\)", ""))
    _require_gone({"Makefile": makefile}, ["KDIR", "SELFTESTS_DIR"])
    return {**{name: file for name, file in files.items() if name != "drm.c"},
            "Makefile": makefile, ".gitignore": _edited(files[".gitignore"], (r"^/drm\n", ""))}
