/* SPDX-License-Identifier: GPL-2.0 */
/* One open /dev/testgpuN. Functions that return int give -errno on failure. */
#ifndef HMM_P2P_GPU_H
#define HMM_P2P_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "settings.h"
#include "testgpu_uapi.h"

#define DRIVER		"/sys/bus/pci/drivers/testgpu"
#define PAGE		4096UL
#define HUGE_ORDER	9
#define HUGE_PAGES	512UL
#define HUGE_SIZE	(HUGE_PAGES * PAGE)

struct gpu {
	int fd;
	int number;
	struct testgpu_info info;
	bool reachable;		/* by the rig's importer */
	__u64 result;	/* of the last gpu_op() */

	/* BAR2 as the PCI core has it, and the piece of it that is mapped */
	__u64 bar_start;
	__u64 view_offset;
	char *view;
};

int gpu_open(struct gpu *gpu, int number);
void gpu_close(struct gpu *gpu);
bool gpu_unbind(const struct gpu *gpu, struct undo_log *undo);
int gpu_ioctl(const struct gpu *gpu, unsigned long cmd, void *arg);
int gpu_op(struct gpu *gpu, unsigned long cmd, const void *addr, size_t length,
	   __u64 arg, __u32 flags);
int gpu_import(const struct gpu *gpu, unsigned long cmd, const void *addr,
	       size_t npages, struct testgpu_import_page *pages, __u32 flags);
int gpu_alloc_dmabuf(const struct gpu *gpu, size_t size);
long gpu_free_pages(const struct gpu *gpu);
struct testgpu_counters gpu_counters(const struct gpu *gpu);
void *gpu_bar_page(struct gpu *gpu, __u64 phys);

#endif
