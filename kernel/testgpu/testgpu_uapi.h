/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/testgpuN.
 *
 * An open file is a GPU context that shares the address space of the process
 * that opened it. The GPU reaches two kinds of address: private anonymous
 * memory, and mappings of a dma-buf from TESTGPU_ALLOC_DMABUF. Addresses and
 * lengths are in bytes and need no alignment unless stated.
 */
#ifndef TESTGPU_UAPI_H
#define TESTGPU_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Built against a kernel that has aliases, and declares one. */
#define TESTGPU_INFO_ALIAS		0x01U

struct testgpu_info {
	__u64 vram_size;
	__u64 window_size;	/* the part of VRAM, from 0, that peers reach */
	__u64 vram_phys;	/* CPU physical address of BAR2 */
	__u64 free_pages;
	__u32 flags;
	__u32 reserved;
	char pci_name[32];
};

/* Counts of 4 KiB pages, except for gpu_faults. */
struct testgpu_counters {
	__u64 to_vram;
	__u64 to_ram;		/* by a CPU fault, or one on a device's behalf */
	__u64 evicted;		/* to RAM, by the driver's own decision */
	__u64 gpu_faults;
};

struct testgpu_stats {
	struct testgpu_counters process;	/* this address space, since open */
	struct testgpu_counters device;		/* since probe */
};

/* Never build a 2 MiB folio. Otherwise one is built wherever mm allows it. */
#define TESTGPU_SMALL_FOLIOS		0x01U
/* Allocate from the end of VRAM, which a small window does not cover. */
#define TESTGPU_FROM_TOP		0x02U
/* Access each page where it is: fault it in if absent, but migrate nothing. */
#define TESTGPU_IN_PLACE		0x04U
/*
 * MIGRATE only, to test importers: fill new pages @arg milliseconds after
 * migrate_vma_pages(), as a driver does that waits for its copy engine late.
 * Needs CAP_SYS_ADMIN.
 */
#define TESTGPU_FILL_LATE		0x08U
#define TESTGPU_MAX_FILL_DELAY_MS	10000

/**
 * struct testgpu_op - argument of the migration and access ioctls
 * @addr: start of the range
 * @length: length of the range
 * @arg: depends on the ioctl
 * @result: output, depends on the ioctl
 * @flags: TESTGPU_SMALL_FOLIOS, TESTGPU_FROM_TOP, TESTGPU_IN_PLACE,
 *         TESTGPU_FILL_LATE
 * @reserved: must be zero
 *
 * An access first migrates the pages of the range that are not in VRAM,
 * evicting others if VRAM is full. A page that cannot move is accessed in RAM.
 *
 * MIGRATE   moves every page that overlaps the range to VRAM. @result is the
 *           number of those that are in VRAM afterwards.
 * EVICT     moves every page that overlaps the range back to RAM.
 * TOUCH     write-faults missing pages and loads one word of each page. It
 *           never stores.
 * FILL      stores testgpu_pattern(@arg, i) at @addr + i.
 * CHECKSUM  sets @result to the sum of (i + 1) * (byte i + 1), modulo 2^64.
 * COPY      copies from the GPU address @arg to @addr. They must not overlap.
 * READ      copies the range to the CPU buffer at @arg.
 * WRITE     copies the CPU buffer at @arg to the range.
 */
struct testgpu_op {
	__u64 addr;
	__u64 length;
	__u64 arg;
	__u64 result;
	__u32 flags;
	__u32 reserved;
};

/* Word @n of the pattern for @seed. No two words of a pattern match. */
static inline __u64 testgpu_pattern_word(__u64 seed, __u64 n)
{
	__u64 word = (seed * 0xd1342543de82ef95ULL + n + 1) * 0x9e3779b97f4a7c15ULL;

	return word ^ (word >> 32);
}

/* Byte @i of the pattern for @seed. Its words are little-endian. */
static inline __u8 testgpu_pattern(__u64 seed, __u64 i)
{
	return (__u8)(testgpu_pattern_word(seed, i / 8) >> (i % 8 * 8));
}

/* Pinned, zeroed VRAM inside the window. The fd can be mapped with MAP_SHARED. */
struct testgpu_dmabuf {
	__u64 size;		/* a multiple of the page size */
	__s32 fd;		/* output */
	__u32 reserved;
};

#define TESTGPU_IMPORT_FAULT		0x01U	/* else a snapshot */
#define TESTGPU_IMPORT_WRITE		0x02U
#define TESTGPU_IMPORT_NO_ALIAS		0x04U	/* do not opt in */
#define TESTGPU_IMPORT_AS_OWNER		0x08U	/* set dev_private_owner */
/* Make the mistake of passing the device's own pages to hmm_dma_map_pfn(). */
#define TESTGPU_IMPORT_MAP_OWN		0x10U
#define TESTGPU_IMPORT_ALIAS_RO		0x20U	/* HMM_PFN_REQ_ALIAS_RO */
#define TESTGPU_IMPORT_NO_MIGRATE	0x40U	/* HMM_PFN_REQ_NO_MIGRATE */

enum testgpu_import_kind {
	TESTGPU_PAGE_ABSENT,
	TESTGPU_PAGE_ERROR,
	TESTGPU_PAGE_RAM,
	TESTGPU_PAGE_ALIAS,
	TESTGPU_PAGE_OWN,	/* @phys is the page's place in BAR2; no @dma */
};

struct testgpu_import_page {
	__u64 phys;
	__u64 dma;
	__u8 kind;
	__u8 writable;
	__u8 order;
	__u8 bus_address;	/* @dma bypasses the IOMMU */
	__u32 reserved;
};

/**
 * struct testgpu_import - look a range up as a NIC's driver would
 * @addr: start of the range, page aligned
 * @length: length of the range, page aligned
 * @pages: pointer to one struct testgpu_import_page for each page
 * @flags: TESTGPU_IMPORT_*
 * @reserved: must be zero
 *
 * IMPORT calls hmm_range_fault() and hmm_dma_map_pfn() for this device. The
 * mappings replace those of the file's previous import, and each lasts until
 * it is invalidated. IMPORT_QUERY reports what is left of them: it takes the
 * same range and no flags. Both need CAP_SYS_ADMIN.
 */
struct testgpu_import {
	__u64 addr;
	__u64 length;
	__u64 pages;
	__u32 flags;
	__u32 reserved;
};

/* Ask the PCI core whether this device can reach another one's BAR. */
struct testgpu_route {
	__s32 exporter_fd;	/* an open /dev/testgpuN */
	__u32 reachable;	/* output */
};

#define TESTGPU_IOCTL_TYPE	'G'
#define TESTGPU_INFO		_IOR(TESTGPU_IOCTL_TYPE, 0x00, struct testgpu_info)
#define TESTGPU_STATS		_IOR(TESTGPU_IOCTL_TYPE, 0x01, struct testgpu_stats)
#define TESTGPU_MIGRATE		_IOWR(TESTGPU_IOCTL_TYPE, 0x02, struct testgpu_op)
#define TESTGPU_EVICT		_IOWR(TESTGPU_IOCTL_TYPE, 0x03, struct testgpu_op)
#define TESTGPU_TOUCH		_IOWR(TESTGPU_IOCTL_TYPE, 0x04, struct testgpu_op)
#define TESTGPU_FILL		_IOWR(TESTGPU_IOCTL_TYPE, 0x05, struct testgpu_op)
#define TESTGPU_CHECKSUM	_IOWR(TESTGPU_IOCTL_TYPE, 0x06, struct testgpu_op)
#define TESTGPU_COPY		_IOWR(TESTGPU_IOCTL_TYPE, 0x07, struct testgpu_op)
#define TESTGPU_READ		_IOWR(TESTGPU_IOCTL_TYPE, 0x08, struct testgpu_op)
#define TESTGPU_WRITE		_IOWR(TESTGPU_IOCTL_TYPE, 0x09, struct testgpu_op)
#define TESTGPU_ALLOC_DMABUF	_IOWR(TESTGPU_IOCTL_TYPE, 0x0a, struct testgpu_dmabuf)
#define TESTGPU_IMPORT		_IOW(TESTGPU_IOCTL_TYPE, 0x0b, struct testgpu_import)
#define TESTGPU_IMPORT_QUERY	_IOW(TESTGPU_IOCTL_TYPE, 0x0c, struct testgpu_import)
#define TESTGPU_ROUTE		_IOWR(TESTGPU_IOCTL_TYPE, 0x0d, struct testgpu_route)

#endif /* TESTGPU_UAPI_H */
