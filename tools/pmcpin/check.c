// SPDX-License-Identifier: MIT
/* pmcpin check: is this node fit to measure on? */
#include "node/advice.h"
#include "node/identity.h"
#include "node/known_loop.h"
#include "node/probe.h"
#include "node/sysroot.h"
#include "subcommands.h"
#include "util/text.h"
#include "util/words.h"

static const char help[] =
	"usage: pmcpin check [-C LIST] [--json] [--sysroot DIR]\n\n"
	"Is this node fit to measure on? Look at its settings, and give a fix for each that\n"
	"is in the way or adds noise. Then count a known loop on every counter of every CPU,\n"
	"across switches and migrations. No setting is changed.\n\n"
	"  -C, --cpus=LIST        count on and advise for these CPUs only, such as 0-3,8\n"
	"  -j, --json             print JSON, with every count\n"
	"      --sysroot=DIR      advise on a copy of a node's /proc and /sys; count nothing\n"
	"  -h, --help             show this\n\n"
	"The exit status is 1 if counting is wrong or impossible, and 2 for a mistake in the\n"
	"arguments. Otherwise it is 0, whatever the advice.\n\n"
	"Examples:\n"
	"  sudo pmcpin check                 as root, it sees every process\n"
	"  pmcpin check --cpus 2-3,6\n"
	"  pmcpin check --json >node.json    for a bug report\n";

enum {
	OPTION_SYSROOT = 256,
};

static const struct option options[] = {
	{ "cpus", required_argument, NULL, 'C' },
	{ "json", no_argument, NULL, 'j' },
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT },
	{ "help", no_argument, NULL, 'h' },
	{},
};

struct request {
	bool live; /* the node is this machine, not a copy */
	struct cpus advised, counted;
	const struct pmcpin_info *info; /* the module's answer, or NULL */
};

static void choose_cpus(struct request *request)
{
	struct cpus usable = request->live ? probe_allowed_cpus() : node_cpus(SYS_CPU "/online");
	struct cpus others = cpus_without(&request->advised, &usable);

	if (!cpus_count(&usable))
		die("'%s' has no " SYS_CPU "/online; name the top folder of a copy of a node",
		    node_root);
	if (cpus_count(&others))
		die("CPU %s is not online, or outside your cpuset; choose from %s",
		    cpus_format(&others), cpus_format(&usable));
	request->counted = request->advised;
	if (!cpus_count(&request->advised)) {
		request->advised = default_measuring_cpus();
		request->counted = usable;
	}
}

static void print_advice(const struct advice *advice, void *data __attribute__((unused)))
{
	AUTO_FREE char *found = printable(advice->found);

	printf("  %-8s %-12s %s\n", advice->status, advice->topic, found);
	if (advice->fix)
		printf("%24sfix: %s\n", "", advice->fix);
}

static bool check_as_text(const struct request *request)
{
	AUTO_FREE char *cpus = cpus_format(&request->advised);
	const struct loop_results *results;

	print_identity(request->info);
	printf("\nSettings, for measuring on CPU %s:\n", cpus);
	advise(&request->advised, request->info, print_advice, NULL);
	if (!request->live) {
		puts("\nNothing was counted, since this is a copy.");
		return true;
	}
	results = count_known_loop(&request->counted);
	print_known_loop(results);
	return !results->error[0];
}

static void put_advice(const struct advice *advice, void *array)
{
	struct json_object *object = put_object(array, NULL);

	put_text(object, "name", advice->topic);
	put_text(object, "status", advice->status);
	put_text(object, "found", advice->found);
	put_text(object, "fix", advice->fix);
}

static bool check_as_json(const struct request *request)
{
	AUTO_FREE char *cpus = cpus_format(&request->advised);
	struct json_object *document = new_document(1);
	const struct loop_results *results = NULL;

	put_identity(document, request->info);
	put_text(document, "advice_for", cpus);
	advise(&request->advised, request->info, put_advice, put_array(document, "settings"));
	if (request->live) {
		results = count_known_loop(&request->counted);
		put_known_loop(put_object(document, "counting"), results);
	} else {
		put_text(document, "counting", NULL);
	}
	print_document(stdout, document);
	return !results || !results->error[0];
}

int check_main(int argc, char **argv)
{
	struct request request = { .live = true };
	struct pmcpin_info info;
	bool json = false;
	int option;

	while ((option = next_option(argc, argv, options, help)) != -1) {
		if (option == 'C') {
			request.advised = parse_cpus_option(optarg);
		} else if (option == 'j') {
			json = true;
		} else {
			node_root = optarg;
			request.live = false;
		}
	}
	if (optind < argc)
		usage_error("check takes only options, not '%s'", argv[optind]);

	choose_cpus(&request);
	if (request.live)
		probe_limit_on(&request.counted);
	if (request.live && !pmcpin_info(&info, sizeof(info), NULL))
		request.info = &info;
	return (json ? check_as_json(&request) : check_as_text(&request)) ? EXIT_SUCCESS :
									    EXIT_FAILURE;
}
