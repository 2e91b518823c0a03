// SPDX-License-Identifier: MIT
#include <math.h>
#include <sys/stat.h>

#include "derived.h"
#include "number.h"
#include "statistics.h"
#include "userlib/core/model.h"
#include "util/text.h"

/* The CPU that the files were measured on. */
struct recorded_cpu {
	struct pmcpin_cpu *cpu; /* NULL if they do not say */
	uint32_t type;
};

struct operand {
	const struct column *column;
	double scale;
};

static struct pmcpin_info identity_of(const struct machine *machine)
{
	uint32_t signature = strtoul(machine->facts[CPU_SIGNATURE] ?: "", NULL, 16);
	uint32_t family = signature >> 8 & 0xf;
	struct pmcpin_info info = {
		.family = family + (family == 0xf ? signature >> 20 & 0xff : 0),
		.model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0),
		.stepping = signature & 0xf,
	};

	if (!signature) {
		info.family = machine_number(machine, CPU_FAMILY);
		info.model = machine_number(machine, CPU_MODEL);
		info.stepping = machine_number(machine, CPU_STEPPING);
	}
	/* A recording does not name the vendor, but no family has tables of both. */
	info.vendor = info.family >= 0x17 ? PMCPIN_VENDOR_AMD : PMCPIN_VENDOR_INTEL;
	return info;
}

/* It has perf's generic events, and nothing else. */
static struct pmcpin_cpu *cpu_without_table(struct pmcpin_info info)
{
	struct pmcpin_cpu *cpu = must(malloc(sizeof(*cpu)));

	info.nr_core_types = 1;
	info.cores[0] = (struct pmcpin_core_info){
		.general = 1,
		.fixed = info.vendor == PMCPIN_VENDOR_INTEL ? 7 : 0,
		.config_bits = SELECT_CODE | SELECT_UMASK,
	};
	*cpu = (struct pmcpin_cpu){ info, .named = true };
	return cpu;
}

static struct recorded_cpu cpu_of(const struct dataset *dataset)
{
	const struct pmcpin_table *table = NULL;
	struct recorded_cpu origin = {};
	struct pmcpin_info info = {};

	for (unsigned int i = 0; !table && i < dataset->nr_sources; i++) {
		info = identity_of(&dataset->sources[i].machine);
		table = pmcpin_table_for(&info);
	}
	if (table && pmcpin_cpu_new(&origin.cpu, table->name, NULL))
		must(NULL);
	if (!table && info.family)
		origin.cpu = cpu_without_table(info);
	for (struct column *column = NULL; next_column(dataset, &column);)
		origin.type = origin.type ?: column->counted.type;
	if (strchr(dataset->sources->core_types ?: "", ','))
		origin.type = PMCPIN_EVERY_TYPE;
	return origin;
}

static bool counts(const struct column *column, const struct pmcpin_list *list, uint32_t type)
{
	const struct pmcpin_event *event = pmcpin_list_event(list, 0);
	const struct counted *counted = &column->counted;

	return counted->config == event->config && counted->aux == event->aux &&
	       counted->modes == event->flags &&
	       (type != PMCPIN_EVERY_TYPE ||
		counted->type == (pmcpin_list_count(list) > 1 ? 0 : event->type));
}

/* The user's own formulas go by a column's name first, and built-in ones by what it counts. */
static const struct column *find_event(const struct dataset *dataset,
				       const struct recorded_cpu *origin,
				       const struct metric *metric, const char *name)
{
	const struct column *found = find_column(dataset, name);
	struct pmcpin_list *list = NULL;

	if (!origin->cpu ||
	    (found && (!metric->builtin || !found->counted.modes || !origin->cpu->table)))
		return found;
	if (!pmcpin_list_new_for(&list, origin->cpu, origin->type, PMCPIN_NO_RDPMC, NULL) &&
	    !pmcpin_list_add(list, name, NULL)) {
		found = NULL;
		for (struct column *column = NULL; !found && next_column(dataset, &column);)
			found = counts(column, list, origin->type) ? column : NULL;
	}
	pmcpin_list_free(list);
	return found;
}

/* These return NULL, or why the metric cannot be had. */
static char *find_operand(const struct dataset *dataset, const struct recorded_cpu *origin,
			  const struct metric *metric, const char *name, struct operand *operand)
{
	AUTO_FREE char *names = NULL;

	*operand = (struct operand){ find_event(dataset, origin, metric, name), 1 };
	if (!operand->column && !strcasecmp(name, "duration_time") && dataset->tsc_hz)
		*operand = (struct operand){ find_column(dataset, "tsc_ticks"),
					     1e9 / (double)dataset->tsc_hz };
	if (operand->column && operand->column->first->next)
		return format_text("needs '%s', which differs between the files; give them apart",
				   name);
	if (operand->column && operand->column->role != TEXT)
		return NULL;
	for (struct column *column = NULL; next_column(dataset, &column);) {
		if (column->role == MEASURE && !column->derived)
			append(&names, ", ", "%s", column->name);
	}
	return format_text("needs '%s', which %s lacks; %s%s, or write a formula with: %s", name,
			   dataset->nr_sources > 1 ? "each file" : dataset->sources->name,
			   strchr(name, '-') && !metric->builtin ?
				   "put spaces around a - that subtracts, or " :
				   "",
			   "measure again with that event", names ?: "(none)");
}

/* What a result of stat has under the name of a metric, unless that is given another formula. */
static struct json_object *in_result(const struct dataset *dataset, const struct metric *metric)
{
	struct json_object *all =
		typed_member(dataset->sources->result, "metrics", json_type_array);

	for (size_t i = 0; i < length_of(all); i++) {
		struct json_object *each = json_object_array_get_idx(all, i);
		const char *formula = text_member(each, "formula");

		if (formula && !strcasecmp(text_member(each, "name") ?: "", metric->name) &&
		    !strcmp(metric->text ?: formula, formula))
			return each;
	}
	return NULL;
}

static double real_in(struct json_object *value)
{
	bool is_number = json_object_is_type(value, json_type_int) ||
			 json_object_is_type(value, json_type_double);

	return is_number ? json_object_get_double(value) : NAN;
}

/* The one row of a result has medians, and their ratio is not the median of each run's. */
static char *median_of_runs(const struct dataset *dataset, const struct metric *metric,
			    const struct operand *operands, double *median)
{
	struct json_object *counters = json_object_object_get(dataset->sources->result, "counters");
	struct json_object *samples[MAX_OPERANDS], *first = NULL;
	size_t nr_runs = 1, nr = 0;
	double *runs;

	for (unsigned int i = 0; i < metric->formula.nr_operands; i++) {
		struct json_object *counter =
			json_object_array_get_idx(counters, operands[i].column->index);

		samples[i] = typed_member(counter, "samples", json_type_array);
		first = first ?: counter;
		nr_runs = i ? nr_runs : length_of(samples[i]);
		if (!samples[i] || length_of(samples[i]) != nr_runs ||
		    number_member(counter, "group") != number_member(first, "group"))
			return format_text("needs counts of one run, which %s lacks; %s",
					   dataset->sources->name, "give -M to pmcpin stat too");
	}
	runs = must(calloc(nr_runs + 1, sizeof(*runs)));
	for (size_t run = 0; run < nr_runs; run++) {
		double values[MAX_OPERANDS];

		for (unsigned int i = 0; i < metric->formula.nr_operands; i++)
			values[i] = real_in(json_object_array_get_idx(samples[i], run));
		runs[nr] = evaluate(&metric->formula, values);
		nr += !isnan(runs[nr]);
	}
	*median = nr ? sort_reals(runs, nr) : NAN;
	free(runs);
	return NULL;
}

/* How a column is worked out. */
struct recipe {
	const struct metric *metric;
	struct operand operands[MAX_OPERANDS];
	bool of_runs;
	double median; /* if @of_runs */
};

static char *find_recipe(const struct dataset *dataset, const struct recorded_cpu *origin,
			 struct recipe *recipe)
{
	const struct metric *metric = recipe->metric;
	struct json_object *saved = in_result(dataset, metric);
	char *fault = NULL;

	recipe->of_runs = dataset->sources->result;
	recipe->median = real_in(json_object_object_get(saved, "value"));
	for (unsigned int i = 0; !saved && !fault && i < metric->formula.nr_operands; i++)
		fault = find_operand(dataset, origin, metric, metric->formula.operands[i],
				     &recipe->operands[i]);
	if (saved || fault || !recipe->of_runs)
		return fault;
	return median_of_runs(dataset, metric, recipe->operands, &recipe->median);
}

static double value_in_row(const struct recipe *recipe, uint32_t row)
{
	const struct operand *operands = recipe->operands;
	const struct metric *metric = recipe->metric;
	double values[MAX_OPERANDS];

	if (recipe->of_runs)
		return recipe->median;
	for (unsigned int i = 0; i < metric->formula.nr_operands; i++) {
		const struct column *column = operands[i].column;

		if (!has_value(column, row))
			return NAN;
		values[i] = operands[i].scale * real_of(column, value_at(column, row));
	}
	return evaluate(&metric->formula, values);
}

static char *check_range(const struct dataset *dataset, const struct recipe *recipe)
{
	for (uint32_t row = 0; row < dataset->nr; row++) {
		double value = value_in_row(recipe, row);

		if (value < 0 || value >= (double)MAX_EXACT)
			return format_text("is %s in %s, and a column holds 0 to 2^53; %s",
					   rounded_real(value).text, source_of(dataset, row)->name,
					   value < 0 ? "write max(0, FORMULA), or add a constant" :
						       "divide it by a constant");
	}
	return NULL;
}

static double rounded(double value)
{
	double scale = 1;

	while (value * scale < pow(10, METRIC_DIGITS - 1) && scale < 1e22)
		scale *= 10;
	return value * scale < 1 ? value : round(value * scale) / scale;
}

/* So that diff compares only metrics of one formula, and of columns that it would compare. */
static void describe(struct column *column, const struct recipe *recipe)
{
	char *text = printable(recipe->metric->text);

	for (const struct operand *each = recipe->operands;
	     each < recipe->operands + MAX_OPERANDS && each->column; each++) {
		column->described_by = column->described_by ?: each->column->described_by;
		if (each->scale == 1 && each->column->tsc_hz)
			column->tsc_hz = each->column->tsc_hz;
		if (!recipe->of_runs && each->column->encoding)
			append(&text, "; ", "%s", each->column->encoding);
	}
	if (recipe->of_runs || column->described_by)
		column->encoding = text;
	else
		free(text);
}

/* A self that is out of range, as a difference may be, is only missing. */
static struct column *fill(struct dataset *dataset, const char *name, const struct recipe *recipe,
			   uint32_t *nr_missing)
{
	uint32_t nr = dataset->nr;
	struct column *column;

	/* Without rows, the column starts without empty cells. */
	dataset->nr = 0;
	column = add_column(dataset, name, MEASURE);
	dataset->nr = nr;
	column->derived = true;
	describe(column, recipe);
	for (uint32_t row = 0; row < nr; row++) {
		double value = value_in_row(recipe, row);
		bool known = value >= 0 && value < (double)MAX_EXACT;

		value = !known ? 0 : value == floor(value) ? value : rounded(value);
		if (value != floor(value) && !column->has_fractions)
			allow_fractions(column);
		append_value(column, column->has_fractions ? bits_of_real(value) : (uint64_t)value);
		if (!known)
			set_empty(column, row);
		*nr_missing += !known;
	}
	if (column->has_fractions)
		choose_step(column);
	return column;
}

static char *add_one(struct dataset *dataset, const struct recorded_cpu *origin,
		     const struct tables *tables, const struct metric *metric)
{
	AUTO_FREE char *self = format_text(SELF_PREFIX "%s", metric->name);
	const struct column *ticks = find_column(dataset, "tsc_ticks");
	struct recipe recipe = { .metric = metric };
	struct operand *operands = recipe.operands;
	uint32_t nr_missing = 0;
	struct column *column;
	char *fault;

	if (find_column(dataset, metric->name))
		return format_text("has the name of a column; write OTHER=FORMULA");
	if (dataset->nr_columns + 2 > MAX_COLUMNS)
		return format_text("would make over %d columns; give fewer metrics", MAX_COLUMNS);
	fault = find_recipe(dataset, origin, &recipe) ?: check_range(dataset, &recipe);
	if (fault)
		return fault;

	column = fill(dataset, metric->name, &recipe, &nr_missing);
	column->higher_is_better = is_better_higher(metric->name);
	column->undirected = has_no_direction(metric, tables);
	if (nr_missing && !recipe.of_runs)
		add_note(dataset, "'%s' has no value in %s sample%s, %s", metric->name,
			 with_commas(nr_missing).text, plural(nr_missing),
			 "where a count is missing or a divisor is 0");
	if (!ticks || !ticks->self)
		return NULL;
	for (unsigned int i = 0; i < MAX_OPERANDS && operands[i].column; i++)
		operands[i].column = operands[i].column->self ?: operands[i].column;
	column->self = fill(dataset, self, &recipe, &nr_missing);
	column->self->higher_is_better = column->higher_is_better;
	column->self->undirected = column->undirected;
	return NULL;
}

/* A name alone means what the files have under it, and a formula replaces that. */
static void add_asked(const struct dataset *dataset, struct metrics *metrics,
		      const struct metric *asked)
{
	const char *text = text_member(in_result(dataset, asked), "formula");
	struct metric *metric = NULL;

	for (unsigned int i = 0; i < metrics->nr; i++) {
		if (metrics->list[i].saved && !strcasecmp(metrics->list[i].name, asked->name))
			metric = &metrics->list[i];
	}
	if (metric && !asked->text) {
		metric->saved = false;
		return;
	}
	metric = metric ?: add_metric(metrics, NULL, NULL);
	*metric = *asked;
	metric->closed = text && !asked->text;
	metric->text = asked->text ?: text;
}

/* One that was only saved must not keep the user from the rest of the report. */
static void add_all(struct dataset *dataset, struct metrics *metrics, const struct metrics *asked,
		    bool unasked)
{
	struct recorded_cpu origin;
	struct tables tables = {};

	for (unsigned int i = 0; i < asked->nr; i++)
		add_asked(dataset, metrics, &asked->list[i]);
	if (!metrics->nr || dataset->sources->unusable)
		return;
	origin = cpu_of(dataset);
	if (origin.cpu && origin.cpu->table)
		tables = tables_of(origin.cpu, origin.type);
	resolve_metrics(metrics, &tables);
	for (struct metric *each = metrics->list; each < metrics->list + metrics->nr; each++) {
		AUTO_FREE char *fault =
			unasked || !each->saved ? add_one(dataset, &origin, &tables, each) : NULL;

		if (fault && !each->saved)
			die("the metric '%s' %s", printable(each->name), printable(fault));
		if (fault)
			add_note(dataset, "the metric '%s' is left out, as it %s", each->name,
				 fault);
		free_formula(&each->formula);
	}
	free(metrics->list);
	pmcpin_cpu_free(origin.cpu);
}

void add_metrics(struct dataset *dataset, const struct metrics *asked)
{
	add_all(dataset, &(struct metrics){}, asked, false);
}

void add_trace_metrics(struct dataset *dataset, const char *path, const struct metrics *asked,
		       bool unasked)
{
	struct metrics metrics = {};
	struct stat file;

	if ((unasked || asked->nr) && !stat(path, &file) && S_ISDIR(file.st_mode))
		load_metrics(&metrics, path);
	add_all(dataset, &metrics, asked, unasked);
}
