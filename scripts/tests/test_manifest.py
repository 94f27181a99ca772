# SPDX-License-Identifier: GPL-2.0
from hmmlab.host.settings import REPOSITORY
from hmmlab.series.patches import Series

from .support import InDirectory, write

HMM = """static int hmm_vma_handle_pmd(struct mm_walk *walk, unsigned long addr)
{
    pfn = pmd_pfn(pmd) + ((addr & ~PMD_MASK) >> PAGE_SHIFT);
}

static int hmm_vma_handle_absent_pmd(struct mm_walk *walk, unsigned long start,
                     pmd_t pmd)
{
    if (softleaf_is_device_private(entry)) {
        unsigned long pfn = softleaf_to_pfn(entry)%s;
    }
}

static int later(void)
{
    pfn += (addr & ~PMD_MASK) >> PAGE_SHIFT;
}
"""


class OurManifest(InDirectory):
    series = Series.load(REPOSITORY / "patches")

    def test_each_fix_is_a_patch(self):
        self.assertLessEqual(set(self.series.manifest.fixes),
                             {patch.subject for patch in self.series.patches})

    def test_the_offset_fix_is_found_however_it_is_worded(self):
        sign = self.series.manifest.fixes[self.series.patches[0].subject]
        for text, found in [(" +\n\t((start & ~PMD_MASK) >> PAGE_SHIFT)", True),
                            (" + ((addr & ~HPAGE_PMD_MASK) >> PAGE_SHIFT)", True),
                            (";\n\n\t\tpfn += (start & ~PMD_MASK) >> PAGE_SHIFT", True),
                            (" + pte_index(start)", True),
                            ("; i = (start & ~PMD_MASK) >> PAGE_SHIFT; pfn += i", True),
                            (" + ((start & (PMD_SIZE - 1)) >> PAGE_SHIFT)", True),
                            (" + (start >> PAGE_SHIFT) % HPAGE_PMD_NR", True),
                            ("; npages = (end - start) >> PAGE_SHIFT; pfn++", False),
                            ("", False),
                            (" /* + ((start & ~PMD_MASK) >> PAGE_SHIFT) */", False)]:
            write(self.top, {"mm/hmm.c": HMM % text})
            self.assertEqual(sign.is_in(self.top), found, text)
