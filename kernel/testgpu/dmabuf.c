// SPDX-License-Identifier: GPL-2.0
/*
 * Pinned VRAM as a dma-buf.
 *
 * A buffer never moves, but unbinding revokes it: importers that can drop their
 * mappings are made to, and CPU accesses get SIGBUS. An importer that cannot
 * keeps its DMA addresses until it detaches. Waiting for it would let a process
 * block the unbind, and the BAR behind those addresses stays where it is.
 */
#include <linux/delay.h>
#include <linux/dma-buf-mapping.h>
#include <linux/dma-resv.h>
#include <linux/file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "testgpu.h"

#define EVICTION_ATTEMPTS	250

struct buffer {
	struct testgpu *gpu;
	struct dma_buf *dmabuf;
	struct list_head link;
	unsigned long first;
	unsigned long count;
	bool revoked;	/* under the reservation lock */
};

static int buffer_attach(struct dma_buf *dmabuf, struct dma_buf_attachment *attach)
{
	return attach->peer2peer ? 0 : -EOPNOTSUPP;
}

static int buffer_pin(struct dma_buf_attachment *attach)
{
	struct buffer *buffer = attach->dmabuf->priv;

	return buffer->revoked ? -ENODEV : 0;
}

static void buffer_unpin(struct dma_buf_attachment *attach)
{
}

static struct sg_table *buffer_map(struct dma_buf_attachment *attach,
				   enum dma_data_direction dir)
{
	struct buffer *buffer = attach->dmabuf->priv;
	struct testgpu_vram *vram = &buffer->gpu->vram;
	struct phys_vec range = {
		.paddr = vram->phys + PFN_PHYS(buffer->first),
		.len = PFN_PHYS(buffer->count),
	};

	if (buffer->revoked)
		return ERR_PTR(-ENODEV);
	return dma_buf_phys_vec_to_sgt(attach, vram->provider, &range, 1,
				       range.len, dir);
}

static vm_fault_t buffer_cpu_fault(struct vm_fault *vmf)
{
	struct buffer *buffer = vmf->vma->vm_private_data;
	unsigned long pfn = PHYS_PFN(buffer->gpu->vram.phys) + buffer->first;
	vm_fault_t ret = VM_FAULT_SIGBUS;

	dma_resv_lock(buffer->dmabuf->resv, NULL);
	if (!buffer->revoked && vmf->pgoff < buffer->count)
		ret = vmf_insert_pfn(vmf->vma, vmf->address, pfn + vmf->pgoff);
	dma_resv_unlock(buffer->dmabuf->resv);
	return ret;
}

static const struct vm_operations_struct buffer_vm_ops = {
	.fault = buffer_cpu_fault,
};

static int buffer_mmap(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_page_prot = pgprot_writecombine(vma->vm_page_prot);
	vma->vm_private_data = dmabuf->priv;
	vma->vm_ops = &buffer_vm_ops;
	return 0;
}

static void buffer_release(struct dma_buf *dmabuf)
{
	struct buffer *buffer = dmabuf->priv;
	struct testgpu *gpu = buffer->gpu;

	scoped_guard(mutex, &gpu->dmabufs_lock)
		list_del(&buffer->link);
	testgpu_vram_unpin(&gpu->vram, buffer->first, buffer->count);
	testgpu_put(gpu);
	kfree(buffer);
}

static const struct dma_buf_ops buffer_ops = {
	.attach = buffer_attach,
	.pin = buffer_pin,
	.unpin = buffer_unpin,
	.map_dma_buf = buffer_map,
	.unmap_dma_buf = dma_buf_free_sgt,
	.mmap = buffer_mmap,
	.release = buffer_release,
};

/* The VRAM page at @addr, or -ENOENT if @vma maps no dma-buf of @gpu. */
long testgpu_dmabuf_lookup(struct testgpu *gpu, struct vm_area_struct *vma,
			   unsigned long addr)
{
	struct buffer *buffer = vma->vm_private_data;

	if (vma->vm_ops != &buffer_vm_ops || buffer->gpu != gpu)
		return -ENOENT;
	return buffer->first + vma->vm_pgoff + PHYS_PFN(addr - vma->vm_start);
}

static int buffer_clear(struct buffer *buffer)
{
	struct testgpu *gpu = buffer->gpu;
	unsigned int attempts = EVICTION_ATTEMPTS;
	unsigned long i;
	int ret;

	for (;;) {
		ret = testgpu_migrate_evict(gpu, buffer->first, buffer->count);
		if (ret != -EBUSY || !--attempts)
			break;
		ret = testgpu_yield(gpu);
		if (ret)
			break;
		msleep(20);
	}

	for (i = 0; !ret && i < buffer->count; i++) {
		clear_page(testgpu_vram_data(&gpu->vram, buffer->first + i));
		ret = testgpu_yield(gpu);
	}
	/* Drain write combining before a peer can learn of the pages. */
	wmb();
	return ret;
}

static struct dma_buf *buffer_create(struct testgpu *gpu, u64 size)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct buffer *buffer __free(kfree) = kzalloc_obj(*buffer);
	struct dma_buf *dmabuf;
	long first;
	int ret;

	if (!buffer)
		return ERR_PTR(-ENOMEM);

	first = testgpu_vram_pin(&gpu->vram, PHYS_PFN(size));
	if (first < 0)
		return ERR_PTR(first);

	buffer->gpu = gpu;
	buffer->first = first;
	buffer->count = PHYS_PFN(size);
	info.ops = &buffer_ops;
	info.size = size;
	info.flags = O_RDWR;
	info.priv = buffer;

	ret = buffer_clear(buffer);
	dmabuf = ret ? ERR_PTR(ret) : dma_buf_export(&info);
	if (IS_ERR(dmabuf)) {
		testgpu_vram_unpin(&gpu->vram, buffer->first, buffer->count);
		return dmabuf;
	}

	kref_get(&gpu->kref);
	buffer->dmabuf = dmabuf;
	scoped_guard(mutex, &gpu->dmabufs_lock)
		list_add(&buffer->link, &gpu->dmabufs);
	retain_and_null_ptr(buffer);
	return dmabuf;
}

int testgpu_dmabuf_ioctl(struct testgpu *gpu, struct testgpu_dmabuf __user *arg)
{
	struct testgpu_dmabuf args;
	struct dma_buf *dmabuf;
	int fd;

	if (copy_from_user(&args, arg, sizeof(args)))
		return -EFAULT;
	if (args.reserved || !args.size || !PAGE_ALIGNED(args.size))
		return -EINVAL;
	if (args.size > PFN_PHYS(gpu->vram.window_pages))
		return -ENOSPC;

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;

	dmabuf = put_user(fd, &arg->fd) ? ERR_PTR(-EFAULT) :
					  buffer_create(gpu, args.size);
	if (IS_ERR(dmabuf)) {
		put_unused_fd(fd);
		return PTR_ERR(dmabuf);
	}

	fd_install(fd, dmabuf->file);
	return 0;
}

static void buffer_revoke(struct buffer *buffer)
{
	struct dma_buf *dmabuf = buffer->dmabuf;

	dma_resv_lock(dmabuf->resv, NULL);
	buffer->revoked = true;
	unmap_mapping_range(dmabuf->file->f_mapping, 0, 0, true);
	dma_buf_invalidate_mappings(dmabuf);
	dma_resv_wait_timeout(dmabuf->resv, DMA_RESV_USAGE_BOOKKEEP, false,
			      MAX_SCHEDULE_TIMEOUT);
	dma_resv_unlock(dmabuf->resv);
}

void testgpu_dmabuf_revoke_all(struct testgpu *gpu)
{
	struct buffer *buffer;

	guard(mutex)(&gpu->dmabufs_lock);

	list_for_each_entry(buffer, &gpu->dmabufs, link) {
		struct file *file = get_file_active(&buffer->dmabuf->file);

		/* A buffer that is being released has no user left. */
		if (!file)
			continue;
		buffer_revoke(buffer);
		fput(file);
	}
}
