// SPDX-License-Identifier: MIT
/* Telling perf's files, and what pmcpin stat prints, from damaged ones of ours. */
#include <regex.h>
#include <string.h>
#include <sys/param.h>

#include "cli.h"
#include "perf_output.h"

#define MAX_LINE 1024

#define COUNT_HERE  "count with pmcpin stat --json -o FILE, and compare two such with pmcpin diff"
#define SAMPLE_HERE "sample with pmcpin record, and give its file to pmcpin report"

#define VALUE "([0-9]|<not [a-z]+>)"
#define SEP   "[,;:|\t]"

static const struct {
	const char *what, *cure;
	const char *first_line; /* a pattern for the first that is no comment */
	const char *anywhere;
} forms[] = {
	{ "a perf.data file of perf record", "read it with perf report, or " SAMPLE_HERE,
	  "^(PERFILE2|2ELIFREP|PERFFILE)", NULL },
	{ "the output of pmcpin stat -x", COUNT_HERE,
	  "^\"?value\\W+counter\\W+event\\W+min\\W+max\\W+runs", NULL },
	{ "the table of pmcpin stat", COUNT_HERE,
	  "^(.*: )?All of CPU [0-9]|^ +[0-9]+\\.[0-9]{3} s  +[0-9,]+  ", "  seconds user\n" },
	{ "the output of perf stat -j", COUNT_HERE,
	  "^\\{.*\"(counter-value|event-runtime|metric-value)\" ?:", NULL },
	{ "the output of perf stat -x", COUNT_HERE,
	  VALUE SEP "(msec|ns|Joules|MiB)?" SEP "[A-Za-z].*" SEP "[0-9]+" SEP
		    "[0-9]+[.,][0-9]{2}(" SEP "|$)",
	  NULL },
	{ "the output of perf stat", COUNT_HERE,
	  "^ +[0-9]+\\.[0-9]{9} .* [a-zA-Z]|^ .*" VALUE "( {6}| msec )[a-z][-a-z_.]{5}",
	  "\n Performance counter stats for " },
	{ "the output of perf report", SAMPLE_HERE, "^ +[0-9]+\\.[0-9]{2}%  ",
	  "\n# Total Lost Samples: " },
	{ "the output of perf script", SAMPLE_HERE,
	  "(^| )[0-9]+\\.[0-9]{6,9}:( |$)|^ +[0-9a-f]{12,16} [[(_a-zA-Z]", NULL },
};

void refuse_perf_output(const char *text, const char *name)
{
	static regex_t patterns[ARRAY_SIZE(forms)];
	static size_t nr_compiled;
	const char *at = text + strspn(text, "\r\n");
	char line[MAX_LINE];

	while (*at == '#') {
		at += strcspn(at, "\r\n");
		at += strspn(at, "\r\n");
	}
	snprintf(line, sizeof(line), "%.*s", (int)strcspn(at, "\r\n"), at);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (i >= nr_compiled &&
		    regcomp(&patterns[i], forms[i].first_line, REG_EXTENDED | REG_NOSUB))
			must(NULL);
		nr_compiled = MAX(nr_compiled, i + 1);
		if (!regexec(&patterns[i], line, 0, NULL, 0) ||
		    (forms[i].anywhere && strstr(text, forms[i].anywhere)))
			die("%s is %s, which pmcpin does not read; %s", name, forms[i].what,
			    forms[i].cure);
	}
}
