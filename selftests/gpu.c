// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gpu.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

static int read_bar_start(struct gpu *gpu)
{
	char path[128], text[1024];

	snprintf(path, sizeof(path), PCI_DEVICES "/%s/resource", gpu->info.pci_name);
	if (!file_read(path, text, sizeof(text)))
		return -errno;
	if (sscanf(text, "%*[^\n] %*[^\n] %llx", &gpu->bar_start) != 1)
		return -EPROTO;
	return 0;
}

int gpu_open(struct gpu *gpu, int number)
{
	char path[32];
	int ret;

	snprintf(path, sizeof(path), "/dev/testgpu%d", number);
	*gpu = (struct gpu){ .fd = open(path, O_RDWR), .number = number };
	if (gpu->fd < 0)
		return -errno;

	ret = gpu_ioctl(gpu, TESTGPU_INFO, &gpu->info) ?: read_bar_start(gpu);
	if (ret)
		gpu_close(gpu);
	return ret;
}

void gpu_close(struct gpu *gpu)
{
	if (gpu->view)
		munmap(gpu->view, HUGE_SIZE);
	close(gpu->fd);
	gpu->view = NULL;
	gpu->fd = -1;
}

/* The undo log binds the device again. */
bool gpu_unbind(const struct gpu *gpu, struct undo_log *undo)
{
	undo_log_add(undo, DRIVER "/bind", gpu->info.pci_name);
	return file_write(DRIVER "/unbind", gpu->info.pci_name);
}

int gpu_ioctl(const struct gpu *gpu, unsigned long cmd, void *arg)
{
	return ioctl(gpu->fd, cmd, arg) ? -errno : 0;
}

int gpu_op(struct gpu *gpu, unsigned long cmd, const void *addr, size_t length,
	   __u64 arg, __u32 flags)
{
	struct testgpu_op op = {
		.addr = (uintptr_t)addr,
		.length = length,
		.arg = arg,
		.flags = flags,
	};
	int ret = gpu_ioctl(gpu, cmd, &op);

	gpu->result = op.result;
	return ret;
}

int gpu_import(const struct gpu *gpu, unsigned long cmd, const void *addr,
	       size_t npages, struct testgpu_import_page *pages, __u32 flags)
{
	struct testgpu_import args = {
		.addr = (uintptr_t)addr,
		.length = npages * PAGE,
		.pages = (uintptr_t)pages,
		.flags = flags,
	};

	return gpu_ioctl(gpu, cmd, &args);
}

/* Returns the dma-buf's file descriptor. */
int gpu_alloc_dmabuf(const struct gpu *gpu, size_t size)
{
	struct testgpu_dmabuf args = { .size = size };

	return gpu_ioctl(gpu, TESTGPU_ALLOC_DMABUF, &args) ?: args.fd;
}

long gpu_free_pages(const struct gpu *gpu)
{
	struct testgpu_info info;

	return gpu_ioctl(gpu, TESTGPU_INFO, &info) ?: (long)info.free_pages;
}

struct testgpu_counters gpu_counters(const struct gpu *gpu)
{
	struct testgpu_stats stats;

	if (gpu_ioctl(gpu, TESTGPU_STATS, &stats)) {
		printf("# TESTGPU_STATS: %m\n");
		abort();
	}
	return stats.process;
}

/*
 * The page of BAR2 at @phys, reached through sysfs and so without the driver or
 * HMM. NULL if it is not in the BAR. The pointer lasts until the next call.
 */
void *gpu_bar_page(struct gpu *gpu, __u64 phys)
{
	__u64 offset = phys - gpu->bar_start;
	__u64 view_offset = offset & ~(HUGE_SIZE - 1);
	char path[128];
	void *view;
	int fd;

	if (offset >= gpu->info.vram_size)
		return NULL;
	if (gpu->view && gpu->view_offset == view_offset)
		return gpu->view + (offset - view_offset);

	snprintf(path, sizeof(path), PCI_DEVICES "/%s/resource2", gpu->info.pci_name);
	fd = open(path, O_RDWR);
	view = mmap(NULL, HUGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, view_offset);
	if (view == MAP_FAILED) {
		printf("# cannot map %s: %m\n", path);
		abort();
	}
	close(fd);

	if (gpu->view)
		munmap(gpu->view, HUGE_SIZE);
	gpu->view = view;
	gpu->view_offset = view_offset;
	return gpu->view + (offset - view_offset);
}
