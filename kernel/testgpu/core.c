// SPDX-License-Identifier: GPL-2.0
/* What the ioctls share: a GPU's lifetime, its counters, checks and visits. */
#include <linux/highmem.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "testgpu.h"

static void testgpu_release(struct kref *kref)
{
	struct testgpu *gpu = container_of(kref, struct testgpu, kref);

	testgpu_vram_destroy(&gpu->vram);
	pci_dev_put(gpu->pdev);
	kfree(gpu);
}

void testgpu_put(struct testgpu *gpu)
{
	kref_put(&gpu->kref, testgpu_release);
}

/* For each turn of a long loop in an ioctl. An error must end the ioctl. */
int testgpu_yield(struct testgpu *gpu)
{
	cond_resched();
	if (READ_ONCE(gpu->unbound))
		return -ENODEV;
	return fatal_signal_pending(current) ? -EINTR : 0;
}

/* Count for the device, and for each context on @mm. */
void testgpu_count(struct testgpu *gpu, const struct mm_struct *mm,
		   enum testgpu_counter counter, unsigned long amount)
{
	struct testgpu_context *ctx;

	guard(mutex)(&gpu->contexts_lock);

	gpu->counters[counter] += amount;
	list_for_each_entry(ctx, &gpu->contexts, link)
		if (ctx->mm == mm)
			ctx->counters[counter] += amount;
}

int testgpu_check_range(u64 addr, u64 length)
{
	u64 end;

	if (check_add_overflow(addr, length, &end))
		return -EINVAL;
	return end > TASK_SIZE_MAX ? -EFAULT : 0;
}

/* The kernel has no mapping of such pages. vma_is_secretmem() is not exported. */
static bool maps_secret_memory(const struct vm_area_struct *vma)
{
	return vma->vm_file &&
	       file_inode(vma->vm_file)->i_sb->s_magic == SECRETMEM_MAGIC;
}

/* May the GPU access @vma? */
int testgpu_check_vma(const struct vm_area_struct *vma, enum testgpu_intent intent)
{
	if (maps_secret_memory(vma))
		return -EFAULT;

	/* A private entry stays readable under PROT_NONE. */
	if (!(vma->vm_flags & (VM_READ | VM_WRITE)))
		return -EPERM;
	if (intent == TESTGPU_INTENT_WRITE && !(vma->vm_flags & VM_WRITE))
		return -EPERM;
	return 0;
}

/*
 * Carry out the part of @access that lies in one page, of RAM or of VRAM. A page
 * of a dma-buf goes by the private PFN of its place, and is @pinned.
 */
void testgpu_visit(struct testgpu_vram *vram, struct testgpu_access *access,
		   unsigned long pfn, bool pinned, unsigned long addr, size_t length)
{
	unsigned long index = testgpu_vram_index(vram, pfn);
	u64 offset = addr - access->start;
	void *data;

	if (index < vram->nr_pages) {
		data = testgpu_vram_data(vram, index);
		access->visit(access, data + offset_in_page(addr), offset, length);
		access->vram_pages++;
	} else {
		data = kmap_local_pfn(pfn);
		access->visit(access, data + offset_in_page(addr), offset, length);
		kunmap_local(data);
	}

	/* In VRAM too: reclaim drops a clean page that once had MADV_FREE. */
	if (access->intent == TESTGPU_INTENT_WRITE && !pinned)
		set_page_dirty(pfn_to_page(pfn));
}
