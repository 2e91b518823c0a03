// SPDX-License-Identifier: MIT
/* A thread takes time alone if its events fail, so they are tried here first, and closed again. */
#include <string.h>
#include <unistd.h>

#include "backend.h"
#include "launch/confine.h"
#include "node/holders.h"
#include "node/probe.h"
#include "node/sharing.h"
#include "userlib/core/fallback.h"
#include "userlib/events/file.h"
#include "util/text.h"

#define SIMPLEST "instructions"

static char *join_events(const struct event_options *options)
{
	char *events = NULL;

	for (size_t i = 0; i < options->nr; i++) {
		AUTO_FREE char *text = NULL;
		const char *argument = options->given[i].argument;
		struct pmcpin_error why;
		bool empty = true;
		int err;

		if (options->given[i].letter == 'e') {
			append(&events, ",", "%s", argument);
			continue;
		}
		text = pmcpin_read_text(argument, &err, &why);
		if (!text)
			die("%s: %s", printable(argument), why.text);
		for (char *rest = text, *line; (line = pmcpin_next_line(&rest)); empty &= !*line)
			if (*line)
				append(&events, ",", "%s", line);
		if (empty)
			die("%s: the file has no event; put one on each line", printable(argument));
	}
	return events;
}

/* As a thread of the command will. Returns the back end, or -1; @why then has the reason. */
static int try_events(const char *events, uint64_t flags, struct pmcpin_error *why, char **reason)
{
	struct pmcpin_set *set;
	int backend;

	if (pmcpin_open(&set, events, PMCPIN_STOPPED | flags, why))
		return -1;
	for (unsigned int i = 0; i < pmcpin_count(set); i++)
		if (pmcpin_ecx(set, i) == PMCPIN_METRICS)
			die("a marker cannot read the metrics register; leave out '%s'",
			    printable(pmcpin_name(set, i)));
	backend = set->backend;
	if (reason)
		*reason = printable(pmcpin_backend_reason(set));
	pmcpin_close(set);
	return backend;
}

/* Returns whether the module is to count. */
static bool confine(struct launch *launch, const char *forced)
{
	int fd = !*forced || !strcmp(forced, "module") ? pmcpin_device_open(NULL) : -1;
	struct cpus affinity = get_affinity(), perfs = find_sharing().perfs;

	perfs = cpus_both(&perfs, &affinity);
	if (fd >= 0) {
		close(fd);
		pmcpin_cpu_free(confine_command(launch, true));
	} else if (*forced ? !strcmp(forced, "perf") : cpus_count(&perfs)) {
		pmcpin_cpu_free(confine_to_perf(launch, true));
	}
	return fd >= 0;
}

static char *default_events(int backend)
{
	char *events = must(strdup(SIMPLEST ",branches,cycles"));
	struct pmcpin_error why;

	while (strchr(events, ',') && try_events(events, PMCPIN_OPTIONAL, &why, NULL) != backend)
		*strrchr(events, ',') = '\0';
	return events;
}

static __attribute__((noreturn)) void refuse(const struct pmcpin_error *why)
{
	complain_of_refusal(why);
	exit(EXIT_UNMEASURED);
}

char *choose_events(struct launch *launch, bool *counted)
{
	char *events = join_events(&launch->events);
	bool by_module = confine(launch, getenv("PMCPIN_BACKEND") ?: "");
	struct cpus home = get_affinity();
	AUTO_FREE char *reason = NULL;
	struct pmcpin_error why;
	int best, backend;

	if (cpus_count(&launch->cpus))
		move_to(launch->cpus);
	best = try_events(SIMPLEST, PMCPIN_OPTIONAL, &why, NULL);
	/* On a hybrid, say, the module has a better answer than going on without it. */
	if (best < 0 || (by_module && best != BACKEND_MODULE &&
			 try_events(events ?: SIMPLEST, 0, &why, NULL) < 0 &&
			 why.reason != PMCPIN_REASON_WATCHDOG))
		refuse(&why);
	events = events ?: default_events(best);
	backend = try_events(events, PMCPIN_OPTIONAL, &why, &reason);
	if (backend < 0 || backend > best) {
		/* Only that back end's refusal. */
		setenv("PMCPIN_BACKEND", best == BACKEND_MODULE ? "module" : "perf", 1);
		if (backend >= 0)
			try_events(events, PMCPIN_OPTIONAL, &why, NULL);
		refuse(&why);
	}
	move_to(home);
	if (backend != BACKEND_MODULE)
		complain("%s (%s)",
			 backend == BACKEND_PERF ? "counting through perf" : "recording time alone",
			 reason);
	*counted = backend != BACKEND_NONE;
	return events;
}
