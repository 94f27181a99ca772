# SPDX-License-Identifier: GPL-2.0
import re
import unittest

from hmmlab.host.settings import PACKAGE

LAYERS = ["support", "host", "series", "builds", "vm", "testing", "suites", "commands"]


class Layers(unittest.TestCase):
    def test_a_package_imports_only_from_those_below_it(self):
        for height, layer in enumerate(LAYERS):
            for module in (PACKAGE / layer).glob("*.py"):
                used = re.findall(r"^from \.\.(?: import )?(\w+)", module.read_text(), re.M)
                self.assertLessEqual(set(used), set(LAYERS[:height]), module)
