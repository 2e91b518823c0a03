// SPDX-License-Identifier: MIT
/* The file that counts the threads whose rings a folder lacks. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"
#include "ring.h"

static int open_missing(const char *folder, const char *subfolder, int flags)
{
	AUTO_FREE char *path = format_text("%s/%s/" TRACE_MISSING, folder, subfolder);

	return open(path, flags | O_CLOEXEC | O_NONBLOCK, 0644);
}

/* pmcpin trace saves it before it removes the live folder. */
struct missing read_missing(const char *folder)
{
	int fd = open_missing(folder, LIVE_FOLDER, O_RDONLY);
	struct missing missing = {};

	if (fd < 0)
		fd = open_missing(folder, ".", O_RDONLY);
	if (fd < 0)
		return missing;
	if (!read(fd, &missing, sizeof(missing)))
		missing.nr[MISSING_NO_ROOM] = 1;
	close(fd);
	return missing;
}

int write_missing(const char *folder, struct missing missing)
{
	int fd = open_missing(folder, ".", O_WRONLY | O_CREAT | O_EXCL);

	if (fd < 0)
		return errno;
	errno = ENOSPC;
	return (write(fd, &missing, sizeof(missing)) != sizeof(missing)) | close(fd) ? errno : 0;
}

const char *missing_name(enum trace_missing why)
{
	return why == MISSING_DELETED ? "deleted" : "no-ring";
}

char *missing_text(enum trace_missing why, uint64_t nr)
{
	static const char *const causes[NR_MISSING] = {
		[MISSING_NO_ROOM] = "there was no room for a ring; " TRACE_CURE_NO_ROOM,
		[MISSING_DENIED] = "the folder was not writable; " TRACE_CURE_DENIED,
		[MISSING_FAILED] = "no ring could be made; see the program's standard error",
		[MISSING_DELETED] = "a flight recorder deletes the oldest rings of ended threads",
	};

	return format_text("%s thread%s missing, as %s", with_commas(nr).text,
			   nr == 1 ? " is" : "s are", causes[why]);
}
