// SPDX-License-Identifier: MIT
/* stat --vs: the second command, its result, and the comparison of the two. */
#include "data/comparison.h"
#include "result.h"

#define SHELL_SYNTAX "|&;<>()$`*?[\n"

/* Copy one word without its quotes, and return what follows it. */
static const char *read_word(const char *at, char *word)
{
	const char *start = at;
	char quote = '\0';

	for (; *at && (quote || !strchr(" \t", *at)); at++) {
		if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote = (char)(quote ? '\0' : *at);
		else if (*at == '\\' && at[1] &&
			 (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
			*word++ = *++at;
		else if (quote ? quote == '"' && strchr("$`", *at) :
				 strchr(SHELL_SYNTAX, *at) || (at == start && strchr("~#", *at)))
			die("--vs starts no shell to read '%s'; quote it, or run both by sh -c",
			    printable((char[]){ *at, '\0' }));
		else
			*word++ = *at;
	}
	if (quote)
		usage_error("the command of --vs has a quote that does not end");
	return at;
}

char **split_command(const char *text)
{
	char **words = NULL;
	size_t nr = 0;

	while (*(text += strspn(text, " \t"))) {
		char *word = must(calloc(strlen(text) + 1, 1));

		text = read_word(text, word);
		*APPEND(words, nr) = word;
	}
	if (!nr)
		usage_error("--vs needs a command");
	*APPEND(words, nr) = NULL;
	return words;
}

static void *copy_of(const void *array, size_t nr, size_t size)
{
	void *copy = must(calloc(nr + 1, size));

	return nr ? memcpy(copy, array, nr * size) : copy;
}

static struct column *own_column(struct dataset *dataset, const struct column *like)
{
	return like ? add_column(dataset, like->name, like->role) : NULL;
}

void plan_other(struct result *result, char **command)
{
	struct result *other = copy_of(result, 1, sizeof(*result));

	other->command = command;
	other->runs = (struct dataset){};
	other->intervals = (struct dataset){};
	other->counts = copy_of(result->counts, result->nr_all, sizeof(*result->counts));
	other->derived = copy_of(result->derived, result->nr_derived, sizeof(*result->derived));
	for (unsigned int i = 0; i <= other->nr_all; i++) {
		struct count *count = i < other->nr_all ? &other->counts[i] : &other->metrics;

		count->runs = own_column(&other->runs, count->runs);
		count->intervals = own_column(&other->intervals, count->intervals);
	}
	for (int i = 0; i < NR_TIMES; i++)
		other->times[i] = own_column(&other->runs, result->times[i]);
	other->interval_ends = own_column(&other->intervals, result->interval_ends);
	for (unsigned int i = 0; i < other->nr_derived * MAX_OPERANDS; i++) {
		const struct count **operand =
			&other->derived[i / MAX_OPERANDS].operands[i % MAX_OPERANDS];

		if (*operand)
			*operand = other->counts + (*operand - result->counts);
	}
	result->other = other;
}

/* By way of its JSON, so that the rules are those of diff. */
static void take_side(struct dataset *dataset, const struct result *result, char *name)
{
	add_sources(dataset, &name, 1);
	take_result(dataset, result_document(result));
	free(dataset->sources->command);
	dataset->sources->command = NULL;
	add_elapsed(dataset);
}

void compare_commands(struct result *result)
{
	static struct comparison comparison = { .needs_support = true };

	if (result->status != result->other->status && !result->problems.nr)
		add_problem(&result->problems, "status", "mend the one that fails",
			    "the command exited with %d, but that of --vs with %d", result->status,
			    result->other->status);
	if (result->problems.nr)
		return;
	take_side(&comparison.old, result, "the first result");
	take_side(&comparison.new, result->other, "that of --vs");
	comparison.status = result->status;
	compare(&comparison);
	for (unsigned int i = 0; i < comparison.problems.nr; i++)
		add_problem(&result->problems, "status", NULL, "%s",
			    comparison.problems.list[i].text);
	result->comparison = result->problems.nr ? NULL : &comparison;
}

static void print_both_as_json(FILE *file, const struct result *result)
{
	struct json_object *document = result_document(result);

	if (json_object_object_add(document, "vs", result_document(result->other)))
		must(NULL);
	if (result->comparison)
		put_changes(put_object(document, "comparison"), result->comparison);
	else
		put_text(document, "comparison", NULL);
	print_document(file, document);
}

void print_versus(FILE *file, const struct result *result, bool json)
{
	if (json)
		return print_both_as_json(file, result);
	print_table(file, result);
	print_table(file, result->other);
	if (!result->comparison)
		return;
	fputs("Old is the first command, and new that of --vs.\n", file);
	print_changes(file, result->comparison);
}
