// SPDX-License-Identifier: MIT
/* pmcpin check: is this node fit to measure on? */
#include "node/advice.h"
#include "node/identity.h"
#include "node/known_loop.h"
#include "node/probe.h"
#include "node/sampled_loop.h"
#include "node/sharing.h"
#include "node/sysroot.h"
#include "subcommands.h"
#include "util/text.h"

static const char help[] =
	"usage: pmcpin check [-C LIST] [--json] [--sysroot DIR]\n\n"
	"Is this node fit to measure on? Look at its settings, and give a fix for each that\n"
	"is in the way or adds noise. Then count a known loop on every counter of every CPU,\n"
	"across switches and migrations. If the module was loaded with pebs=1, sample one too.\n"
	"No setting is changed.\n\n"
	"  -C, --cpus=LIST        count on and advise for these CPUs only, such as 0-3,8\n"
	"  -j, --json             print JSON, with every count\n"
	"      --sysroot=DIR      advise on a copy of a node's /proc and /sys; count nothing\n"
	"  -h, --help             show this\n\n"
	"The exit status is 1 if counting is wrong or impossible or sampling is wrong, and 2\n"
	"for a mistake in the arguments. Otherwise it is 0, whatever the advice.\n\n"
	"Examples:\n"
	"  sudo pmcpin check                 as root, it sees every process\n"
	"  pmcpin check --cpus 2-3,6\n"
	"  pmcpin check --json >node.json    for a bug report\n";

/* Those of --cpus, or if that was not given, all that can be used. */
static struct cpus cpus_to_count_on(const struct cpus *given, bool live)
{
	struct cpus usable = live ? probe_allowed_cpus() : node_cpus(SYS_CPU "/online");
	struct cpus others = cpus_without(given, &usable);
	struct sharing sharing = find_sharing();
	struct cpus countable = countable_cpus(&sharing, &usable);

	if (!cpus_count(&usable))
		die("'%s' has no " SYS_CPU "/online; name the top folder of a copy of a node",
		    node_root);
	if (cpus_count(&others) && none_online(&sharing))
		die("%s", none_online(&sharing));
	if (cpus_count(&others) && cpus_cover(&sharing.perfs, &usable))
		die("your cpuset has no held CPU; use a job or a cgroup with some of CPU %s",
		    cpus_format(&sharing.held).text);
	if (cpus_count(&others))
		die("CPU %s is not online, or outside your cpuset; choose from %s",
		    cpus_format(&others).text,
		    cpus_format(cpus_count(&countable) ? &countable : &usable).text);
	if (cpus_count(given))
		return *given;
	/* With none, the loop fails and says why. */
	return cpus_count(&countable) ? countable : usable;
}

/* Nothing can be measured on those that are left to perf, so they get no advice beside others. */
static struct cpus without_perfs(const struct cpus *given)
{
	struct sharing sharing = find_sharing();
	struct cpus held = cpus_both(given, &sharing.held);

	return cpus_count(&held) ? held : *given;
}

static void print_advice(const struct advice *advice, void *data __attribute__((unused)))
{
	AUTO_FREE char *found = printable(advice->found);

	printf("  %-8s %-12s %s\n", advice->status, advice->topic, found);
	if (advice->fix)
		printf("%24sfix: %s\n", "", advice->fix);
}

static void put_advice(const struct advice *advice, void *array)
{
	struct json_object *object = put_object(array, NULL);

	put_text(object, "name", advice->topic);
	put_text(object, "status", advice->status);
	put_text(object, "found", advice->found);
	put_text(object, "fix", advice->fix);
}

/* @document is NULL for text. @info is the module's answer, or NULL. */
static void show_settings(struct json_object *document, const struct cpus *cpus,
			  const struct pmcpin_info *info)
{
	if (document) {
		put_identity(document, info);
		put_text(document, "advice_for", cpus_format(cpus).text);
		advise(cpus, info, put_advice, put_array(document, "settings"));
	} else {
		print_identity(info);
		printf("\nSettings, for measuring on CPU %s:\n", cpus_format(cpus).text);
		advise(cpus, info, print_advice, NULL);
	}
}

/* @results is NULL for a copy of a node. */
static void show_counting(struct json_object *document, const struct loop_results *results)
{
	if (document && results)
		put_known_loop(put_object(document, "counting"), results);
	else if (document)
		put_text(document, "counting", NULL);
	else if (results)
		print_known_loop(results);
	else
		puts("\nNothing was counted, since this is a copy.");
}

int check_main(int argc, char **argv)
{
	const struct loop_results *results;
	struct cpus advised = { 0 }, counted;
	struct json_object *document = NULL;
	bool live = true, sampled;
	struct pmcpin_info info;

	while (next_option(argc, argv, help)) {
		if (option_is("cpus")) {
			advised = parse_cpus_option(optarg);
		} else if (option_is("json")) {
			document = document ?: new_document(1);
		} else if (option_is("sysroot")) {
			node_root = optarg;
			live = false;
		}
	}
	if (optind < argc)
		usage_error("check takes only options, not '%s'", argv[optind]);
	counted = cpus_to_count_on(&advised, live);
	advised = cpus_count(&advised) ? without_perfs(&advised) : default_measuring_cpus();

	if (live)
		probe_limit_on(&counted);
	show_settings(document, &advised,
		      live && !pmcpin_info(&info, sizeof(info), NULL) ? &info : NULL);
	results = live ? count_known_loop(&counted) : NULL;
	show_counting(document, results);
	sampled = check_sampling(document, results);
	if (document)
		print_document(stdout, document);
	return !sampled || (results && results->error[0]) ? EXIT_FAILURE : EXIT_SUCCESS;
}
