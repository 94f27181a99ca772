// SPDX-License-Identifier: GPL-2.0
/* hmm:hmm_alias_refused says why a page migrates, and whose it is. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "fixture.h"
#include "tracking.h"

#define TRACEFS		"/sys/kernel/tracing"
#define INSTANCE	TRACEFS "/instances/hmm_p2p"
#define EVENT		"hmm_alias_refused"
#define OWNER_NAME	"page owner"

static char trace[1 << 16];

static bool start_tracing(struct undo_log *undo)
{
	int fd = open(INSTANCE "/trace", O_WRONLY | O_TRUNC);

	return fd >= 0 && !close(fd) &&
	       setting_change(undo, INSTANCE "/events/hmm/" EVENT "/enable", "1");
}

static bool start_tracing_or_skip(struct __test_metadata *_metadata, struct undo_log *undo)
{
	if (access(INSTANCE, F_OK))
		SKIP(return false, "needs tracefs at " TRACEFS);
	ASSERT_EQ(0, prctl(PR_SET_NAME, OWNER_NAME));
	ASSERT_TRUE(start_tracing(undo));
	return true;
}

/* Expect an event for the page INNER of this process, or none if @reason is NULL. */
static void expect_event(struct __test_metadata *_metadata, const struct gpu *importer,
			 const char *reason)
{
	char expected[192];

	ASSERT_TRUE(file_read(INSTANCE "/trace", trace, sizeof(trace)));
	if (!reason) {
		EXPECT_EQ(NULL, strstr(trace, EVENT))
			TH_LOG("%s", strstr(trace, EVENT));
		return;
	}

	snprintf(expected, sizeof(expected),
		 EVENT ": dev=%s addr=%p npages=1 reason=%s pid=%d comm=" OWNER_NAME "\n",
		 importer->info.pci_name, page_at(INNER), reason, getpid());
	EXPECT_NE(NULL, strstr(trace, expected))
		TH_LOG("expected %s# got %s", expected, strstr(trace, EVENT) ?: "nothing");
}

static void expect_reason(struct __test_metadata *_metadata, struct undo_log *undo,
			  const struct gpu *importer, __u32 flags, const char *reason)
{
	if (!start_tracing_or_skip(_metadata, undo))
		return;
	ASSERT_EQ(0, import_by(importer, INNER, 1, flags));
	expect_event(_metadata, importer, reason);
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
	struct child child;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(child_start(&child, 0, NR_PAGES));
	expect_reason(_metadata, &self->undo, &rig.importer, WRITE_FAULT,
		      unless_no_route("read_only"));
	EXPECT_TRUE(child_sees_data(&child));
}

TEST_F(p2p, upgrade_is_not_traced)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	expect_reason(_metadata, &self->undo, &rig.importer, WRITE_FAULT,
		      unless_no_route(NULL));
}

TEST_F(p2p, userfaultfd)
{
	struct tracker tracker;
	int uffd;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	uffd = tracking_start(&write_tracking);
	if (uffd < 0)
		SKIP(return, "needs userfaultfd write protection");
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

TEST_F(p2p, page_that_may_not_migrate_is_not_traced)
{
	ASSERT_TRUE(fill_on(&rig.partial, TESTGPU_FROM_TOP));
	expect_reason(_metadata, &self->undo, &rig.importer,
		      WRITE_FAULT | TESTGPU_IMPORT_NO_MIGRATE, NULL);
}

static void *import_inner(void *unused)
{
	return (void *)(long)import(INNER, 1, READ_FAULT);
}

TEST_F(p2p, gives_the_id_of_the_process_and_not_of_the_thread)
{
	pthread_t thread;
	void *ret;

	ASSERT_TRUE(fill_on(&rig.partial, TESTGPU_FROM_TOP));
	if (!start_tracing_or_skip(_metadata, &self->undo))
		return;

	ASSERT_EQ(0, pthread_create(&thread, NULL, import_inner, NULL));
	ASSERT_EQ(0, pthread_join(thread, &ret));
	ASSERT_EQ(NULL, ret);
	expect_event(_metadata, &rig.importer, "outside_window");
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
