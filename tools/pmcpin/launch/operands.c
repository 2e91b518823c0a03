// SPDX-License-Identifier: MIT
/* The events that metrics need. Each is counted once, however it is spelled. */
#include <string.h>

#include "operands.h"
#include "usage.h"
#include "util/text.h"

static bool is_same(const struct pmcpin_event *a, const struct pmcpin_event *b)
{
	/* The list may have moved an offcore event to another register. */
	return a && b && (a->config == b->config || (a->aux && !strcmp(a->name, b->name))) &&
	       a->aux == b->aux && a->flags == b->flags && a->type == b->type && a->copy == b->copy;
}

/* Where @list has the one event of @wanted, for the same types of core. */
static unsigned int find_encoding(const struct pmcpin_list *list, const struct pmcpin_list *wanted)
{
	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		const struct pmcpin_event *next;
		unsigned int n = 0;

		while (is_same(pmcpin_list_event(list, i + n), pmcpin_list_event(wanted, n)))
			n++;
		next = pmcpin_list_event(list, i + n);
		if (n && n == pmcpin_list_count(wanted) && (!next || !next->copy))
			return i;
	}
	return LEFT_OUT;
}

static unsigned int find_name(const struct pmcpin_list *list, const char *name)
{
	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		if (!strcmp(pmcpin_list_event(list, i)->name, name))
			return i;
	}
	return LEFT_OUT;
}

static bool is_refused(const struct refusals *refusals, const char *name)
{
	for (unsigned int i = 0; i < refusals->nr; i++) {
		if (!strcmp(refusals->list[i].name, name))
			return true;
	}
	return false;
}

static void explain(struct refusal *refusal, const struct metric *metric)
{
	AUTO_FREE char *text = format_text("metric '%s':", metric->name);

	if (!metric->builtin && strchr(refusal->name, '-'))
		append(&text, " ", "to subtract, put spaces around the -; otherwise:");
	append(&text, " ", "%s", refusal->text);
	free(refusal->text);
	refusal->text = printable(text);
}

static unsigned int nr_taken(const struct event_options *options, const struct pmcpin_list *list)
{
	unsigned int nr = options->nr_software + options->refusals.nr;

	for (unsigned int i = 0; i < pmcpin_list_count(list); i++)
		nr += !pmcpin_list_event(list, i)->copy;
	return nr;
}

static struct operand_source add_operand(struct event_options *options, struct pmcpin_list *list,
					 const struct metric *metric, const char *name)
{
	unsigned int index = pmcpin_list_count(list), before = nr_taken(options, list);
	unsigned int nr_software = options->nr_software;
	struct pmcpin_error why;

	if (pmcpin_list_add(list, name, &why))
		die("metric '%s': %s", printable(metric->name), why.text);
	if (nr_taken(options, list) != before + 1)
		die("metric '%s': '%s' is more than one event; name each by itself",
		    printable(metric->name), printable(name));
	if (options->nr_software > nr_software)
		return (struct operand_source){ options->software[nr_software].figures, LEFT_OUT };
	if (pmcpin_list_count(list) > index)
		return (struct operand_source){ 0, index };
	explain(&options->refusals.list[options->refusals.nr - 1], metric);
	return (struct operand_source){ 0, LEFT_OUT };
}

static struct operand_source find_operand(struct event_options *options, struct pmcpin_list *list,
					  const struct pmcpin_list *alone,
					  const struct metric *metric, const char *name)
{
	unsigned int figures = software_figures(name, strlen(name));
	/* A label may be any event's name, so only the user's own formulas go by it. */
	unsigned int index = metric->builtin || metric->hidden ? LEFT_OUT : find_name(list, name);

	if (index == LEFT_OUT)
		index = find_encoding(list, alone);
	if (index != LEFT_OUT || is_refused(&options->refusals, name))
		return (struct operand_source){ 0, index };
	for (unsigned int i = 0; i < options->nr_software; i++) {
		const struct software_event *software = &options->software[i];

		if (software->figures == figures || !strcmp(software->event.name, name))
			return (struct operand_source){ software->figures, LEFT_OUT };
	}
	return add_operand(options, list, metric, name);
}

bool has_operand(const struct pmcpin_cpu *cpu, const char *events, const char *name)
{
	struct pmcpin_list *list = NULL, *alone = NULL;
	bool found = !pmcpin_list_new(&list, cpu, NULL) && !pmcpin_list_add(list, events, NULL);

	found = found &&
		(find_name(list, name) != LEFT_OUT ||
		 (!pmcpin_list_new(&alone, cpu, NULL) && !pmcpin_list_add(alone, name, NULL) &&
		  find_encoding(list, alone) != LEFT_OUT));
	pmcpin_list_free(list);
	pmcpin_list_free(alone);
	return found;
}

void add_operands(struct event_options *options, struct pmcpin_list *list,
		  const struct pmcpin_cpu *cpu, uint32_t core_type)
{
	struct tables tables = tables_of(cpu, core_type);
	struct metrics *metrics = &options->metrics;

	resolve_metrics(metrics, &tables);
	for (struct metric *each = metrics->list; each < metrics->list + metrics->nr; each++) {
		for (unsigned int i = 0; i < each->formula.nr_operands; i++) {
			const char *name = each->formula.operands[i];
			struct pmcpin_list *alone;
			struct pmcpin_error why;

			if (pmcpin_list_new_for(&alone, cpu, core_type, PMCPIN_NO_RDPMC, &why))
				die("%s", why.text);
			if (!pmcpin_list_add(alone, name, NULL) &&
			    pmcpin_list_event(alone, 0)->pin == PMCPIN_METRICS)
				die("metric '%s': '%s' is no count; use --topdown for its shares",
				    printable(each->name), printable(name));
			each->sources[i] = find_operand(options, list, alone, each, name);
			pmcpin_list_free(alone);
		}
	}
}
