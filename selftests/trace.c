// SPDX-License-Identifier: GPL-2.0
/* hmm:hmm_alias_refused says why a page migrates. */
#include <fcntl.h>
#include <sys/stat.h>

#include "fixture.h"
#include "tracking.h"

#define TRACEFS		"/sys/kernel/tracing"
#define INSTANCE	TRACEFS "/instances/hmm_p2p"
#define EVENT		"hmm_alias_refused"

static char trace[1 << 16];

static bool start_tracing(struct undo_log *undo)
{
	int fd = open(INSTANCE "/trace", O_WRONLY | O_TRUNC);

	return fd >= 0 && !close(fd) &&
	       setting_change(undo, INSTANCE "/events/hmm/" EVENT "/enable", "1");
}

/* Import the page INNER. A @reason of NULL expects no event. */
static void expect_reason(struct __test_metadata *_metadata, struct undo_log *undo,
			  const struct gpu *importer, __u32 flags, const char *reason)
{
	char expected[128];

	if (access(INSTANCE, F_OK))
		SKIP(return, "needs tracefs at " TRACEFS);
	ASSERT_TRUE(start_tracing(undo));
	ASSERT_EQ(0, import_by(importer, INNER, 1, flags));
	ASSERT_TRUE(file_read(INSTANCE "/trace", trace, sizeof(trace)));

	if (!reason) {
		EXPECT_EQ(NULL, strstr(trace, EVENT))
			TH_LOG("%s", strstr(trace, EVENT));
		return;
	}

	snprintf(expected, sizeof(expected), EVENT ": dev=%s addr=%p npages=1 reason=%s\n",
		 importer->info.pci_name, page_at(INNER), reason);
	EXPECT_NE(NULL, strstr(trace, expected))
		TH_LOG("expected %s# got %s", expected, strstr(trace, EVENT) ?: "nothing");
}

static const char *unless_no_route(const char *reason)
{
	return rig.full.reachable ? reason : "no_route";
}

TEST_F(p2p, only_the_route_refuses_a_page_in_the_window)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	expect_reason(_metadata, &self->undo, &rig.importer, WRITE_FAULT,
		      unless_no_route(NULL));
}

TEST_F(p2p, no_alias)
{
	ASSERT_TRUE(fill_on(&rig.importer, 0));
	expect_reason(_metadata, &self->undo, &rig.full, READ_FAULT, "no_alias");
}

TEST_F(p2p, outside_window)
{
	ASSERT_TRUE(fill_on(&rig.partial, TESTGPU_FROM_TOP));
	expect_reason(_metadata, &self->undo, &rig.importer, READ_FAULT, "outside_window");
}

TEST_F(p2p, read_only)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	expect_reason(_metadata, &self->undo, &rig.importer, WRITE_FAULT,
		      unless_no_route("read_only"));
}

TEST_F(p2p, userfaultfd)
{
	struct tracker tracker;
	int uffd;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	uffd = tracking_open(&write_tracking);
	if (uffd < 0)
		SKIP(return, "needs userfaultfd write protection");
	ASSERT_EQ(0, tracking_protect(uffd, &write_tracking, true));
	ASSERT_EQ(0, tracker_start(&tracker, uffd, &write_tracking));
	expect_reason(_metadata, &self->undo, &rig.importer, WRITE_FAULT,
		      unless_no_route("userfaultfd"));
	tracker_stop(&tracker);
}

TEST_F(p2p, snapshot_is_not_traced)
{
	ASSERT_TRUE(fill_on(&rig.partial, TESTGPU_FROM_TOP));
	expect_reason(_metadata, &self->undo, &rig.importer, SNAPSHOT, NULL);
}

static void remove_instance(void)
{
	rmdir(INSTANCE);
}

int main(int argc, char **argv)
{
	mkdir(INSTANCE, 0700);
	atexit(remove_instance);
	return test_harness_run(argc, argv);
}
