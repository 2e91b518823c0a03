// SPDX-License-Identifier: MIT
/* pmcpin encode: what a list of events becomes, and where each is placed. */
#include <inttypes.h>

#include "launch/events.h"
#include "util/json.h"
#include "subcommands.h"
#include "util/text.h"
#include "userlib/core/counters.h"

/* clang-format off */
static const char help[] =
	"usage: pmcpin encode [-m CPU] [--json] [--split] (-e EVENTS | -f FILE | EVENTS)...\n\n"
	"Show each event's encoding, its counter, and the ECX with which rdpmc reads it.\n"
	"Nothing is counted, and the module is not needed.\n\n"
	EVENT_OPTIONS_HELP
	SKIP_HELP
	"  -m, --model=CPU        for that CPU instead of this one; see: pmcpin list --models\n"
	"  -s, --split            use several runs for events that do not fit at once\n"
	"      --sampled          allow events that count only while sampled, and refuse\n"
	"                         software events, period= and freq=; whether an event\n"
	"                         can be sampled is not checked, and only record tells\n"
	"  -j, --json             print JSON\n"
	"  -h, --help             show this\n\n"
	"CONFIG is PERFEVTSEL without its USR, OS, INT and EN bits. The exit status is 2,\n"
	"and nothing is printed, if stat would refuse an event on any node.\n\n"
	"Examples:\n"
	"  pmcpin encode instructions,branches@pmc1\n"
	"  pmcpin encode -m skylake -e mem_load_retired.l1_miss@pmc2\n"
	"  pmcpin encode -m zen4 --json --split -f events.txt\n";
/* clang-format on */

/* Each event's counter and, with @split, its run from 0. */
struct placement {
	bool split;
	uint32_t ecx[PMCPIN_MAX_EVENTS];
	unsigned int runs[PMCPIN_MAX_EVENTS];
};

static void place(struct event_options *events, const struct pmcpin_list *list,
		  struct placement *placement)
{
	bool split = placement->split && pmcpin_list_count(list);
	struct pmcpin_error why;
	int nr_runs;

	if (split && pmcpin_list_split(list, placement->runs, &why) < 0) {
		check_refusals(events, true);
		die("%s", why.text);
	}
	check_core_types(events, list, placement->runs, FOR_RDPMC);
	nr_runs = (int)renumber_runs(list, placement->runs);
	check_refusals(events, nr_runs || events->nr_software);
	for (int run = 0; run < nr_runs; run++) {
		unsigned int subset[PMCPIN_MAX_EVENTS];
		unsigned int nr = select_run(list, placement->runs, run, subset);
		uint32_t ecx[PMCPIN_MAX_COUNTERS];

		if (pmcpin_list_place(list, subset, nr, ecx, &why) < 0)
			die("%s", why.text);
		for (unsigned int i = 0; i < nr; i++)
			placement->ecx[subset[i]] = ecx[i];
	}
}

static const char *mode_of(const struct pmcpin_event *event)
{
	if (!(event->flags & PMCPIN_COUNT_KERNEL))
		return "u";
	return event->flags & PMCPIN_COUNT_USER ? "uk" : "k";
}

static void print_table(const struct event_options *events, const struct pmcpin_list *list,
			const struct placement *placement)
{
	printf("%s%-8s %-11s %-12s %-13s %-5s %s\n", placement->split ? "RUN  " : "", "COUNTER",
	       "ECX", "CONFIG", "AUX", "MODE", "EVENT");
	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		const struct pmcpin_event *event = pmcpin_list_event(list, i);

		AUTO_FREE char *name = printable(event->name);
		AUTO_FREE char *notes = event_notes(event);

		if (placement->runs[i] == LEFT_OUT)
			continue;
		if (placement->split)
			printf("%-4u ", placement->runs[i] + 1);
		printf("%-8s 0x%-9x 0x%-10" PRIx64 " 0x%-11" PRIx64 " %-5s %s%s\n",
		       pmcpin_counter_name(placement->ecx[i]).text, placement->ecx[i],
		       event->config, event->aux, mode_of(event), name, notes);
	}
	for (unsigned int i = 0; i < events->nr_software; i++)
		printf("%s%-8s %-11s %-12s %-13s %-5s %s\n", placement->split ? "1    " : "",
		       SOFTWARE, "-", "-", "-", "uk", events->software[i].event.name);
	print_skipped(stdout, &events->refusals);
}

static void print_json(const struct event_options *events, const struct pmcpin_list *list,
		       const struct pmcpin_cpu *cpu, const struct placement *placement)
{
	struct json_object *document = new_document(1), *array = put_array(document, "counters");

	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		const struct pmcpin_event *event = pmcpin_list_event(list, i);
		struct json_object *object;

		if (placement->runs[i] == LEFT_OUT)
			continue;
		object = put_object(array, NULL);
		put_text(object, "name", event->name);
		put_hex(object, "config", event->config);
		put_hex(object, "aux", event->aux);
		put_text(object, "counter", pmcpin_counter_name(placement->ecx[i]).text);
		put_number(object, "ecx", placement->ecx[i]);
		put_bool(object, "user", event->flags & PMCPIN_COUNT_USER);
		put_bool(object, "kernel", event->flags & PMCPIN_COUNT_KERNEL);
		put_event_notes(object, event);
		if (placement->split)
			put_number(object, "run", placement->runs[i] + 1);
	}
	array = put_array(document, SOFTWARE);
	for (unsigned int i = 0; i < events->nr_software; i++)
		put_text(array, NULL, events->software[i].event.name);
	put_skipped(document, &events->refusals);
	put_text(document, "table", pmcpin_cpu_table(cpu));
	print_document(stdout, document);
}

int encode_main(int argc, char **argv)
{
	static struct event_options events = { .for_stat = true };
	struct placement placement = {};
	const char *model = NULL;
	struct pmcpin_list *list;
	struct pmcpin_cpu *cpu;
	bool json = false;

	while (next_option(argc, argv, help)) {
		if (option_is("model"))
			model = optarg;
		else if (option_is("split"))
			placement.split = true;
		else if (option_is("skip-unsupported"))
			events.skip = true;
		else if (option_is("sampled"))
			events.sampled = true;
		else if (option_is("json"))
			json = true;
		else
			add_event_option(&events, option_is("file") ? 'f' : 'e', optarg);
	}
	while (optind < argc)
		add_event_option(&events, 'e', argv[optind++]);
	if (!events.nr)
		usage_error("no events given");

	cpu = must_describe_cpu(model);
	/* Where pmcpin_open() would ask for a type of core, show each, as stat counts them. */
	list = read_events(&events, cpu,
			   pmcpin_cpu_info(cpu)->caller_type ? FOR_RDPMC : PMCPIN_EVERY_TYPE);
	place(&events, list, &placement);
	if (json)
		print_json(&events, list, cpu, &placement);
	else
		print_table(&events, list, &placement);
	pmcpin_list_free(list);
	pmcpin_cpu_free(cpu);
	return EXIT_SUCCESS;
}
