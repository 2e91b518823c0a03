// SPDX-License-Identifier: MIT
/* pmcpin list: the events that a CPU has names for. */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <pmcpin.h>
#include <string.h>

#include "launch/events.h"
#include "util/json.h"
#include "subcommands.h"
#include "util/text.h"
#include "userlib/core/counters.h"

static const char help[] =
	"usage: pmcpin list [-m CPU] [-v] [--json] [PATTERN...]\n"
	"       pmcpin list --metrics [-m CPU] [--json] [PATTERN...]\n"
	"       pmcpin list --models [--json] [PATTERN...]\n\n"
	"Show the events that have names, with their encodings and the counters that can\n"
	"count them. A PATTERN is a part of a name or, if it has * ? or [, a wildcard for the\n"
	"whole name; case does not matter. The module is not needed.\n\n"
	"  -m, --model=CPU        for that CPU instead of this one\n"
	"      --metrics          show the metrics that -M takes, with their formulas\n"
	"      --models           show the names that --model takes\n"
	"  -v, --verbose          add libpfm4's descriptions, and search them too\n"
	"  -j, --json             print JSON\n"
	"  -h, --help             show this\n\n"
	"The exit status is 1 if nothing matches, and 2 for a mistake.\n\n"
	"Examples:\n"
	"  pmcpin list branch\n"
	"  pmcpin list -m sapphirerapids -v 'mem_load_retired.*'\n"
	"  pmcpin list --metrics tlb\n"
	"  pmcpin list -m zen4 --json | jq -r '.events[].name'\n";

struct listing {
	char **patterns; /* they end with NULL; if there is none, everything matches */
	bool verbose;
	struct json_object *document; /* NULL for text */
	unsigned int nr_shown;
};

static bool matches(char **patterns, const char *name, const char *description)
{
	for (char **pattern = patterns; *pattern; pattern++) {
		if (strpbrk(*pattern, "*?[") ?
			    !fnmatch(*pattern, name, FNM_CASEFOLD) :
			    strcasestr(name, *pattern) || strcasestr(description, *pattern))
			return true;
	}
	return !*patterns;
}

static void list_models(struct listing *listing)
{
	struct json_object *array =
		listing->document ? put_array(listing->document, "models") : NULL;

	for (unsigned int i = 0; pmcpin_model_name(i); i++) {
		if (!matches(listing->patterns, pmcpin_model_name(i), ""))
			continue;
		if (array)
			put_text(array, NULL, pmcpin_model_name(i));
		else
			puts(pmcpin_model_name(i));
		listing->nr_shown++;
	}
}

static void print_event(const struct pmcpin_event *event, const char *description, bool first)
{
	struct counter_list counters = counter_ranges(event->general, event->fixed);

	AUTO_FREE char *notes = event_notes(event);
	AUTO_FREE char *shown = printable(description);

	if (first)
		printf("%-52s %-12s %-13s %s\n", "EVENT", "CONFIG", "AUX", "COUNTERS");
	printf("%-52s 0x%-10" PRIx64 " 0x%-11" PRIx64 " %s%s\n", event->name, event->config,
	       event->aux,
	       event->pin == PMCPIN_METRICS ? pmcpin_counter_name(event->pin).text : counters.text,
	       notes);
	if (*shown)
		printf("    %s\n", shown);
}

static void put_event(struct json_object *object, const struct pmcpin_event *event)
{
	put_text(object, "name", event->name);
	put_hex(object, "config", event->config);
	put_hex(object, "aux", event->aux);
	put_counters(object, "counters", event->general, event->fixed);
	if (event->pin == PMCPIN_METRICS)
		put_text(json_object_object_get(object, "counters"), NULL,
			 pmcpin_counter_name(event->pin).text);
	put_bool(object, "generic", event->traits & PMCPIN_EVENT_GENERIC);
	put_event_notes(object, event);
}

static void show_events(struct listing *listing, const struct pmcpin_list *list)
{
	struct json_object *array =
		listing->document ? put_array(listing->document, "events") : NULL;
	bool describe = listing->verbose;

	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		const struct pmcpin_event *event = pmcpin_list_event(list, i);
		char text[1024] = "";

		if (describe && pmcpin_list_describe(list, i, text, sizeof(text)) == -ELIBACC) {
			complain("descriptions come from libpfm4, which is missing; install it");
			describe = false;
		}
		if (!matches(listing->patterns, event->name, text))
			continue;
		if (array) {
			struct json_object *object = put_object(array, NULL);

			put_event(object, event);
			if (listing->verbose)
				put_text(object, "description", *text ? text : NULL);
		} else {
			print_event(event, text, !listing->nr_shown);
		}
		listing->nr_shown++;
	}
}

static void list_events(struct listing *listing, const char *model)
{
	struct pmcpin_cpu *cpu = must_describe_cpu(model);
	struct pmcpin_list *list;
	struct pmcpin_error why;

	if (pmcpin_list_known(&list, cpu, &why) < 0)
		die("%s", why.text);
	if (listing->document)
		put_text(listing->document, "table", pmcpin_cpu_table(cpu));
	else if (!pmcpin_cpu_table(cpu))
		complain("this CPU has no table of names; give other events raw, as rNNNN");
	show_events(listing, list);
	pmcpin_list_free(list);
	pmcpin_cpu_free(cpu);
}

static void list_metrics(struct listing *listing, const char *model)
{
	struct json_object *array =
		listing->document ? put_array(listing->document, "metrics") : NULL;
	struct pmcpin_cpu *cpu = must_describe_cpu(model);
	struct tables tables = tables_of(cpu, 0);

	if (array)
		put_text(listing->document, "table", tables.names[0]);
	else if (tables.nr > 1)
		complain("these are alike on every type of core; use taskset to see one type's");
	for (const struct builtin *row = NULL; (row = next_builtin(&tables, row));) {
		struct json_object *object;

		if (!matches(listing->patterns, row->name, ""))
			continue;
		if (!listing->nr_shown++ && !array)
			printf("%-44s %-21s %s\n", "METRIC", "UNIT", "FORMULA");
		if (!array) {
			printf("%-44s %-21s %s\n", row->name, row->unit ?: "", row->text);
			continue;
		}
		object = put_object(array, NULL);
		put_text(object, "name", row->name);
		put_text(object, "formula", row->text);
		put_text(object, "unit", row->unit);
	}
	pmcpin_cpu_free(cpu);
}

int list_main(int argc, char **argv)
{
	bool models = false, metrics = false;
	struct listing listing = {};
	const char *model = NULL;

	while (next_option(argc, argv, help)) {
		if (option_is("model"))
			model = optarg;
		else if (option_is("verbose"))
			listing.verbose = true;
		else if (option_is("json"))
			listing.document = listing.document ?: new_document(1);
		else if (option_is("models"))
			models = true;
		else if (option_is("metrics"))
			metrics = true;
	}
	if (models && (model || listing.verbose))
		usage_error("--models goes with neither --model nor --verbose");
	if (metrics && (models || listing.verbose))
		usage_error("--metrics goes with neither --models nor --verbose");
	listing.patterns = argv + optind;

	if (models)
		list_models(&listing);
	else if (metrics)
		list_metrics(&listing, model);
	else
		list_events(&listing, model);
	if (listing.document)
		print_document(stdout, listing.document);
	if (listing.nr_shown)
		return EXIT_SUCCESS;
	complain("no %s matches; try a shorter pattern%s%s",
		 models	 ? "model" :
		 metrics ? "metric" :
			   "event",
		 models || metrics ? "" : ", or --metrics",
		 models || metrics || listing.verbose ? "" :
							", or search the descriptions with -v");
	return EXIT_FAILURE;
}
