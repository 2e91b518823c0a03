// SPDX-License-Identifier: MIT
/* The values of a result's metrics. Each is worked out from the counts of one run or interval. */
#include <math.h>
#include <string.h>

#include "node/core_types.h"
#include "result.h"

/* Whether a count is the whole, or the part, that @derived is of. A time has no parts. */
static bool suits(const struct count *count, const struct derived *derived)
{
	if (count->group != derived->group)
		return false;
	if (count->figures == FIGURE(TIME_ELAPSED) && derived->cpu != ALL_CPUS)
		return true;
	return count->part == derived->part && count->cpu == derived->cpu &&
	       (!derived->type || type_of(count) == derived->type);
}

static const struct count *find_count(const struct result *result, const struct derived *derived,
				      struct operand_source source)
{
	for (const struct count *count = result->counts; count < result->counts + result->nr_all;
	     count++) {
		if (count->figures == source.figures && suits(count, derived) &&
		    (source.figures || count->index - count->event->copy == source.index))
			return count;
	}
	return NULL;
}

/* A part is left out unless each operand has it. */
static void add_derived(struct result *result, struct derived derived)
{
	const struct metric *metric = derived.metric;

	for (unsigned int i = 0; i < metric->formula.nr_operands; i++) {
		derived.operands[i] = find_count(result, &derived, metric->sources[i]);
		if (derived.part && !derived.operands[i])
			return;
	}
	if (derived.part && !metric->formula.nr_operands)
		return;
	derived.name = format_text("%s", metric->name);
	if (derived.cpu != ALL_CPUS)
		append(&derived.name, " ", "(CPU %d)", derived.cpu);
	else if (derived.part)
		append(&derived.name, " ", "(%s)", type_name(derived.type));
	*APPEND(result->derived, result->nr_derived) = derived;
}

void plan_derived(struct result *result, const struct metrics *metrics)
{
	for (const struct metric *each = metrics->list; each < metrics->list + metrics->nr;
	     each++) {
		struct derived derived = { .metric = each, .cpu = ALL_CPUS, .group = each->group };

		add_derived(result, derived);
		derived.part = true;
		for (derived.type = 1; result->types >> derived.type; derived.type++)
			add_derived(result, derived);
		derived.type = 0;
		while (result->per_cpu && cpus_step(result->cpus, &derived.cpu))
			add_derived(result, derived);
	}
}

const struct derived *find_derived(const struct result *result, const char *name, bool hidden)
{
	for (unsigned int i = 0; i < result->nr_derived; i++) {
		const struct derived *derived = &result->derived[i];

		if (derived->metric->hidden == hidden && !strcmp(derived->name, name))
			return derived;
	}
	return NULL;
}

static double compute(const struct derived *derived, bool interval, uint32_t row)
{
	const struct formula *formula = &derived->metric->formula;
	double values[MAX_OPERANDS];

	for (unsigned int i = 0; i < formula->nr_operands; i++) {
		const struct count *count = derived->operands[i];
		const struct column *column = !count   ? NULL :
					      interval ? count->intervals :
							 count->runs;

		if (!column || row >= column->nr || !has_value(column, row))
			return NAN;
		values[i] = (double)value_at(column, row);
	}
	return evaluate(formula, values);
}

double derived_in_run(const struct derived *derived, uint32_t run)
{
	return compute(derived, false, run);
}

double derived_in_interval(const struct derived *derived, uint32_t interval)
{
	return compute(derived, true, interval);
}

/* A column cannot hold them, since they may be negative. */
struct real_summary summarize_derived(const struct result *result, const struct derived *derived)
{
	double *values = must(calloc(result->runs.nr + 1, sizeof(*values)));
	struct real_summary summary = { 0, NAN, NAN, NAN };

	for (uint32_t run = derived->group; run < result->runs.nr; run += result->nr_groups) {
		values[summary.count] = derived_in_run(derived, run);
		summary.count += !isnan(values[summary.count]);
	}
	if (summary.count) {
		summary.median = sort_reals(values, summary.count);
		summary.min = values[0];
		summary.max = values[summary.count - 1];
	}
	free(values);
	return summary;
}
