// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rig.h"
#include "tracking.h"

const struct tracking write_tracking = {
	.feature = UFFD_FEATURE_PAGEFAULT_FLAG_WP,
	.register_mode = UFFDIO_REGISTER_MODE_WP,
	.protect_cmd = UFFDIO_WRITEPROTECT,
	.protect_mode = UFFDIO_WRITEPROTECT_MODE_WP,
	.fault_flag = UFFD_PAGEFAULT_FLAG_WP,
	.tracked_import = WRITE_FAULT,
};

const struct tracking access_tracking = {
	.feature = UFFD_FEATURE_RWP,
	.register_mode = UFFDIO_REGISTER_MODE_RWP,
	.protect_cmd = UFFDIO_RWPROTECT,
	.protect_mode = UFFDIO_RWPROTECT_MODE_RWP,
	.fault_flag = UFFD_PAGEFAULT_FLAG_RWP,
	.tracked_import = READ_FAULT,
};

int tracking_protect(int uffd, const struct tracking *tracking, bool protect)
{
	/* struct uffdio_rwprotect has the same layout. */
	struct uffdio_writeprotect args = {
		.range = { (uintptr_t)rig.buffer, BUFFER_SIZE },
		.mode = protect ? tracking->protect_mode : 0,
	};

	return ioctl(uffd, tracking->protect_cmd, &args);
}

/* Protect the buffer. Returns the userfaultfd, or -1 if the kernel lacks the feature. */
int tracking_start(const struct tracking *tracking)
{
	struct uffdio_api api = { .api = UFFD_API, .features = tracking->feature };
	struct uffdio_register registration = {
		.range = { (uintptr_t)rig.buffer, BUFFER_SIZE },
		.mode = tracking->register_mode,
	};
	int uffd = syscall(__NR_userfaultfd, O_CLOEXEC);

	if (uffd < 0 || ioctl(uffd, UFFDIO_API, &api) ||
	    ioctl(uffd, UFFDIO_REGISTER, &registration))
		return -1;
	if (tracking_protect(uffd, tracking, true)) {
		printf("# userfaultfd cannot protect the buffer: %m\n");
		abort();
	}
	return uffd;
}

static void *answer_fault(void *arg)
{
	struct tracker *tracker = arg;

	if (read(tracker->uffd, &tracker->fault, sizeof(tracker->fault)) > 0)
		tracking_protect(tracker->uffd, tracker->tracking, false);
	return NULL;
}

int tracker_start(struct tracker *tracker, int uffd, const struct tracking *tracking)
{
	*tracker = (struct tracker){ .uffd = uffd, .tracking = tracking };
	return pthread_create(&tracker->thread, NULL, answer_fault, tracker);
}

/* Returns whether there was a fault. */
bool tracker_stop(struct tracker *tracker)
{
	pthread_cancel(tracker->thread);
	pthread_join(tracker->thread, NULL);
	return tracker->fault.event == UFFD_EVENT_PAGEFAULT;
}
