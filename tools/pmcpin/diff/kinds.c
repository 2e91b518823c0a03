// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "data/trace.h"
#include "profile/profile.h"
#include "util/perf_output.h"
#include "util/text.h"
#include "kinds.h"

/* A FIFO with a name is left alone: its writer would see this reader come and go. */
static ssize_t peek(const char *path, const struct stat *file, char *start, size_t size)
{
	bool is_input = !strcmp(path, "-");
	ssize_t got = -1;
	struct stat own;
	int fd, copy[2];

	if (pipe(copy))
		return -1;
	fstat(copy[0], &own);
	if (S_ISREG(file->st_mode) || file->st_dev == own.st_dev) {
		fd = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
		if (fd >= 0 && S_ISREG(file->st_mode))
			got = pread(fd, start, size, lseek(fd, 0, SEEK_CUR));
		else if (fd >= 0 && tee(fd, copy[1], size, 0) > 0)
			got = read(copy[0], start, size);
		if (fd >= 0)
			close(fd);
	}
	close(copy[0]);
	close(copy[1]);
	return got;
}

static enum kind kind_of(const char *path, const char *name)
{
	char start[BUFSIZ] = "";
	const char *at = start;
	struct stat file;

	if (strcmp(path, "-") ? stat(path, &file) : fstat(STDIN_FILENO, &file))
		die("cannot read %s: %s; check the path", name, strerror(errno));
	if (is_trace(path))
		return TRACES;
	if (S_ISREG(file.st_mode) && strcmp(path, "-") != 0 && is_profile(path))
		die("%s is from pmcpin record, and has no percentiles; see it with pmcpin report",
		    name);
	if (peek(path, &file, start, sizeof(start) - 1) <= 0)
		return UNKNOWN_KIND;
	at += bom_length(at, name);
	refuse_perf_output(at, name);
	at += strspn(at, "[ \t\r\n");
	return !*at ? UNKNOWN_KIND : *at == '{' ? RESULTS : RECORDINGS;
}

enum kind kind_of_both(char **paths)
{
	static const char *const words[] = {
		[UNKNOWN_KIND] = "no folder of rings",
		[RESULTS] = "JSON",
		[RECORDINGS] = "a recording or a log",
		[TRACES] = "a trace",
	};
	AUTO_FREE char *old_name = printable(strcmp(paths[0], "-") ? paths[0] : "standard input");
	AUTO_FREE char *new_name = printable(strcmp(paths[1], "-") ? paths[1] : "standard input");
	enum kind old = kind_of(paths[0], old_name), new = UNKNOWN_KIND;
	struct stat file;

	/* The writer of a second pipe may be waiting for the first to be read. */
	if (!old || old == TRACES || (!stat(paths[1], &file) && !S_ISFIFO(file.st_mode)))
		new = kind_of(paths[1], new_name);
	if (old != new && ((old && new) || old == TRACES || new == TRACES))
		die("%s is %s, but %s is %s; give two results, two recordings or two traces",
		    old_name, words[old], new_name, words[new]);
	return old ?: new ?: RESULTS;
}
