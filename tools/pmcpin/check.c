// SPDX-License-Identifier: MIT
/* pmcpin check: is this node fit to measure on? */
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "node/advice.h"
#include "node/identity.h"
#include "node/node.h"
#include "node/probe.h"
#include "subcommands.h"
#include "util/text.h"
#include "node/trial.h"
#include "util/words.h"

static const char help[] =
	"usage: pmcpin check [-C LIST] [--json] [--sysroot DIR]\n\n"
	"Is this node fit to measure on? Look at its settings, and give a fix for each that\n"
	"is in the way or adds noise. Then count a known loop on every counter of every CPU,\n"
	"across switches and migrations. No setting is changed.\n\n"
	"  -C, --cpu=LIST         count on these CPUs only, and advise for them\n"
	"  -j, --json             print JSON, with every count\n"
	"      --sysroot=DIR      advise on a copy of a node's /proc and /sys; count nothing\n"
	"  -h, --help             show this\n\n"
	"The exit status is 1 if counting is wrong or impossible, and 2 for a mistake in the\n"
	"arguments. Otherwise it is 0, whatever the advice.\n\n"
	"Examples:\n"
	"  sudo pmcpin check                 as root, it sees every process\n"
	"  pmcpin check -C 2-3,6\n"
	"  pmcpin check --json >node.json    for a bug report\n";

enum {
	OPTION_SYSROOT = 256,
};

static const struct option options[] = {
	{ "cpu", required_argument, NULL, 'C' },
	{ "json", no_argument, NULL, 'j' },
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT },
	{ "help", no_argument, NULL, 'h' },
	{},
};

/**
 * struct plan - what to check
 * @live: the node is this machine, not a copy
 * @quiet: the CPUs to advise for
 * @counted: the CPUs to count on
 * @info: the module's answer, or NULL
 */
struct plan {
	bool live;
	struct cpus quiet, counted;
	const struct pmcpin_info *info;
};

/* Isolated CPUs are in nobody's affinity until asked for. The kernel applies the cpuset. */
static struct cpus reachable_cpus(void)
{
	struct cpus before = { 0 }, reachable = { 0 }, all;

	memset(&all, 0xff, sizeof(all));
	if (sched_getaffinity(0, sizeof(before), (cpu_set_t *)&before))
		die("cannot get the CPU affinity (%s); run this outside the sandbox",
		    strerror(errno));
	sched_setaffinity(0, sizeof(all), (cpu_set_t *)&all);
	sched_getaffinity(0, sizeof(reachable), (cpu_set_t *)&reachable);
	sched_setaffinity(0, sizeof(before), (cpu_set_t *)&before);
	return reachable;
}

static void choose_cpus(struct plan *plan, const char *list)
{
	struct cpus usable = node_cpus(SYS_CPU "/online"), others;

	if (plan->live)
		usable = reachable_cpus();
	else if (!cpus_count(&usable))
		die("'%s' has no " SYS_CPU "/online; name the top folder of a copy of a node",
		    node_root);

	if (!list) {
		plan->quiet = default_quiet_cpus();
		plan->counted = usable;
		return;
	}
	if (!cpus_parse(&plan->quiet, list))
		usage_error("--cpu takes a list such as 0-3,8, not '%s'", list);
	others = cpus_without(&plan->quiet, &usable);
	if (cpus_count(&others))
		die("CPU %s is not online, or outside your cpuset; choose from %s",
		    cpus_format(&others), cpus_format(&usable));
	plan->counted = plan->quiet;
}

static void print_advice(const struct advice *advice, void *data __attribute__((unused)))
{
	AUTO_FREE char *found = printable(advice->found);

	printf("  %-8s %-12s %s\n", advice->status, advice->topic, found);
	if (advice->fix)
		printf("%24sfix: %s\n", "", advice->fix);
}

static bool check_as_text(const struct plan *plan)
{
	AUTO_FREE char *quiet = cpus_format(&plan->quiet);
	const struct trial *trial;

	print_identity(plan->info);
	printf("\nSettings, for measuring on CPU %s:\n", quiet);
	advise(&plan->quiet, plan->info, print_advice, NULL);
	if (!plan->live) {
		puts("\nNothing was counted, since this is a copy.");
		return true;
	}
	trial = run_trial(&plan->counted);
	print_trial(trial);
	return trial_passed(trial);
}

static void put_advice(const struct advice *advice, void *array)
{
	struct json_object *object = put_object(array, NULL);

	put_text(object, "name", advice->topic);
	put_text(object, "status", advice->status);
	put_text(object, "found", advice->found);
	put_text(object, "fix", advice->fix);
}

static bool check_as_json(const struct plan *plan)
{
	AUTO_FREE char *quiet = cpus_format(&plan->quiet);
	struct json_object *document = new_document(1);
	const struct trial *trial = NULL;

	put_identity(document, plan->info);
	put_text(document, "advice_for", quiet);
	advise(&plan->quiet, plan->info, put_advice, put_array(document, "settings"));
	if (plan->live) {
		trial = run_trial(&plan->counted);
		put_trial(put_object(document, "counting"), trial);
	} else {
		put_text(document, "counting", NULL);
	}
	print_document(stdout, document);
	return !trial || trial_passed(trial);
}

int check_main(int argc, char **argv)
{
	struct plan plan = { .live = true };
	const char *list = NULL;
	struct pmcpin_info info;
	bool json = false;
	int option;

	while ((option = next_option(argc, argv, options, help)) != -1) {
		if (option == 'C') {
			list = optarg;
		} else if (option == 'j') {
			json = true;
		} else {
			node_root = optarg;
			plan.live = false;
		}
	}
	if (optind < argc)
		usage_error("check takes only options, not '%s'", argv[optind]);

	choose_cpus(&plan, list);
	if (plan.live)
		probe_limit_on(&plan.counted);
	if (plan.live && !pmcpin_info(&info, sizeof(info), NULL))
		plan.info = &info;
	return (json ? check_as_json(&plan) : check_as_text(&plan)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
