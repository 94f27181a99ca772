// SPDX-License-Identifier: GPL-2.0
/* /dev/testgpuN: contexts, and the way into each ioctl. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/pci-p2pdma.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "testgpu.h"

static int info_ioctl(struct testgpu *gpu, void __user *arg)
{
	struct testgpu_vram *vram = &gpu->vram;
	struct testgpu_info info = {
		.vram_size = PFN_PHYS(vram->nr_pages),
		.window_size = PFN_PHYS(vram->window_pages),
		.vram_phys = vram->phys,
		.free_pages = READ_ONCE(vram->nr_free),
	};

	if (testgpu_has_alias(vram->pagemap))
		info.flags |= TESTGPU_INFO_ALIAS;
	strscpy(info.pci_name, pci_name(gpu->pdev));
	return copy_to_user(arg, &info, sizeof(info)) ? -EFAULT : 0;
}

static struct testgpu_counters counters_to_user(const u64 *counters)
{
	return (struct testgpu_counters){
		.to_vram = counters[TESTGPU_COUNT_TO_VRAM],
		.to_ram = counters[TESTGPU_COUNT_TO_RAM],
		.evicted = counters[TESTGPU_COUNT_EVICTED],
		.gpu_faults = counters[TESTGPU_COUNT_GPU_FAULTS],
	};
}

static int stats_ioctl(struct testgpu_context *ctx, void __user *arg)
{
	struct testgpu_stats stats;

	mutex_lock(&ctx->gpu->contexts_lock);
	stats.process = counters_to_user(ctx->counters);
	stats.device = counters_to_user(ctx->gpu->counters);
	mutex_unlock(&ctx->gpu->contexts_lock);

	return copy_to_user(arg, &stats, sizeof(stats)) ? -EFAULT : 0;
}

static int route_ioctl(struct testgpu *gpu, struct testgpu_route __user *arg)
{
	struct testgpu_context *exporter;
	int fd;

	if (get_user(fd, &arg->exporter_fd))
		return -EFAULT;

	CLASS(fd, file)(fd);
	if (fd_empty(file) || fd_file(file)->f_op != &testgpu_fops)
		return -EBADF;

	exporter = fd_file(file)->private_data;
	return put_user(pci_p2pdma_distance(exporter->gpu->pdev, &gpu->pdev->dev,
					    false) >= 0, &arg->reachable);
}

static int op_ioctl(struct testgpu_context *ctx, unsigned int cmd,
		    struct testgpu_op __user *arg)
{
	struct testgpu_op op;
	int ret;

	if (copy_from_user(&op, arg, sizeof(op)))
		return -EFAULT;
	if (!mmget_not_zero(ctx->mm))
		return -ESRCH;

	ret = testgpu_access_ioctl(ctx, cmd, &op);
	mmput(ctx->mm);
	return ret ?: put_user(op.result, &arg->result);
}

static int import_ioctl(struct testgpu_context *ctx, unsigned int cmd,
			void __user *arg)
{
	struct testgpu_import args;
	int ret;

	if (copy_from_user(&args, arg, sizeof(args)))
		return -EFAULT;
	if (cmd == TESTGPU_IMPORT_QUERY)
		return testgpu_import_ioctl(ctx, cmd, &args);
	if (!mmget_not_zero(ctx->mm))
		return -ESRCH;

	ret = testgpu_import_ioctl(ctx, cmd, &args);
	mmput(ctx->mm);
	return ret;
}

static int dispatch(struct testgpu_context *ctx, unsigned int cmd, void __user *arg)
{
	switch (cmd) {
	case TESTGPU_INFO:
		return info_ioctl(ctx->gpu, arg);
	case TESTGPU_STATS:
		return stats_ioctl(ctx, arg);
	case TESTGPU_MIGRATE:
	case TESTGPU_EVICT:
	case TESTGPU_TOUCH:
	case TESTGPU_FILL:
	case TESTGPU_CHECKSUM:
	case TESTGPU_COPY:
	case TESTGPU_READ:
	case TESTGPU_WRITE:
		return op_ioctl(ctx, cmd, arg);
	case TESTGPU_ALLOC_DMABUF:
		return testgpu_dmabuf_ioctl(ctx->gpu, arg);
	case TESTGPU_IMPORT:
	case TESTGPU_IMPORT_QUERY:
		return import_ioctl(ctx, cmd, arg);
	case TESTGPU_ROUTE:
		return route_ioctl(ctx->gpu, arg);
	default:
		return -ENOTTY;
	}
}

static long testgpu_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct testgpu_context *ctx = file->private_data;
	struct testgpu *gpu = ctx->gpu;
	int ret = -ENODEV;

	/* Only unbinding takes the lock for writing. */
	if (!down_read_trylock(&gpu->ioctl_lock))
		return -ENODEV;
	if (!READ_ONCE(gpu->unbound))
		ret = dispatch(ctx, cmd, (void __user *)arg);
	up_read(&gpu->ioctl_lock);
	return ret;
}

static int testgpu_open(struct inode *inode, struct file *file)
{
	struct testgpu *gpu = container_of(file->private_data, struct testgpu, misc);
	struct testgpu_context *ctx;
	int ret;

	if (!current->mm)
		return -EINVAL;

	ctx = kzalloc_obj(*ctx, GFP_KERNEL_ACCOUNT);
	if (!ctx)
		return -ENOMEM;

	ctx->gpu = gpu;
	ctx->mm = current->mm;
	ret = testgpu_mirror_init(ctx);
	if (ret) {
		kfree(ctx);
		return ret;
	}

	kref_get(&gpu->kref);
	mmgrab(ctx->mm);
	mutex_init(&ctx->import_lock);
	scoped_guard(mutex, &gpu->contexts_lock)
		list_add(&ctx->link, &gpu->contexts);

	file->private_data = ctx;
	return nonseekable_open(inode, file);
}

/* Pages stay in VRAM: they belong to the address space, not to the file. */
static int testgpu_close(struct inode *inode, struct file *file)
{
	struct testgpu_context *ctx = file->private_data;
	struct testgpu *gpu = ctx->gpu;

	scoped_guard(mutex, &gpu->contexts_lock) {
		testgpu_import_release(ctx);
		list_del(&ctx->link);
	}
	testgpu_mirror_release(ctx);
	mmdrop(ctx->mm);
	kfree(ctx);
	testgpu_put(gpu);
	return 0;
}

const struct file_operations testgpu_fops = {
	.owner = THIS_MODULE,
	.open = testgpu_open,
	.release = testgpu_close,
	.unlocked_ioctl = testgpu_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
