// SPDX-License-Identifier: MIT
/* A thread takes time alone if its events fail, so they are tried here first, and closed again. */
#include <string.h>
#include <unistd.h>

#include "backend.h"
#include "launch/confine.h"
#include "launch/likwid.h"
#include "launch/operands.h"
#include "node/holders.h"
#include "node/probe.h"
#include "node/sharing.h"
#include "userlib/core/fallback.h"
#include "userlib/events/file.h"
#include "util/text.h"

#define SIMPLEST "instructions"

/* Unless it is there already. Without a @cpu, only its own spelling tells. */
static void add_once(char **events, const struct pmcpin_cpu *cpu, const char *event)
{
	AUTO_FREE char *all = format_text(",%s,", *events ?: "");
	AUTO_FREE char *one = format_text(",%s,", event);

	if (!strcasestr(all, one) && !(*events && cpu && has_operand(cpu, *events, event)))
		append(events, ",", "%s", event);
}

static void add_file(char **events, struct event_options *options, const struct pmcpin_cpu *cpu,
		     const char *path)
{
	AUTO_FREE char *text = read_event_file(path);
	AUTO_FREE char *group = NULL;
	bool empty = true;

	if (is_likwid_group(text))
		group = read_likwid_group(options, path, text, cpu, FOR_RDPMC);
	for (char *rest = group ?: text, *line; (line = pmcpin_next_line(&rest)); empty &= !*line) {
		if (group)
			add_once(events, cpu, line);
		else if (*line)
			append(events, ",", "%s", line);
	}
	if (empty)
		die("%s: the file has no event; put one on each line", printable(path));
}

/* A formula may also use what every trace has, and self_EVENT. */
static void add_operand(char **events, const struct pmcpin_cpu *cpu, const char *name)
{
	static const char *const given[] = { "tsc_ticks", "duration_time", "kernel_entries",
					     "switches",  "tag",	   "depth" };

	if (!strncasecmp(name, "self_", strlen("self_")))
		name += strlen("self_");
	for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
		if (!strcasecmp(name, given[i]))
			return;
	}
	add_once(events, cpu, name);
}

static char *join_events(struct event_options *options)
{
	struct metrics *metrics = &options->metrics;
	struct tables tables = {};
	struct pmcpin_cpu *cpu;
	char *events = NULL;

	if (!pmcpin_cpu_new(&cpu, NULL, NULL))
		tables = tables_of(cpu, 0);
	options->with_metrics = true;
	for (size_t i = 0; i < options->nr; i++) {
		if (options->given[i].letter == 'e')
			append(&events, ",", "%s", options->given[i].argument);
		else
			add_file(&events, options, cpu, options->given[i].argument);
	}
	print_skipped(stderr, &options->refusals);
	resolve_metrics(metrics, &tables);
	for (const struct metric *each = metrics->list; each < metrics->list + metrics->nr;
	     each++) {
		for (unsigned int i = 0; i < each->formula.nr_operands; i++)
			add_operand(&events, cpu, each->formula.operands[i]);
	}
	pmcpin_cpu_free(cpu);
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
	bool by_module = confine(launch, getenv("PMCPIN_BACKEND") ?: "");
	struct cpus home = get_affinity();
	AUTO_FREE char *reason = NULL;
	struct pmcpin_error why;
	int best, backend;
	char *events;

	if (cpus_count(&launch->cpus))
		move_to(launch->cpus);
	events = join_events(&launch->events);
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
