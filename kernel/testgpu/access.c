// SPDX-License-Identifier: GPL-2.0
/* What the GPU can compute: the ioctls that take a struct testgpu_op. */
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>

#include "testgpu.h"

#define ACCESS_FLAGS (TESTGPU_SMALL_FOLIOS | TESTGPU_FROM_TOP | TESTGPU_IN_PLACE)

static void visit_nothing(struct testgpu_access *access, void *data, u64 offset,
			  size_t length)
{
}

static void visit_touch(struct testgpu_access *access, void *data, u64 offset,
			size_t length)
{
	const unsigned long *word = PTR_ALIGN_DOWN(data, sizeof(*word));

	READ_ONCE(*word);
}

static void visit_fill(struct testgpu_access *access, void *data, u64 offset,
		       size_t length)
{
	u64 end = offset + length;
	u64 seed = access->seed;

	while (offset < end) {
		size_t step = IS_ALIGNED(offset, 8) && end - offset >= 8 ? 8 : 1;

		if (step == 8)
			put_unaligned_le64(testgpu_pattern_word(seed, offset / 8), data);
		else
			*(u8 *)data = testgpu_pattern(seed, offset);
		data += step;
		offset += step;
	}
}

/*
 * The checksum's terms for the eight bytes at @offset. Multiplying four 16-bit
 * lanes by four weights leaves their weighted sum in the top lane.
 */
static u64 checksum_word(u64 word, u64 offset)
{
	const u64 low_bytes = 0x00ff00ff00ff00ff, ones = 0x0001000100010001;
	u64 even = (word & low_bytes) + ones;
	u64 odd = (word >> 8 & low_bytes) + ones;
	u64 plain = (even + odd) * ones >> 48;
	u64 weighted = (even * 0x0001000300050007 + odd * 0x0002000400060008) >> 48;

	return offset * plain + weighted;
}

static void visit_checksum(struct testgpu_access *access, void *data, u64 offset,
			   size_t length)
{
	const u8 *bytes = data;
	u64 sum = 0;
	size_t i;

	for (i = 0; i + 8 <= length; i += 8)
		sum += checksum_word(get_unaligned_le64(bytes + i), offset + i);
	for (; i < length; i++)
		sum += (offset + i + 1) * (bytes[i] + 1);
	access->result += sum;
}

static void visit_load(struct testgpu_access *access, void *data, u64 offset,
		       size_t length)
{
	memcpy(access->buffer, data, length);
	access->buffer += length;
}

static void visit_store(struct testgpu_access *access, void *data, u64 offset,
			size_t length)
{
	memcpy(data, access->buffer, length);
	access->buffer += length;
}

static int access_all(struct testgpu_context *ctx, struct testgpu_access *access)
{
	return testgpu_mirror_access(ctx, access, access->start, access->end);
}

/*
 * One side of a transfer: a range that the GPU accesses, or else the CPU buffer
 * at @access.start.
 */
struct endpoint {
	struct testgpu_access access;
	bool on_gpu;
};

static int endpoint_transfer(struct testgpu_context *ctx, struct endpoint *side,
			     void *bounce, u64 offset, size_t length)
{
	struct testgpu_access *access = &side->access;
	unsigned long addr = access->start + offset;
	unsigned long left;

	if (side->on_gpu) {
		access->buffer = bounce;
		return testgpu_mirror_access(ctx, access, addr, addr + length);
	}

	if (access->intent == TESTGPU_INTENT_WRITE)
		left = copy_to_user((void __user *)addr, bounce, length);
	else
		left = copy_from_user(bounce, (void __user *)addr, length);
	return left ? -EFAULT : 0;
}

/* Data goes through a bounce buffer, as one side may fault the other out. */
static int transfer(struct testgpu_context *ctx, unsigned int cmd,
		    const struct testgpu_op *op)
{
	u64 to_addr = cmd == TESTGPU_READ ? op->arg : op->addr;
	u64 from_addr = cmd == TESTGPU_READ ? op->addr : op->arg;
	struct endpoint from = {
		.access = {
			.start = from_addr,
			.end = from_addr + op->length,
			.intent = TESTGPU_INTENT_READ,
			.policy.flags = op->flags,
			.visit = visit_load,
		},
		.on_gpu = cmd != TESTGPU_WRITE,
	};
	struct endpoint to = {
		.access = {
			.start = to_addr,
			.end = to_addr + op->length,
			.intent = TESTGPU_INTENT_WRITE,
			.policy.flags = op->flags,
			.visit = visit_store,
		},
		.on_gpu = cmd != TESTGPU_READ,
	};
	size_t step = min_t(u64, op->length, SZ_256K);
	void *bounce;
	u64 offset;
	int ret;

	ret = testgpu_check_range(op->arg, op->length);
	if (ret)
		return ret;
	if (from.access.start < to.access.end && to.access.start < from.access.end)
		return -EINVAL;

	bounce = kvmalloc(step, GFP_KERNEL);
	if (!bounce)
		return -ENOMEM;

	for (offset = 0; !ret && offset < op->length; offset += step) {
		size_t length = min_t(u64, step, op->length - offset);

		ret = endpoint_transfer(ctx, &from, bounce, offset, length) ?:
		      endpoint_transfer(ctx, &to, bounce, offset, length);
	}
	kvfree(bounce);
	return ret;
}

static int check_op(unsigned int cmd, const struct testgpu_op *op)
{
	u32 allowed = ACCESS_FLAGS;

	if (cmd == TESTGPU_MIGRATE)
		allowed |= TESTGPU_FILL_LATE;
	if (op->reserved || (op->flags & ~allowed))
		return -EINVAL;
	if ((op->flags & TESTGPU_FILL_LATE) && op->arg > TESTGPU_MAX_FILL_DELAY_MS)
		return -EINVAL;
	return testgpu_check_range(op->addr, op->length);
}

int testgpu_access_ioctl(struct testgpu_context *ctx, unsigned int cmd,
			 struct testgpu_op *op)
{
	struct testgpu_access access = {
		.start = op->addr,
		.end = op->addr + op->length,
		.intent = TESTGPU_INTENT_READ,
		.policy.flags = op->flags,
	};
	int ret = check_op(cmd, op);

	op->result = 0;
	if (ret || !op->length)
		return ret;

	switch (cmd) {
	case TESTGPU_MIGRATE:
		access.policy.fill_delay_ms = op->arg;
		access.visit = visit_nothing;
		ret = access_all(ctx, &access);
		op->result = access.vram_pages;
		return ret;
	case TESTGPU_EVICT:
		return testgpu_mirror_evict(ctx, access.start & PAGE_MASK,
					    PAGE_ALIGN(access.end));
	case TESTGPU_TOUCH:
		access.intent = TESTGPU_INTENT_WRITE_IF_ALLOWED;
		access.visit = visit_touch;
		return access_all(ctx, &access);
	case TESTGPU_FILL:
		access.intent = TESTGPU_INTENT_WRITE;
		access.seed = op->arg;
		access.visit = visit_fill;
		return access_all(ctx, &access);
	case TESTGPU_CHECKSUM:
		access.visit = visit_checksum;
		ret = access_all(ctx, &access);
		op->result = access.result;
		return ret;
	default:
		return transfer(ctx, cmd, op);
	}
}
