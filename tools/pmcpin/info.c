// SPDX-License-Identifier: MIT
/* pmcpin info: the CPU, its counters, and who is using them. */
#include <inttypes.h>

#include "launch/by_perf.h"
#include "node/advice.h"
#include "node/core_types.h"
#include "node/identity.h"
#include "subcommands.h"
#include "util/table.h"
#include "util/text.h"
#include "userlib/core/counters.h"

static const char help[] =
	"usage: pmcpin info [--json]\n\n"
	"Show the CPU, its counters with their widths and features, whether pmcpin has taken\n"
	"the PMU from perf (the lease), and which processes hold sets.\n\n"
	"  -j, --json             print JSON\n"
	"  -h, --help             show this\n\n"
	"If the module cannot be asked, it shows the rest and exits with 1.\n\n"
	"Examples:\n"
	"  sudo pmcpin info                  as root, it sees every process\n"
	"  pmcpin info --json | jq .lease\n";

/* @cpu may be NULL. */
static void print_tables(const struct pmcpin_cpu *cpu)
{
	static const char none[] = "no table for this CPU; raw events are unchecked";
	const struct pmcpin_info *info = cpu ? pmcpin_cpu_info(cpu) : NULL;

	if (!info || !info->cores[0].type) {
		print_fact("Events:", "%s", (cpu ? pmcpin_cpu_table(cpu) : NULL) ?: none);
		return;
	}
	for (unsigned int i = 0; i < info->nr_core_types; i++)
		print_fact(i ? "" : "Events:", "%s: %s", type_name(info->cores[i].type),
			   pmcpin_cpu_table_of(cpu, info->cores[i].type) ?: none);
}

static bool is_leased(const struct pmcpin_info *info)
{
	return info->nr_sets || info->features & PMCPIN_FEATURE_HOLDS_CPUS;
}

static void print_lease(const struct pmcpin_info *info)
{
	AUTO_FREE char *sets = NULL;
	bool all_whole = info->nr_sets && info->nr_cpu_sets == info->nr_sets;

	append(&sets, "", "%u %sset%s", info->nr_sets, all_whole ? "whole-CPU " : "",
	       plural(info->nr_sets));
	if (info->nr_cpu_sets && !all_whole)
		append(&sets, " ", "(%u whole-CPU)", info->nr_cpu_sets);
	if (!is_leased(info))
		print_fact("Lease:", "free");
	else if (info->features & PMCPIN_FEATURE_HOLDS_CPUS)
		print_fact("Lease:", "on the held CPUs until the module is unloaded, with %s",
			   sets);
	else
		print_fact("Lease:", "held for %s, so %s", sets,
			   info->features & PMCPIN_FEATURE_STARVES_PERF ?
				   "perf's hardware events are paused" :
				   "perf has no hardware events");
}

/* A finding is shown only if it has a fix. */
static void print_finding(const char *label, struct advice advice)
{
	if (advice.fix) {
		print_fact(label, "%s", advice.found);
		print_fact("", "fix: %s", advice.fix);
	}
	free_advice(&advice);
}

static void put_finding(struct json_object *document, const char *key, struct advice advice)
{
	if (advice.fix) {
		struct json_object *object = put_object(document, key);

		put_text(object, "found", advice.found);
		put_text(object, "fix", advice.fix);
	} else {
		put_text(document, key, NULL);
	}
	free_advice(&advice);
}

static void print_holders(const struct holder *holders, size_t nr)
{
	struct table table = {};

	table_layout(&table, "  %7s  %-15s  %4s  %-9s  %7s  %s");
	table_cells(&table, STRINGS("PID", "COMMAND", "FD", "STATE", "OWNER", "COUNTERS"));
	for (const struct holder *holder = holders; holder < holders + nr; holder++) {
		AUTO_FREE char *counters = NULL;

		for (unsigned int i = 0; i < holder->nr_counters; i++) {
			append(&counters, " ", "%s", pmcpin_counter_name(holder->ecx[i]).text);
			if (holder->ecx[i] < PMCPIN_METRICS)
				append(&counters, "=", "0x%" PRIx64, holder->config[i]);
		}
		table_cell(&table, "%d", holder->pid);
		table_cell(&table, "%s", holder->command);
		table_cell(&table, holder->fd >= 0 ? "%d" : "-", holder->fd);
		table_cell(&table, "%s", holder->state);
		table_cell(&table, holder->owner ? "%d" : "-", holder->owner);
		table_cell(&table, "%s", counters ?: "-");
	}
	puts("Holders:");
	table_print(stdout, &table);
}

static void print_info(const struct survey *survey, const struct pmcpin_cpu *cpu)
{
	const struct holders *holders = &survey->holders;
	const struct pmcpin_info *info = survey->info;

	print_identity(info);
	print_tables(cpu);
	if (info)
		print_lease(info);
	print_finding("Watchdog:", check_watchdog(survey));
	print_finding("Host:", check_host(survey));

	if (holders->nr[HOLDS_SET])
		print_holders(holders->of[HOLDS_SET], holders->nr[HOLDS_SET]);
	else
		print_fact("Holders:",
			   holders->hidden || (info && info->nr_sets) ? "none seen" : "none");
	if (holders->hidden)
		printf("Some processes are hidden from you; %s.\n", how_to_see_all());
}

static void put_holder(struct json_object *object, const struct holder *holder)
{
	struct json_object *array;

	put_number(object, "pid", holder->pid);
	put_text(object, "command", holder->command);
	put_optional(object, "fd", holder->fd >= 0, holder->fd);
	put_text(object, "state", holder->state);
	put_optional(object, "owner", holder->owner, holder->owner);
	array = put_array(object, "counters");
	for (unsigned int i = 0; i < holder->nr_counters; i++) {
		struct json_object *entry = put_object(array, NULL);

		put_text(entry, "counter", pmcpin_counter_name(holder->ecx[i]).text);
		put_hex(entry, "config", holder->config[i]);
	}
}

static void print_info_json(const struct survey *survey, const struct pmcpin_cpu *cpu)
{
	const struct holders *holders = &survey->holders;
	const struct pmcpin_info *info = survey->info;
	struct json_object *document = new_document(1), *member;

	put_identity(document, info);
	put_text(document, "table", cpu ? pmcpin_cpu_table(cpu) : NULL);
	if (info) {
		member = put_object(document, "lease");
		put_bool(member, "held", is_leased(info));
		put_number(member, "sets", info->nr_sets);
		put_number(member, "cpu_sets", info->nr_cpu_sets);
	} else {
		put_text(document, "lease", NULL);
	}
	put_finding(document, "watchdog", check_watchdog(survey));
	put_finding(document, "host", check_host(survey));
	member = put_array(document, "holders");
	for (size_t i = 0; i < holders->nr[HOLDS_SET]; i++)
		put_holder(put_object(member, NULL), &holders->of[HOLDS_SET][i]);
	put_bool(document, "processes_hidden", holders->hidden);
	print_document(stdout, document);
}

int info_main(int argc, char **argv)
{
	struct pmcpin_error why;
	struct pmcpin_info info;
	struct pmcpin_cpu *cpu;
	struct survey survey = {};
	bool json = false;

	while (next_option(argc, argv, help))
		json |= option_is("json");
	if (optind < argc)
		usage_error("info takes only options, not '%s'", argv[optind]);

	survey.info = pmcpin_info(&info, sizeof(info), &why) ? NULL : &info;
	pmcpin_cpu_new(&cpu, NULL, NULL);
	survey.holders = find_holders();
	(json ? print_info_json : print_info)(&survey, cpu);
	pmcpin_cpu_free(cpu);
	free_holders(&survey.holders);
	if (survey.info)
		return EXIT_SUCCESS;
	flush_stdout();
	if (why.reason == PMCPIN_REASON_NO_MODULE && perf_has_pmu())
		complain("%s; or count without it, with pmcpin stat --backend perf", why.text);
	else
		complain("%s", why.text);
	return EXIT_FAILURE;
}
