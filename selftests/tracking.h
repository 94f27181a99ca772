/* SPDX-License-Identifier: GPL-2.0 */
/* userfaultfd on the rig's buffer. */
#ifndef HMM_P2P_TRACKING_H
#define HMM_P2P_TRACKING_H

#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdbool.h>
#include <linux/types.h>

/* One way in which userfaultfd tracks accesses to present pages. */
struct tracking {
	__u64 feature;
	__u64 register_mode;
	unsigned long protect_cmd;
	__u64 protect_mode;
	__u64 fault_flag;
	__u32 tracked_import;
};

extern const struct tracking write_tracking;
extern const struct tracking access_tracking;

/* A thread that records one fault, and then lifts the protection. */
struct tracker {
	int uffd;
	const struct tracking *tracking;
	pthread_t thread;
	struct uffd_msg fault;
};

int tracking_start(const struct tracking *tracking);
int tracking_protect(int uffd, const struct tracking *tracking, bool protect);
int tracker_start(struct tracker *tracker, int uffd, const struct tracking *tracking);
bool tracker_stop(struct tracker *tracker);

#endif
