// SPDX-License-Identifier: GPL-2.0
/* What the GPU can compute: the ioctls that take a struct testgpu_op. */
#include <linux/capability.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>

#include "testgpu.h"

#define ACCESS_FLAGS (TESTGPU_SMALL_FOLIOS | TESTGPU_FROM_TOP | TESTGPU_IN_PLACE)
#define TRANSFER_STEP SZ_256K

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

static void visit_to_user(struct testgpu_access *access, void *data, u64 offset,
			  size_t length)
{
	if (!access->user_absent)
		access->user_absent = copy_to_user_nofault(access->user + offset, data,
							   length);
}

static void visit_from_user(struct testgpu_access *access, void *data, u64 offset,
			    size_t length)
{
	if (!access->user_absent)
		access->user_absent = copy_from_user_nofault(data, access->user + offset,
							     length);
}

static int access_all(struct testgpu_context *ctx, struct testgpu_access *access)
{
	return testgpu_mirror_access(ctx, access, access->start, access->end);
}

/*
 * A transfer moves a step at a time through a bounce buffer, because one of its
 * sides may fault the other out. A CPU buffer that is present needs none.
 */
struct transfer {
	struct testgpu_context *ctx;
	unsigned int cmd;
	struct testgpu_access target;	/* the range at testgpu_op.addr */
	struct testgpu_access source;	/* COPY: the range at testgpu_op.arg */
	void *bounce;
};

static int transfer_access(struct transfer *transfer, struct testgpu_access *access,
			   testgpu_visit_t *visit, u64 offset, size_t length)
{
	unsigned long start = access->start + offset;

	access->visit = visit;
	access->buffer = transfer->bounce;
	access->user_absent = false;
	return testgpu_mirror_access(transfer->ctx, access, start, start + length);
}

static int transfer_bounced(struct transfer *transfer, u64 offset, size_t length)
{
	struct testgpu_access *target = &transfer->target;
	int ret;

	/* No step is longer than the first one that gets here. */
	if (!transfer->bounce)
		transfer->bounce = kvmalloc(length, GFP_KERNEL);
	if (!transfer->bounce)
		return -ENOMEM;

	switch (transfer->cmd) {
	case TESTGPU_READ:
		ret = transfer_access(transfer, target, visit_load, offset, length);
		if (!ret && copy_to_user(target->user + offset, transfer->bounce, length))
			ret = -EFAULT;
		return ret;
	case TESTGPU_WRITE:
		ret = copy_from_user(transfer->bounce, target->user + offset, length) ?
		      -EFAULT : 0;
		break;
	default:
		ret = transfer_access(transfer, &transfer->source, visit_load, offset,
				      length);
	}
	return ret ?: transfer_access(transfer, target, visit_store, offset, length);
}

static int transfer_step(struct transfer *transfer, u64 offset, size_t length)
{
	if (transfer->cmd != TESTGPU_COPY) {
		testgpu_visit_t *visit = transfer->cmd == TESTGPU_READ ?
					 visit_to_user : visit_from_user;
		int ret = transfer_access(transfer, &transfer->target, visit, offset,
					  length);

		if (ret || !transfer->target.user_absent)
			return ret;
	}
	return transfer_bounced(transfer, offset, length);
}

static int transfer_ioctl(struct testgpu_context *ctx, unsigned int cmd,
			  const struct testgpu_op *op, const struct testgpu_access *range)
{
	struct transfer transfer = {
		.ctx = ctx,
		.cmd = cmd,
		.target = *range,
		.source = *range,
	};
	u64 offset;
	int ret;

	ret = testgpu_check_range(op->arg, op->length);
	if (ret)
		return ret;
	if (op->arg < range->end && range->start < op->arg + op->length)
		return -EINVAL;

	transfer.source.start = op->arg;
	transfer.source.end = op->arg + op->length;
	transfer.target.user = u64_to_user_ptr(op->arg);
	if (cmd != TESTGPU_READ)
		transfer.target.intent = TESTGPU_INTENT_WRITE;

	for (offset = 0; !ret && offset < op->length; offset += TRANSFER_STEP)
		ret = transfer_step(&transfer, offset,
				    min_t(u64, TRANSFER_STEP, op->length - offset));
	kvfree(transfer.bounce);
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
	/* Until it is filled, a page shows what its last owner left in it. */
	if ((op->flags & TESTGPU_FILL_LATE) && !capable(CAP_SYS_ADMIN))
		return -EPERM;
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
		access.prefetch = !(op->flags & TESTGPU_IN_PLACE);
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
		return transfer_ioctl(ctx, cmd, op, &access);
	}
}
