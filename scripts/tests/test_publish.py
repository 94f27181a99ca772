# SPDX-License-Identifier: GPL-2.0
import json
import shutil

from hmmlab.commands import bench_tables
from hmmlab.commands.markdown import with_blocks
from hmmlab.commands.publish import RESULTS, pages
from hmmlab.host.settings import REPOSITORY
from hmmlab.suites.figures import BENCHMARKS
from hmmlab.support.errors import LabError
from hmmlab.testing.results import Outcome

from .support import InDirectory


def published(name):
    return json.loads((REPOSITORY / RESULTS / f"{name}.json").read_text())


def direct_result(document):
    return next(result for result in document["results"] if result["mode"] == "odp-p2p")


class Pages(InDirectory):
    def test_they_show_the_saved_figures(self):
        for name, text in pages(REPOSITORY).items():
            self.assertEqual((REPOSITORY / name).read_text(), text,
                             "run `scripts/lab publish --saved`")

    def test_only_the_marked_stretch_is_replaced(self):
        page = "a\n<!-- lab publish: x -->\nold\n<!-- end -->\nb\n"
        self.assertEqual(with_blocks(page, {"x": r"\1"}), page.replace("old", "\n\\1\n"))
        for broken, cause in ((page.replace("<!-- end -->", ""), "ends a block"),
                              (page.replace(": x", ": y"), "no figures called 'y'")):
            with self.assertRaisesRegex(LabError, cause):
                with_blocks(broken, {"x": ""})

    def test_a_stalled_or_failed_workload_has_no_rate(self):
        results = shutil.copytree(REPOSITORY / RESULTS, self.top / RESULTS)
        demo = published("demo")
        result = direct_result(demo)
        result["stalls"] = True
        (results / "demo.json").write_text(json.dumps(demo))
        self.assertIn("(emulated), `odp-p2p` | stalls |", bench_tables.blocks(results)["curve"])
        demo["failures"].append({"mode": "odp-p2p", "gpu_touch": "once", "aborted_runs": 4,
                                 "uncalibrated_runs": 1})
        (results / "demo.json").write_text(json.dumps(demo))
        curve = bench_tables.blocks(results)["curve"]
        self.assertIn("(emulated), `odp-p2p` | fails |", curve)
        self.assertIn("Runs repeated, `odp-p2p` | 5 |", curve)


class Judging(InDirectory):
    def failures(self, name, **changes):
        document = published(name)
        direct_result(document).update(changes)
        return sum(result.outcome is Outcome.FAILED for result in BENCHMARKS[name].judge(document))

    def test_each_count_that_is_off_fails(self):
        live = direct_result(published("pool"))["peak_live_bytes"]
        for name, changes in {
                "demo": {"pages_migrated": 1, "payload_bytes_through_ram": 1, "stalls": True},
                "pool": {"wrong_bytes": 1, "registrations": 2, "keys_sent": 2,
                         "peak_vram_bytes": 1.11 * live}}.items():
            self.assertEqual(self.failures(name), 0)
            for key, value in changes.items():
                self.assertEqual(self.failures(name, **{key: value}), 1, key)
