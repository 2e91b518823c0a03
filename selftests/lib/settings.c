// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine.h"
#include "settings.h"

#define MAX_CHANGES 256
#define ONLINE	    "/sys/devices/system/cpu/cpu%d/online"

/* Some bytes of a file. An MSR is the 8 bytes at its number in the CPU's device. */
struct value {
	char path[128];
	off64_t offset;
	size_t size;
	char bytes[128];
};

/* Shared by all processes of the program, so that it outlives the one that is killed. */
static struct journal {
	pid_t program;
	unsigned int nr;
	struct value found[MAX_CHANGES];
} *journal;

/* Some files in debugfs refuse any seek, and so pread() too. */
static bool seek(int fd, off64_t offset)
{
	return !offset || lseek64(fd, offset, SEEK_SET) >= 0;
}

static int load(struct value *value)
{
	int fd = open(value->path, O_RDONLY | O_CLOEXEC), error;
	ssize_t size;

	if (fd < 0)
		return -errno;
	size = seek(fd, value->offset) ? read(fd, value->bytes, value->size) : -1;
	error = size < 0 ? -errno : 0;
	value->size = size;
	close(fd);
	return error;
}

static int store(const struct value *place, const void *bytes, size_t size)
{
	int fd = open(place->path, O_WRONLY | O_CLOEXEC), error;

	if (fd < 0)
		return -errno;
	error = !seek(fd, place->offset) || write(fd, bytes, size) < 0 ? -errno : 0;
	close(fd);
	return error;
}

static bool is_recorded(const struct value *place)
{
	for (unsigned int i = 0; i < journal->nr; i++) {
		if (!strcmp(journal->found[i].path, place->path) &&
		    journal->found[i].offset == place->offset)
			return true;
	}
	return false;
}

static int change(struct value place, const void *bytes, size_t size)
{
	int error;

	if (!disruptive())
		return -EPERM;
	if (is_recorded(&place))
		return store(&place, bytes, size);
	if (journal->nr == MAX_CHANGES)
		return -ENOSPC;

	error = load(&place);
	if (error)
		return error;
	journal->found[journal->nr++] = place;
	error = store(&place, bytes, size);
	if (error)
		journal->nr--;
	return error;
}

static struct value file_place(const char *path)
{
	struct value place = { .size = sizeof(place.bytes) - 1 };

	snprintf(place.path, sizeof(place.path), "%s", path);
	return place;
}

static struct value msr_place(int cpu, uint32_t msr)
{
	struct value place = { .offset = msr, .size = sizeof(uint64_t) };

	snprintf(place.path, sizeof(place.path), "/dev/cpu/%d/msr", cpu);
	return place;
}

int setting_read(const char *path, char *text, size_t size)
{
	struct value value = file_place(path);
	int error = load(&value);

	snprintf(text, size, "%.*s", (int)strcspn(value.bytes, "\n"), value.bytes);
	return error;
}

int setting_change(const char *path, const char *text)
{
	return change(file_place(path), text, strlen(text));
}

bool watchdog_change(const char *text)
{
	return !setting_change(NMI_WATCHDOG, text) || !in_test_machine();
}

int msr_read(int cpu, uint32_t msr, uint64_t *value)
{
	struct value found = msr_place(cpu, msr);
	int error = load(&found);

	memcpy(value, found.bytes, sizeof(*value));
	return error;
}

int msr_change(int cpu, uint32_t msr, uint64_t value)
{
	return change(msr_place(cpu, msr), &value, sizeof(value));
}

int online_change(int cpu, bool online)
{
	char path[64];

	snprintf(path, sizeof(path), ONLINE, cpu);
	return setting_change(path, online ? "1" : "0");
}

bool can_go_offline(int cpu)
{
	char path[64];

	snprintf(path, sizeof(path), ONLINE, cpu);
	return !access(path, W_OK);
}

/* These files do not read as they are written, so they stay out of the journal. */
int suspend_machine(void)
{
	struct value depth = file_place("/sys/power/mem_sleep");
	struct value state = file_place("/sys/power/state");

	if (!in_test_machine() || !disruptive())
		return -EPERM;
	return store(&depth, "deep", 4) ?: store(&state, "mem", 3);
}

int settings_restore(void)
{
	int result = 0;

	for (; journal->nr; journal->nr--) {
		const struct value *found = &journal->found[journal->nr - 1];
		int error = store(found, found->bytes, found->size);

		if (error) {
			fprintf(stderr, "# cannot restore %s: %s\n", found->path, strerror(-error));
			result = error;
		}
	}
	return result;
}

static __attribute__((constructor)) void open_journal(void)
{
	journal = mmap(NULL, sizeof(*journal), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (journal == MAP_FAILED)
		err(1, "cannot map the journal of settings");
	journal->program = getpid();
}

static __attribute__((destructor)) void close_journal(void)
{
	if (getpid() == journal->program)
		settings_restore();
}
