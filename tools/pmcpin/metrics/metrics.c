// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "metrics.h"
#include "util/text.h"

struct metric *add_metric(struct metrics *metrics, const char *name, const char *text)
{
	struct metric *metric;

	if (metrics->nr == MAX_METRICS)
		die("there are more than %d metrics; give fewer at a time", MAX_METRICS);
	metric = APPEND(metrics->list, metrics->nr);
	*metric = (struct metric){ .name = name, .text = text, .builtin = !text };
	return metric;
}

static char *trimmed(const char *text, const char *end)
{
	while (text < end && isspace((unsigned char)*text))
		text++;
	while (text < end && isspace((unsigned char)end[-1]))
		end--;
	return must(strndup(text, end - text));
}

void add_metric_option(struct metrics *metrics, const char *argument)
{
	const char *at = argument;

	do {
		const char *end = at + strcspn(at, ",="), *start = end + 1;
		char *name = trimmed(at, end), *text = NULL;

		if (!*name || strchr(name, '"') || (*end == '=' && strchr(name, '/')))
			usage_error("-M takes NAME or NAME=FORMULA, with commas between, not '%s'",
				    printable(argument));
		if (*end == '=') {
			struct formula trial = {};
			char *fault =
				parse_formula(&trial, name, (struct definition){ .text = start },
					      NULL, &end);

			if (fault)
				die("%s", fault);
			free_formula(&trial);
			text = trimmed(start, end);
		}
		add_metric(metrics, name, text);
		at = end;
	} while (*at++);
}

struct tables tables_of(const struct pmcpin_cpu *cpu, uint32_t type)
{
	const struct pmcpin_info *info = pmcpin_cpu_info(cpu);
	struct tables tables = {};

	type = type ?: info->caller_type ?: PMCPIN_EVERY_TYPE;
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		if (type == PMCPIN_EVERY_TYPE || type == info->cores[i].type)
			tables.names[tables.nr++] = pmcpin_cpu_table_of(cpu, info->cores[i].type);
	}
	return tables;
}

struct context {
	const struct metrics *metrics;
	const struct tables *tables;
	bool hidden;
};

/* The :u, :k or :uk at the end of a name, or NULL. */
static const char *modes_in(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon && colon[1] && !colon[1 + strspn(colon + 1, "uk")] ? colon : NULL;
}

static char *without_modes(const char *name)
{
	return must(strndup(name, strlen(name) - strlen(modes_in(name) ?: "")));
}

static struct definition find_definition(const char *name, bool quoted, const void *data)
{
	AUTO_FREE char *bare = without_modes(name);
	const struct context *context = data;
	const struct builtin *builtin;

	for (unsigned int i = 0; i < context->metrics->nr; i++) {
		const struct metric *metric = &context->metrics->list[i];

		if (!metric->builtin && metric->hidden == context->hidden &&
		    !strcasecmp(metric->name, name))
			return (struct definition){ metric->text, NULL, metric->closed };
	}
	builtin = quoted ? NULL : find_builtin(context->tables, bare);
	return (struct definition){ builtin ? builtin->text : NULL, modes_in(name), true };
}

static void take_builtin(struct metric *metric, const struct tables *tables)
{
	AUTO_FREE char *bare = without_modes(metric->name);
	const struct builtin *builtin = find_builtin(tables, bare);

	if (!builtin)
		refuse_builtin(tables, bare);
	metric->text = builtin->text;
	metric->unit = builtin->unit;
	metric->closed = true;
}

/* Whether it only repeats an earlier one. */
static bool is_repeated(const struct metrics *metrics, unsigned int nr, const struct metric *metric)
{
	for (const struct metric *other = metrics->list; other < metrics->list + nr; other++) {
		if (other->hidden || metric->hidden || strcasecmp(other->name, metric->name) != 0)
			continue;
		if (metric->builtin != other->builtin ||
		    (!metric->builtin && strcmp(metric->text, other->text) != 0))
			die("two metrics are named '%s'; rename one", printable(metric->name));
		return true;
	}
	return false;
}

void resolve_metrics(struct metrics *metrics, const struct tables *tables)
{
	unsigned int nr = 0;

	for (unsigned int i = 0; i < metrics->nr; i++) {
		if (!is_repeated(metrics, nr, &metrics->list[i]))
			metrics->list[nr++] = metrics->list[i];
	}
	metrics->nr = nr;
	for (struct metric *metric = metrics->list; metric < metrics->list + nr; metric++) {
		const struct context context = { metrics, tables, metric->hidden };
		const struct scope scope = { find_definition, &context };
		char *fault;

		if (!metric->text)
			take_builtin(metric, tables);
		if (metric->builtin)
			metric->modes = modes_in(metric->name);
		fault = parse_formula(&metric->formula, metric->name,
				      (struct definition){ metric->text, metric->modes,
							   metric->closed },
				      &scope, NULL);
		if (fault)
			die("%s", fault);
	}
}

bool is_builtin(const char *name)
{
	AUTO_FREE char *bare = without_modes(name);

	return find_any_builtin(bare);
}

void refuse_unasked_metric(const char *name)
{
	if (is_builtin(name))
		die("'%s' is a metric, which has no column unless asked for; add -M %s", name,
		    name);
}

bool is_better_higher(const char *name)
{
	AUTO_FREE char *bare = without_modes(name);

	return !strcasecmp(bare, "IPC");
}

/* perf does not say, and its metrics go both ways. */
bool has_direction(const char *name)
{
	static const char *const known[] = { "IPC", "CPI", "*_mpki", "*_miss_ratio",
					     "*_miss_rate" };
	AUTO_FREE char *bare = without_modes(name);

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (!fnmatch(known[i], bare, FNM_CASEFOLD))
			return true;
	}
	return false;
}

bool has_no_direction(const struct metric *metric, const struct tables *tables)
{
	AUTO_FREE char *bare = without_modes(metric->name);

	return !has_direction(bare) && metric->builtin && find_builtin(tables, bare);
}
