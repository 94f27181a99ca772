/* SPDX-License-Identifier: GPL-2.0 */
/* Changes to sysfs, procfs and debugfs that must not outlast a test. */
#ifndef HMM_P2P_SETTINGS_H
#define HMM_P2P_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

/* Writes that undo a test's changes, in the order of those changes. */
struct undo_log {
	struct {
		char path[128];
		char value[128];
	} writes[16];
	size_t count;
};

bool file_read(const char *path, char *text, size_t size);
bool file_write(const char *path, const char *text);

void undo_log_add(struct undo_log *log, const char *path, const char *value);
void undo_log_replay(struct undo_log *log);
bool setting_change(struct undo_log *log, const char *path, const char *value);

#endif
