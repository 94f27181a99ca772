// SPDX-License-Identifier: GPL-2.0
/*
 * The GPU's page table, and the faults that fill it.
 *
 * A fault takes a snapshot of the CPU's page table, and then migrates or
 * faults each run of pages that will not do as it is. It repeats this until a
 * snapshot needs nothing. So a page that is already in VRAM is never part of
 * an invalidation or a fault, and peers keep their mappings of it, unless the
 * GPU is rude.
 */
#include <linux/delay.h>
#include <linux/hmm.h>
#include <linux/mmu_notifier.h>
#include <linux/slab.h>

#include "testgpu.h"

/* Another device's page takes three: find it stuck, fault it to RAM, move it. */
#define MIGRATING_PASSES	3
#define EVICTING_PASSES		100

/* An entry is these flags, and a VRAM index or a PFN above them. */
#define ENTRY_VALID	BIT(0)
#define ENTRY_WRITE	BIT(1)
#define ENTRY_VRAM	BIT(2)
#define ENTRY_DMABUF	BIT(3)
#define ENTRY_SHIFT	4

struct block {
	struct mmu_interval_notifier notifier;
	struct rw_semaphore lock;	/* read-held by accesses through @entries */
	unsigned long *entries;
};

struct testgpu_mirror {
	struct xarray blocks;
};

/* The state of one fault, which stays within one block and one VMA. */
struct fault {
	struct testgpu_context *ctx;
	struct block *block;
	unsigned long start;
	unsigned long end;
	enum testgpu_intent intent;
	const struct testgpu_policy *policy;	/* NULL to evict */
	unsigned int pass;

	/* From the last snapshot */
	unsigned long seq;
	unsigned long *entries;
	bool write;
	bool anonymous;
};

enum remedy {
	REMEDY_NONE,
	REMEDY_MIGRATE,
	REMEDY_FAULT,
	REMEDY_UNPROTECT,
};

static unsigned long *block_entry(struct block *block, unsigned long addr)
{
	return &block->entries[PHYS_PFN(addr & ~HPAGE_PMD_MASK)];
}

static unsigned long block_end(unsigned long addr, unsigned long end)
{
	return min(ALIGN(addr + 1, HPAGE_PMD_SIZE), end);
}

static bool block_invalidate(struct mmu_interval_notifier *notifier,
			     const struct mmu_notifier_range *range,
			     unsigned long seq)
{
	struct block *block = container_of(notifier, struct block, notifier);
	unsigned long start = max(range->start, notifier->interval_tree.start);
	unsigned long end = min(range->end, notifier->interval_tree.last + 1);

	if (mmu_notifier_range_blockable(range))
		down_write(&block->lock);
	else if (!down_write_trylock(&block->lock))
		return false;

	mmu_interval_set_seq(notifier, seq);
	memset(block_entry(block, start), 0,
	       (PFN_UP(end) - PFN_DOWN(start)) * sizeof(*block->entries));
	up_write(&block->lock);
	return true;
}

static const struct mmu_interval_notifier_ops block_notifier_ops = {
	.invalidate = block_invalidate,
};

static void block_free(struct block *block)
{
	kfree(block->entries);
	kfree(block);
}

/* A block lasts as long as its context. */
static struct block *block_get(struct testgpu_context *ctx, unsigned long addr)
{
	unsigned long key = addr >> HPAGE_PMD_SHIFT;
	struct xarray *blocks = &ctx->mirror->blocks;
	struct block *block = xa_load(blocks, key);
	int ret = -ENOMEM;

	if (block)
		return block;

	block = kzalloc_obj(*block, GFP_KERNEL_ACCOUNT);
	if (!block)
		return ERR_PTR(-ENOMEM);

	init_rwsem(&block->lock);
	block->entries = kcalloc(HPAGE_PMD_NR, sizeof(*block->entries),
				 GFP_KERNEL_ACCOUNT);
	if (!block->entries)
		goto err_free;

	ret = mmu_interval_notifier_insert(&block->notifier, ctx->mm,
					   addr & HPAGE_PMD_MASK, HPAGE_PMD_SIZE,
					   &block_notifier_ops);
	if (ret)
		goto err_free;

	ret = xa_insert(blocks, key, block, GFP_KERNEL_ACCOUNT);
	if (!ret)
		return block;

	mmu_interval_notifier_remove(&block->notifier);
err_free:
	block_free(block);
	return ret == -EBUSY ? xa_load(blocks, key) : ERR_PTR(ret);
}

int testgpu_mirror_init(struct testgpu_context *ctx)
{
	ctx->mirror = kzalloc_obj(*ctx->mirror, GFP_KERNEL_ACCOUNT);
	if (!ctx->mirror)
		return -ENOMEM;

	xa_init(&ctx->mirror->blocks);
	return 0;
}

void testgpu_mirror_release(struct testgpu_context *ctx)
{
	struct block *block;
	unsigned long key;

	xa_for_each(&ctx->mirror->blocks, key, block) {
		mmu_interval_notifier_remove(&block->notifier);
		block_free(block);
	}
	xa_destroy(&ctx->mirror->blocks);
	kfree(ctx->mirror);
}

static unsigned long entry_from_hmm(struct testgpu_vram *vram,
				    unsigned long hmm_pfn, unsigned long addr)
{
	unsigned long flags = ENTRY_VALID;
	unsigned long pfn, index;

	if (!(hmm_pfn & HMM_PFN_VALID))
		return 0;
	if (hmm_pfn & HMM_PFN_WRITE)
		flags |= ENTRY_WRITE;

	pfn = hmm_pfn & ~HMM_PFN_FLAGS;
	index = testgpu_vram_index(vram, pfn);
	if (index >= vram->nr_pages)
		return pfn << ENTRY_SHIFT | flags;

	/*
	 * Unpatched 7.3 counts from the head of a PMD-size private folio even
	 * if the walk starts inside it, so take the offset from the address.
	 */
	if (hmm_pfn_to_map_order(hmm_pfn) == HPAGE_PMD_ORDER)
		index = ALIGN_DOWN(index, HPAGE_PMD_NR) +
			PHYS_PFN(addr & ~HPAGE_PMD_MASK);
	return index << ENTRY_SHIFT | flags | ENTRY_VRAM;
}

static unsigned long fault_pages(const struct fault *fault)
{
	return PHYS_PFN(fault->end - fault->start);
}

static int snapshot_dmabuf(struct fault *fault, struct vm_area_struct *vma,
			   unsigned long index)
{
	unsigned long flags = ENTRY_VALID | ENTRY_VRAM | ENTRY_DMABUF;
	unsigned long i;

	if (vma->vm_flags & VM_WRITE)
		flags |= ENTRY_WRITE;
	for (i = 0; i < fault_pages(fault); i++)
		fault->entries[i] = (index + i) << ENTRY_SHIFT | flags;

	/* mprotect() notifies only where the CPU has a page table. */
	return fixup_user_fault(vma->vm_mm, fault->start, 0, NULL);
}

static int snapshot_pages(struct fault *fault)
{
	struct testgpu *gpu = fault->ctx->gpu;
	struct hmm_range range = {
		.notifier = &fault->block->notifier,
		.notifier_seq = fault->seq,
		.start = fault->start,
		.end = fault->end,
		.hmm_pfns = fault->entries,
		.dev_private_owner = gpu,
	};
	unsigned long i;
	int ret;

	memset(fault->entries, 0, fault_pages(fault) * sizeof(*fault->entries));
	ret = hmm_range_fault(&range);
	if (ret)
		return ret;

	for (i = 0; i < fault_pages(fault); i++)
		fault->entries[i] = entry_from_hmm(&gpu->vram, fault->entries[i],
						   fault->start + i * PAGE_SIZE);
	return 0;
}

/* Cut @fault off where its first VMA ends, and translate it as it is now. */
static int snapshot_locked(struct fault *fault)
{
	struct vm_area_struct *vma = vma_lookup(fault->ctx->mm, fault->start);
	long index;
	int ret;

	if (!vma)
		return -EFAULT;

	ret = fault->policy ? testgpu_check_vma(vma, fault->intent) : 0;
	if (ret)
		return ret;

	fault->end = min(fault->end, vma->vm_end);
	fault->anonymous = vma_is_anonymous(vma);
	fault->write = fault->intent != TESTGPU_INTENT_READ &&
		       (vma->vm_flags & VM_WRITE);

	index = testgpu_dmabuf_lookup(fault->ctx->gpu, vma, fault->start);
	if (index < 0)
		return snapshot_pages(fault);
	return fault->policy ? snapshot_dmabuf(fault, vma, index) : 0;
}

static int snapshot(struct fault *fault)
{
	struct mm_struct *mm = fault->ctx->mm;
	int ret;

	do {
		ret = testgpu_yield(fault->ctx->gpu);
		if (ret)
			return ret;

		fault->seq = mmu_interval_read_begin(&fault->block->notifier);
		ret = mmap_read_lock_killable(mm);
		if (ret)
			return ret;
		ret = snapshot_locked(fault);
		mmap_read_unlock(mm);
	} while (ret == -EBUSY);

	return ret;
}

/*
 * Migrate a run of a snapshot: to VRAM, or to RAM if @fault has no policy. A
 * run that is no longer one anonymous VMA is left to the next snapshot.
 */
static long migrate_run(struct fault *fault, unsigned long start,
			unsigned long end)
{
	struct testgpu_context *ctx = fault->ctx;
	struct vm_area_struct *vma;
	long ret;

	ret = mmap_read_lock_killable(ctx->mm);
	if (ret)
		return ret;

	vma = vma_lookup(ctx->mm, start);
	if (!vma || !vma_is_anonymous(vma) || end > vma->vm_end)
		ret = 0;
	else if (fault->policy)
		ret = testgpu_migrate_to_vram(ctx->gpu, vma, start, end, fault->policy);
	else
		ret = testgpu_migrate_to_ram(ctx->gpu, vma, start, end);

	mmap_read_unlock(ctx->mm);
	return ret;
}

/* Fault a run as the CPU would. This overwrites its part of the snapshot. */
static int fault_run(struct fault *fault, unsigned long start,
		     unsigned long end, void *owner)
{
	struct hmm_range range = {
		.notifier = &fault->block->notifier,
		.start = start,
		.end = end,
		.hmm_pfns = &fault->entries[PHYS_PFN(start - fault->start)],
		.default_flags = HMM_PFN_REQ_FAULT |
				 (fault->write ? HMM_PFN_REQ_WRITE : 0),
		.dev_private_owner = owner,
	};
	int ret = hmm_range_fault_unlocked_timeout(&range, HZ / 10);

	return ret == -EBUSY ? 0 : ret;
}

static enum remedy remedy_for(const struct fault *fault, unsigned long entry)
{
	bool migrate = fault->anonymous && fault->pass < MIGRATING_PASSES &&
		       !(fault->policy->flags & TESTGPU_IN_PLACE);

	if (!(entry & ENTRY_VALID))
		return migrate && !fault->pass ? REMEDY_MIGRATE : REMEDY_FAULT;
	if (fault->write && !(entry & ENTRY_WRITE))
		return REMEDY_UNPROTECT;
	return migrate && !(entry & ENTRY_VRAM) ? REMEDY_MIGRATE : REMEDY_NONE;
}

/* Returns the number of runs that needed a remedy. */
static int apply_remedies(struct fault *fault)
{
	unsigned long npages = fault_pages(fault);
	unsigned long first, last;
	int runs = 0;

	for (first = 0; first < npages; first = last) {
		enum remedy remedy = remedy_for(fault, fault->entries[first]);
		unsigned long start, end;
		int ret = 0;

		for (last = first + 1; last < npages; last++)
			if (remedy_for(fault, fault->entries[last]) != remedy)
				break;
		start = fault->start + first * PAGE_SIZE;
		end = fault->start + last * PAGE_SIZE;

		switch (remedy) {
		case REMEDY_NONE:
			continue;
		case REMEDY_MIGRATE:
			ret = migrate_run(fault, start, end);
			break;
		case REMEDY_FAULT:
			ret = fault_run(fault, start, end, fault->ctx->gpu);
			break;
		case REMEDY_UNPROTECT:
			/* mm makes a private entry writable only by way of RAM. */
			ret = fault_run(fault, start, end, NULL);
			break;
		}
		if (ret)
			return ret;
		runs++;
	}
	return runs;
}

/*
 * Fill the mirror from @addr, as far as @access, the block and the VMA go.
 * On success the block is read-locked, and entries up to @filled_end will do.
 */
static int handle_fault(struct testgpu_context *ctx, struct block *block,
			const struct testgpu_access *access, unsigned long addr,
			unsigned long *filled_end)
{
	struct fault fault = {
		.ctx = ctx,
		.block = block,
		.start = addr,
		.end = block_end(addr, PAGE_ALIGN(access->end)),
		.intent = access->intent,
		.policy = &access->policy,
	};
	unsigned long *entries __free(kfree) =
		kmalloc_array(fault_pages(&fault), sizeof(*entries), GFP_KERNEL);
	int ret;

	if (!entries)
		return -ENOMEM;
	fault.entries = entries;
	testgpu_count(ctx->gpu, ctx->mm, TESTGPU_COUNT_GPU_FAULTS, 1);

	for (;; fault.pass++) {
		ret = snapshot(&fault);
		if (!ret)
			ret = apply_remedies(&fault);
		if (ret < 0)
			return ret;
		if (ret)
			continue;

		down_write(&block->lock);
		if (!mmu_interval_read_retry(&block->notifier, fault.seq))
			break;
		up_write(&block->lock);
	}

	memcpy(block_entry(block, fault.start), entries,
	       fault_pages(&fault) * sizeof(*entries));
	downgrade_write(&block->lock);
	*filled_end = fault.end;
	return 0;
}

static void visit_entry(struct testgpu_vram *vram, struct testgpu_access *access,
			unsigned long entry, unsigned long addr, size_t length)
{
	unsigned long pfn = entry >> ENTRY_SHIFT;

	if (entry & ENTRY_VRAM)
		pfn = testgpu_vram_pfn(vram, pfn);
	testgpu_visit(vram, access, pfn, entry & ENTRY_DMABUF, addr, length);
}

static int access_block(struct testgpu_context *ctx, struct block *block,
			struct testgpu_access *access, unsigned long addr,
			unsigned long end)
{
	unsigned long wanted = ENTRY_VALID;
	unsigned long filled_end = 0;
	unsigned long next;
	int ret;

	if (access->prefetch) {
		ret = testgpu_migrate_begin_prefetch(ctx, addr & PAGE_MASK,
						     PAGE_ALIGN(end));
		if (ret)
			return ret;
	}

	if (access->intent != TESTGPU_INTENT_READ)
		wanted |= ENTRY_WRITE;
	if (!(access->policy.flags & TESTGPU_IN_PLACE))
		wanted |= ENTRY_VRAM;

	down_read(&block->lock);
	for (; addr < end; addr = next) {
		unsigned long *entry = block_entry(block, addr);

		if (addr >= filled_end && (*entry & wanted) != wanted) {
			up_read(&block->lock);
			ret = handle_fault(ctx, block, access, addr & PAGE_MASK,
					   &filled_end);
			if (ret)
				return ret;
		}

		next = min(PAGE_ALIGN(addr + 1), end);
		visit_entry(&ctx->gpu->vram, access, *entry, addr, next - addr);
	}
	/* Drain write combining before the pages can move or a peer is told. */
	wmb();
	up_read(&block->lock);
	return 0;
}

/* Carry out the part of @access from @start to @end. */
int testgpu_mirror_access(struct testgpu_context *ctx,
			  struct testgpu_access *access, unsigned long start,
			  unsigned long end)
{
	for (; start < end; start = block_end(start, end)) {
		struct block *block = block_get(ctx, start);
		int ret;

		if (IS_ERR(block))
			return PTR_ERR(block);

		ret = access_block(ctx, block, access, start, block_end(start, end));
		if (!ret)
			ret = testgpu_yield(ctx->gpu);
		if (ret)
			return ret;
	}
	return 0;
}

/* Returns the number of a snapshot's VRAM pages that did not move. */
static long evict_runs(struct fault *fault)
{
	unsigned long npages = fault_pages(fault);
	unsigned long first, last;
	long stayed = 0;

	for (first = 0; first < npages; first = last + 1) {
		long moved;

		for (last = first; last < npages; last++)
			if (!(fault->entries[last] & ENTRY_VRAM))
				break;
		if (last == first)
			continue;

		moved = migrate_run(fault, fault->start + first * PAGE_SIZE,
				    fault->start + last * PAGE_SIZE);
		if (moved < 0)
			return moved;
		stayed += last - first - moved;
	}
	return stayed;
}

static int evict_within_vma(struct fault *fault)
{
	for (; fault->pass < EVICTING_PASSES; fault->pass++) {
		long ret = snapshot(fault);

		if (!ret && fault->anonymous)
			ret = evict_runs(fault);
		if (ret <= 0)
			return ret;
		fsleep(fault->pass * USEC_PER_MSEC);
	}
	return -EBUSY;
}

int testgpu_mirror_evict(struct testgpu_context *ctx, unsigned long start,
			 unsigned long end)
{
	unsigned long *entries __free(kfree) =
		kmalloc_array(HPAGE_PMD_NR, sizeof(*entries), GFP_KERNEL);

	if (!entries)
		return -ENOMEM;

	while (start < end) {
		struct fault fault = {
			.ctx = ctx,
			.block = block_get(ctx, start),
			.start = start,
			.end = block_end(start, end),
			.entries = entries,
		};
		int ret = PTR_ERR_OR_ZERO(fault.block) ?: evict_within_vma(&fault);

		if (ret)
			return ret;
		start = fault.end;
	}
	return 0;
}
