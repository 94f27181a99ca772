// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "kselftest.h"
#include "settings.h"

bool file_read(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "r");
	bool ok;

	if (!file)
		return false;
	text[fread(text, 1, size - 1, file)] = '\0';
	ok = !ferror(file);
	fclose(file);
	return ok;
}

bool file_write(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool ok;

	if (fd < 0)
		return false;
	ok = write(fd, text, strlen(text)) == (ssize_t)strlen(text);
	close(fd);
	return ok;
}

void undo_log_add(struct undo_log *log, const char *path, const char *value)
{
	size_t i = log->count;

	assert(i < ARRAY_SIZE(log->writes));
	snprintf(log->writes[i].path, sizeof(log->writes[i].path), "%s", path);
	snprintf(log->writes[i].value, sizeof(log->writes[i].value), "%s", value);
	log->count++;
}

/* A write may fail: the test may have undone the change itself. */
void undo_log_replay(struct undo_log *log)
{
	while (log->count) {
		log->count--;
		file_write(log->writes[log->count].path, log->writes[log->count].value);
	}
}

bool setting_change(struct undo_log *log, const char *path, const char *value)
{
	char old[sizeof(log->writes[0].value)];

	if (!file_read(path, old, sizeof(old)))
		return false;
	undo_log_add(log, path, old);
	return file_write(path, value);
}
