// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpus.h"
#include "module.h"
#include "settings.h"

#define PARAMETERS_SIZE 256

static bool was_loaded;
static char first_parameters[PARAMETERS_SIZE];

bool module_is_loaded(void)
{
	return !access("/sys/module/pmcpin/initstate", F_OK);
}

int module_load(const char *parameters)
{
	const char *path = getenv("PMCPIN_MODULE");
	int fd, error;

	if (!disruptive())
		return -EPERM;
	if (!path)
		return -ENOENT;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	error = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;
	close(fd);
	return error;
}

int module_hold(unsigned int cpus)
{
	int error = module_is_loaded() ? module_unload() : 0;
	char parameters[2 * PARAMETERS_SIZE];

	sprintf(parameters, "%scpus=", first_parameters);
	for (; cpus; cpus &= cpus - 1)
		sprintf(strchr(parameters, '\0'), "%d,", cpu_number(__builtin_ctz(cpus)));
	return error ?: module_load(parameters);
}

int module_load_logged(const char *parameters, char *line, size_t size)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC), error;
	char record[8192];
	ssize_t length;

	line[0] = '\0';
	if (log < 0)
		return -errno;
	lseek(log, 0, SEEK_END);
	error = module_load(parameters);

	while ((length = read(log, record, sizeof(record) - 1)) > 0) {
		const char *text;

		record[length] = '\0';
		text = strstr(record, ";pmcpin: ");
		/* That line is the kernel's. */
		if (text && !strstr(text, "invalid for parameter"))
			snprintf(line, size, "%.*s", (int)strcspn(text + 1, "\n"), text + 1);
	}
	close(log);
	return error;
}

int module_unload(void)
{
	if (!disruptive())
		return -EPERM;
	return syscall(SYS_delete_module, "pmcpin", O_NONBLOCK) ? -errno : 0;
}

static void read_parameters(char text[PARAMETERS_SIZE])
{
	size_t length = 0;
	char value[32];
	glob_t files;

	text[0] = '\0';
	if (glob("/sys/module/pmcpin/parameters/*", 0, NULL, &files))
		return;
	for (char **path = files.gl_pathv; *path && length < PARAMETERS_SIZE; path++) {
		if (!setting_read(*path, value, sizeof(value)))
			length += snprintf(text + length, PARAMETERS_SIZE - length, "%s=%s ",
					   strrchr(*path, '/') + 1, value);
	}
	globfree(&files);
}

const char *module_parameters(void)
{
	return first_parameters;
}

int module_restore(void)
{
	char parameters[PARAMETERS_SIZE];
	int error;

	read_parameters(parameters);
	if (module_is_loaded() == was_loaded && !strcmp(parameters, first_parameters))
		return 0;
	error = module_is_loaded() ? module_unload() : 0;
	return error || !was_loaded ? error : module_load(first_parameters);
}

static __attribute__((constructor)) void note_module(void)
{
	was_loaded = module_is_loaded();
	read_parameters(first_parameters);
}
