// SPDX-License-Identifier: MIT
/* Finds the files that a command inherits for reading, and resets them before each run. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inputs.h"
#include "node/sysroot.h"
#include "replay.h"
#include "util/signals.h"
#include "util/text.h"

#define FROM_A_FILE "redirect its input from a file"

enum treatment {
	LEFT_ALONE,
	REWOUND,
	REPLAYED,
	DUPLICATED, /* it is the same pipe as an earlier one */
	WATCHED,    /* a terminal, which no other file can stand in for */
};

struct input {
	int fd, access;
	struct stat file;
	enum treatment treatment;
	off_t offset;	      /* REWOUND */
	struct replay replay; /* REPLAYED */
	int original;	      /* DUPLICATED */
	int watch;	      /* WATCHED: an inotify instance */
	bool foreground;      /* WATCHED: as the run began */
};

/* Our own files are closed by exec, and so is the placeholder for a closed standard input. */
static void add_input(struct inputs *inputs, int fd)
{
	struct input input = { .fd = fd, .access = fcntl(fd, F_GETFL) & O_ACCMODE };

	if (!fcntl(fd, F_GETFD) && !fstat(fd, &input.file))
		*APPEND(inputs->list, inputs->nr) = input;
}

static enum treatment treat_pipe(const struct inputs *inputs, struct input *input)
{
	enum treatment treatment = REPLAYED;

	for (const struct input *other = inputs->list; other < inputs->list + inputs->nr; other++) {
		if (other->file.st_dev != input->file.st_dev ||
		    other->file.st_ino != input->file.st_ino)
			continue;
		if (other->treatment == REPLAYED) {
			input->original = other->fd;
			return DUPLICATED;
		}
		/* With both ends it is no input, but a channel such as make's jobserver. */
		if (other->access != O_RDONLY && input->fd != STDIN_FILENO)
			treatment = LEFT_ALONE;
	}
	return treatment;
}

/* After su, the terminal is another user's, and may not be watched. */
static enum treatment treat_terminal(struct input *input)
{
	input->watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (inotify_add_watch(input->watch, "/proc/self/fd/0", IN_ACCESS) >= 0)
		return WATCHED;
	if (isatty(STDERR_FILENO))
		complain("note: the terminal cannot be watched, so each run's input is empty");
	close(STDIN_FILENO);
	if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
		die("cannot open /dev/null: %s; " FROM_A_FILE, strerror(errno));
	return LEFT_ALONE;
}

/* Inputs other than the standard one come from 3<FILE or <(COMMAND), for example. */
static enum treatment treat(const struct inputs *inputs, struct input *input)
{
	bool standard = input->fd == STDIN_FILENO;

	if (standard ? input->access == O_WRONLY : input->access != O_RDONLY)
		return LEFT_ALONE;
	if (S_ISFIFO(input->file.st_mode) || S_ISSOCK(input->file.st_mode))
		return treat_pipe(inputs, input);
	input->offset = lseek(input->fd, 0, SEEK_CUR);
	if (input->offset >= 0)
		return REWOUND;
	return standard && errno == ESPIPE ? treat_terminal(input) : LEFT_ALONE;
}

void find_inputs(struct inputs *inputs)
{
	int *fds = node_numbers("/proc/self/fd");

	*inputs = (struct inputs){};
	add_input(inputs, STDIN_FILENO);
	for (int *fd = fds; fd && *fd >= 0; fd++) {
		if (*fd > STDERR_FILENO)
			add_input(inputs, *fd);
	}
	free(fds);
	for (unsigned int i = 0; i < inputs->nr; i++)
		inputs->list[i].treatment = treat(inputs, &inputs->list[i]);
}

/* A terminal that is not our controlling terminal has no background. */
static bool in_foreground(const struct input *input)
{
	pid_t group = tcgetpgrp(input->fd);

	return group < 0 || group == getpgrp();
}

static bool was_read(const struct input *input)
{
	struct inotify_event event;
	bool found = false;

	while (read(input->watch, &event, sizeof(event)) > 0)
		found |= event.mask & IN_ACCESS;
	return found;
}

static bool rewind_input(struct input *input)
{
	switch (input->treatment) {
	case REWOUND:
		return lseek(input->fd, input->offset, SEEK_SET) >= 0;
	case REPLAYED:
		return start_replay(&input->replay, input->fd, S_ISSOCK(input->file.st_mode));
	case DUPLICATED:
		return dup2(input->original, input->fd) >= 0;
	case WATCHED:
		was_continued();
		input->foreground = in_foreground(input);
		was_read(input);
		return true;
	default:
		return true;
	}
}

static struct short_text name_of(const struct input *input)
{
	struct short_text name = { "standard input" };

	if (input->fd != STDIN_FILENO)
		sprintf(name.text, "/dev/fd/%d", input->fd);
	return name;
}

bool rewind_inputs(struct inputs *inputs, struct problems *problems)
{
	for (struct input *input = inputs->list; input < inputs->list + inputs->nr; input++) {
		if (rewind_input(input))
			continue;
		add_problem(problems, "input", FROM_A_FILE, "%s cannot be given to each run (%s)",
			    name_of(input).text, strerror(errno));
		return false;
	}
	return true;
}

/* A change does not matter if the command has not read the file. */
static bool has_changed(const struct input *input)
{
	const struct stat *then = &input->file;
	struct stat now;

	return S_ISREG(then->st_mode) && lseek(input->fd, 0, SEEK_CUR) != input->offset &&
	       !fstat(input->fd, &now) &&
	       (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

/* While we are in the background or stopped, it is the shell that reads. */
static bool was_read_by_us(const struct input *input)
{
	return was_read(input) && input->foreground && in_foreground(input) && !was_continued();
}

void check_inputs(struct inputs *inputs, struct problems *problems)
{
	for (unsigned int i = inputs->nr; i--;) {
		struct input *input = &inputs->list[i];

		if (input->treatment == REWOUND && has_changed(input))
			add_problem(problems, "input", "give it a copy that nothing writes to",
				    "%s is a file that changed, so the runs' input differs",
				    name_of(input).text);
		if (input->treatment == REPLAYED && !stop_replay(&input->replay))
			add_problem(problems, "input", FROM_A_FILE,
				    "%s gave more than can be kept (%d MiB at most)",
				    name_of(input).text, REPLAY_MAX_MIB);
		if (input->treatment == WATCHED && was_read_by_us(input))
			add_problem(problems, "input", FROM_A_FILE " or /dev/null",
				    "the terminal was read during a run, and cannot be read again");
	}
}
