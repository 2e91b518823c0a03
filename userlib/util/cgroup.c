// SPDX-License-Identifier: MIT
/* Finding the cgroups that limit the calling thread. */
#include <stdlib.h>
#include <string.h>

#include "cgroup.h"
#include "input.h"

static bool lists(const char *list, const char *word)
{
	for (size_t length;; list += length + 1) {
		length = strcspn(list, ",");
		if (length == strlen(word) && !strncmp(list, word, length))
			return true;
		if (!list[length])
			return false;
	}
}

static void walk_up(const char *point, const char *below, cgroup_visitor *visit, void *context)
{
	char *folder, *name;

	if (asprintf(&folder, "%s%s", point, below) < 0)
		return;
	name = folder + strlen(point);
	for (char *end = name + strlen(name); end; end = strrchr(name, '/')) {
		*end = '\0';
		visit(folder, name, context);
	}
	free(folder);
}

/* A line of mountinfo is ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS. */
static void walk_mounts(const char *controller, const char *cgroup, cgroup_visitor *visit,
			void *context)
{
	LINES(mounts, fopen("/proc/thread-self/mountinfo", "re"));

	for (char *line; (line = pmcpin_lines_next(&mounts));) {
		char *tail = strstr(line, " - "), *root = NULL, *point, *type;
		const char *below = cgroup;

		if (!tail)
			continue;
		tail += strlen(" - ");
		type = strsep(&tail, " ");
		strsep(&tail, " ");
		for (int field = 0; field < 4; field++)
			root = strsep(&line, " ");
		point = strsep(&line, " ");
		if (!tail || !point || strcmp(type, *controller ? "cgroup" : "cgroup2") != 0 ||
		    (*controller && !lists(tail, controller)))
			continue;
		/* A container may have only its own part of the tree. */
		if (strcmp(root, "/") != 0 && !strncmp(cgroup, root, strlen(root)))
			below += strlen(root);
		walk_up(point, below, visit, context);
	}
}

void pmcpin_walk_cgroups(const char *controller, cgroup_visitor *visit, void *context)
{
	LINES(cgroups, fopen("/proc/thread-self/cgroup", "re"));

	/* A line is ID:CONTROLLERS:PATH. */
	for (char *rest, *controllers; (rest = pmcpin_lines_next(&cgroups));) {
		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (rest && lists(controllers, controller))
			walk_mounts(controller, rest, visit, context);
	}
}
