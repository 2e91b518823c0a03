// SPDX-License-Identifier: MIT
/*
 * No library does this job. muparser, libmatheval and tinyexpr take names from one set of
 * characters, so cpu/event=0x3c/ and branch-misses would need this lexer in front of them anyway,
 * and that is most of the file. They also follow IEEE 754, in which 1 / (1 / 0) is a plausible 0.
 */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "formula.h"
#include "util/text.h"

#define MAX_DEPTH 64 /* of parentheses, signs and metrics within each other */
#define MAX_SHOWN 24

#define SPACES	" \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum operation {
	NUMBER,
	OPERAND,
	LEAST,
	GREATEST,
	/* The others are '+', '-', '*' and '/'. */
};

struct term {
	int operation;
	unsigned int operand;
	double number;
};

/* What the parsers of one formula and of the metrics in it share. */
struct output {
	struct formula *formula;
	const struct scope *scope;
	unsigned int depth;
	char *fault;
};

struct parser {
	struct output *out;
	const struct parser *outer;
	const char *name, *at;
	struct definition definition;
};

static bool fail(const struct parser *p, const char *fault, const char *cure)
{
	AUTO_FREE char *text = format_text("the formula of '%s' %s", p->name, fault);
	size_t done = p->at - p->definition.text, shown = done < MAX_SHOWN ? done : MAX_SHOWN;

	if (done)
		append(&text, " ", "at character %zu, after '%s%.*s'", done + 1,
		       shown < done ? "..." : "", (int)shown, p->at - shown);
	else
		append(&text, " ", "at its start");
	append(&text, "; ", "%s", cure);
	p->out->fault = printable(text);
	return false;
}

static bool emit(const struct parser *p, struct term term)
{
	struct formula *formula = p->out->formula;

	if (formula->nr_terms == MAX_TERMS)
		return fail(p, "grows too long",
			    "use at most 1000 terms, with those of its metrics");
	*APPEND(formula->terms, formula->nr_terms) = term;
	return true;
}

static bool accept(struct parser *p, char c)
{
	p->at += strspn(p->at, SPACES);
	if (*p->at != c)
		return false;
	p->at++;
	return true;
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && !strncasecmp(text, word, length);
}

/* Whether the slash after a word opens perf's terms, as in cpu/event=0x3c/ or cycles/cmask=1/. */
static bool opens_terms(const char *word, size_t length)
{
	const char *key = word + length + 1;

	return is_word(word, length, "cpu") || is_word(word, length, "cpu_core") ||
	       is_word(word, length, "cpu_atom") || is_word(word, length, "cpu_lowpower") ||
	       key[strspn(key, LETTERS "_0123456789")] == '=';
}

/* A hyphen before a letter belongs to the name. Returns 0 if terms are left open. */
static size_t name_length(const char *text)
{
	const char *at = text;

	while (isalnum((unsigned char)*at) || (*at && strchr("_.:=@", *at)) ||
	       (*at == '-' && isalpha((unsigned char)at[1])))
		at++;
	if (*at != '/' || !opens_terms(text, at - text))
		return at - text;
	at = strchr(at + 1, '/');
	return at ? at + 1 + strspn(at + 1, LETTERS ":@0123456789") - text : 0;
}

static bool parse_sum(struct parser *p);

static bool parse_whole(struct parser *p, bool comma_ends)
{
	if (!parse_sum(p))
		return false;
	if (!*p->at || (comma_ends && *p->at == ','))
		return true;
	if (*p->at == ')')
		return fail(p, "has a ) too many", "remove it");
	return fail(p, "has no operator", "write + - * or /, or put a name in double quotes");
}

static bool take_operand(const struct parser *p, const char *bare)
{
	AUTO_FREE char *name = format_text("%s%s", bare, p->definition.modes ?: "");
	struct formula *formula = p->out->formula;
	unsigned int i = 0;

	while (i < formula->nr_operands && strcmp(formula->operands[i], name) != 0)
		i++;
	if (i == MAX_OPERANDS)
		return fail(p, "has too many events", "use at most 32");
	if (i == formula->nr_operands)
		formula->operands[formula->nr_operands++] = must(strdup(name));
	return emit(p, (struct term){ .operation = OPERAND, .operand = i });
}

static bool take_name(struct parser *p, size_t length, bool quoted)
{
	AUTO_FREE char *name = must(strndup(p->at, length));
	const struct scope *scope = p->out->scope;
	struct parser inner = { .out = p->out, .outer = p, .name = name };

	if (scope && !p->definition.closed)
		inner.definition = scope->find(name, quoted, scope->data);
	if (!inner.definition.text)
		return take_operand(p, name);
	for (const struct parser *each = p; each; each = each->outer) {
		if (each->definition.text == inner.definition.text)
			return fail(p, "depends on itself", "give the metric another name");
	}
	inner.at = inner.definition.text;
	return parse_whole(&inner, false);
}

static bool parse_arguments(struct parser *p, enum operation operation)
{
	if (!parse_sum(p))
		return false;
	if (*p->at != ',')
		return fail(p, "lacks a comma", "give min and max two values or more");
	while (accept(p, ',')) {
		const struct term term = { .operation = operation };

		if (!parse_sum(p) || !emit(p, term))
			return false;
	}
	return true;
}

static bool close_parenthesis(struct parser *p)
{
	return accept(p, ')') || fail(p, "lacks a ) or an operator", "add one");
}

static bool parse_name(struct parser *p)
{
	size_t length = name_length(p->at);
	const char *name = p->at, *after = name + length + strspn(name + length, SPACES);
	bool least = is_word(name, length, "min");

	if (!length)
		return fail(p, "has an event that lacks a slash",
			    "write cpu/event=0xc0/, or put spaces around a / that divides");
	if (*after != '(') {
		bool taken = take_name(p, length, false);

		p->at += length;
		return taken;
	}
	if (!least && !is_word(name, length, "max"))
		return fail(p, "has an unknown function",
			    "put a name in double quotes, use min or max, or add an operator");
	p->at = after + 1;
	return parse_arguments(p, least ? LEAST : GREATEST) && close_parenthesis(p);
}

static bool parse_quoted(struct parser *p)
{
	const char *close = strchr(p->at, '"');

	if (!close || close == p->at)
		return fail(p, "has no name in quotes", "write \"NAME\"");
	if (!take_name(p, close - p->at, true))
		return false;
	p->at = close + 1;
	return true;
}

static bool parse_value(struct parser *p)
{
	struct term term = { .operation = NUMBER };
	char *end;

	if (accept(p, '('))
		return parse_sum(p) && close_parenthesis(p);
	if (accept(p, '"'))
		return parse_quoted(p);
	if (isalpha((unsigned char)*p->at) || *p->at == '_')
		return parse_name(p);
	term.number = strtod(p->at, &end);
	if (end == p->at || *p->at == '+')
		return fail(p, "lacks a value", "write an event, a metric, a number or a (");
	if (!isfinite(term.number))
		return fail(p, "has too large a number", "keep below 1e308");
	p->at = end;
	return emit(p, term);
}

static bool parse_factor(struct parser *p)
{
	bool parsed;

	if (p->out->depth++ == MAX_DEPTH)
		return fail(p, "is nested too deeply", "use at most 64 levels");
	if (accept(p, '-'))
		parsed = emit(p, (struct term){ .operation = NUMBER }) && parse_factor(p) &&
			 emit(p, (struct term){ .operation = '-' });
	else
		parsed = parse_value(p);
	p->out->depth--;
	return parsed;
}

/* Parts with either of two operators between them, from left to right. */
static bool parse_chain(struct parser *p, bool (*parse_part)(struct parser *p), char one,
			char other)
{
	bool parsed = parse_part(p);

	while (parsed && (accept(p, one) || accept(p, other))) {
		struct term term = { .operation = (unsigned char)p->at[-1] };

		parsed = parse_part(p) && emit(p, term);
	}
	return parsed;
}

static bool parse_product(struct parser *p)
{
	return parse_chain(p, parse_factor, '*', '/');
}

static bool parse_sum(struct parser *p)
{
	return parse_chain(p, parse_product, '+', '-');
}

char *parse_formula(struct formula *formula, const char *name, struct definition definition,
		    const struct scope *scope, const char **end)
{
	struct output out = { .formula = formula, .scope = scope };
	struct parser p = { &out, NULL, name, definition.text, definition };

	parse_whole(&p, end);
	if (end)
		*end = p.at;
	return out.fault;
}

void free_formula(struct formula *formula)
{
	while (formula->nr_operands)
		free(formula->operands[--formula->nr_operands]);
	free(formula->terms);
	*formula = (struct formula){};
}

static double apply(int operation, double a, double b)
{
	switch (operation) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '/':
		return b ? a / b : NAN;
	default:
		return operation == LEAST ? fmin(a, b) : fmax(a, b);
	}
}

double evaluate(const struct formula *formula, const double *values)
{
	double stack[MAX_TERMS], top = NAN;
	unsigned int nr = 0;

	for (const struct term *term = formula->terms; term < formula->terms + formula->nr_terms;
	     term++) {
		if (term->operation == NUMBER || term->operation == OPERAND) {
			stack[nr++] = top;
			top = term->operation == NUMBER ? term->number : values[term->operand];
		} else {
			top = nr ? apply(term->operation, stack[--nr], top) : NAN;
		}
		if (!isfinite(top))
			return NAN;
	}
	return top + 0.0; /* not -0 */
}
