// SPDX-License-Identifier: GPL-2.0
/* What the ioctls share: a GPU's lifetime, its counters, and two checks. */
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
