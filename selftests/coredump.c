// SPDX-License-Identifier: GPL-2.0
/* A core dump holds the pages that were in VRAM. */
#include <fcntl.h>
#include <linux/elf.h>
#include <sys/resource.h>

#define NEEDS_ALIASES false
#include "fixture.h"

#define CORE_NAME	"core"

/* Die in @directory, with the buffer in VRAM. */
static void fill_and_crash(const char *directory)
{
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };

	if (!chdir(directory) && !setrlimit(RLIMIT_CORE, &unlimited) &&
	    file_write("/proc/self/coredump_filter", "1") &&
	    !gpu_open(&rig.full, rig.full.number) && fill_on(&rig.full, 0))
		abort();
	_exit(1);
}

static bool read_at(int fd, void *data, size_t size, off_t offset)
{
	return pread(fd, data, size, offset) == (ssize_t)size;
}

/* Read the dead process's buffer into this one's. */
static bool load_buffer(int core)
{
	struct elf64_phdr segment;
	struct elf64_hdr header;
	int i;

	if (!read_at(core, &header, sizeof(header), 0))
		return false;

	for (i = 0; i < header.e_phnum; i++) {
		if (!read_at(core, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)))
			return false;
		if (segment.p_type == PT_LOAD && segment.p_vaddr == (uintptr_t)rig.buffer)
			return segment.p_filesz == BUFFER_SIZE &&
			       read_at(core, rig.buffer, BUFFER_SIZE, segment.p_offset);
	}
	return false;
}

TEST_F(p2p, core_dump_holds_private_pages)
{
	char directory[] = "/tmp/hmm_p2p.XXXXXX", path[64];
	int core, status;
	pid_t child;

	if (!setting_change(&self->undo, "/proc/sys/kernel/core_pattern", CORE_NAME))
		SKIP(return, "needs CONFIG_COREDUMP");
	ASSERT_TRUE(setting_change(&self->undo, "/proc/sys/kernel/core_uses_pid", "0"));
	ASSERT_NE(NULL, mkdtemp(directory));

	child = fork();
	if (!child)
		fill_and_crash(directory);
	EXPECT_EQ(child, waitpid(child, &status, 0));

	snprintf(path, sizeof(path), "%s/" CORE_NAME, directory);
	core = open(path, O_RDONLY);
	unlink(path);
	rmdir(directory);

	ASSERT_TRUE(WIFSIGNALED(status) && WCOREDUMP(status));
	ASSERT_TRUE(load_buffer(core));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_HARNESS_MAIN
