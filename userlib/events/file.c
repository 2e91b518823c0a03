// SPDX-License-Identifier: MIT
/* Files of events, as editors, spreadsheets and Windows save them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "file.h"
#include "util/input.h"
#include "util/utf8.h"

#define END_OF_FILE 0x1a /* DOS's */

static void tidy(char *text)
{
	static const struct {
		char from[4], to[2];
	} swaps[] = {
		{ "\r\n", "\n" },	{ "\r", "\n" },
		{ UTF8_BOM, "" },	/* also where files were joined */
		{ "\xe2\x80\x8b", "" }, /* a zero-width space */
		{ "\xc2\xa0", " " },	/* a no-break space */
	};
	const char *from = text;

	while (*from && (*from != END_OF_FILE || from[1])) {
		size_t i = 0;

		while (i < LENGTH(swaps) && !starts_with(from, swaps[i].from))
			i++;
		if (i == LENGTH(swaps)) {
			*text++ = *from++;
			continue;
		}
		from += strlen(swaps[i].from);
		if (swaps[i].to[0])
			*text++ = swaps[i].to[0];
	}
	*text = '\0';
}

static int fail_to_read(struct pmcpin_error *why, int err)
{
	if (err == EFBIG)
		return pmcpin_fail(why, E2BIG, PMCPIN_REASON_LIST_TOO_LONG, -1,
				   "the file is larger than 1 MiB; name a list of events");
	if (err == ENOMEM)
		return pmcpin_fail_system(why, ENOMEM, "allocate room for the file");
	return pmcpin_fail(why, err, PMCPIN_REASON_FILE, -1,
			   "cannot read the file (%s); name a file of events that you may read",
			   strerror(err));
}

char *pmcpin_read_text(const char *path, int *err, struct pmcpin_error *why)
{
	size_t size;
	char *bytes = pmcpin_read_file(path, PMCPIN_MAX_FILE, &size), *text = bytes;

	if (!bytes) {
		*err = fail_to_read(why, errno);
		return NULL;
	}
	if (pmcpin_is_utf16(bytes)) {
		text = pmcpin_from_utf16(bytes, &size);
		free(bytes);
	}
	if (text && strlen(text) == size) {
		tidy(text);
		return text;
	}
	*err = pmcpin_fail(why, EINVAL, PMCPIN_REASON_SYNTAX, -1,
			   text ? "the file has NUL bytes, so it is not text; save it as UTF-8" :
				  "iconv() cannot convert the file from UTF-16; save it as UTF-8");
	free(text);
	return NULL;
}

/* A '#' starts a comment, except in the quotes of name='...'. */
static char *comment_of(char *line)
{
	for (; *line && *line != '#'; line++)
		if (*line == '=' && (line[1] == '\'' || line[1] == '"'))
			line = strchr(line + 2, line[1]) ?: line;
	return line;
}

char *pmcpin_next_line(char **text)
{
	char *line = strsep(text, "\n"), *end;

	if (!line)
		return NULL;
	end = comment_of(line);
	while (is_space(*line))
		line++;
	/* A list that was broken into lines keeps its commas, as does a spreadsheet. */
	while (end > line && (is_space(end[-1]) || end[-1] == ','))
		end--;
	/* A spreadsheet quotes a cell that has a comma. */
	if (end - line >= 2 && *line == '"' && memchr(line + 1, '"', end - line - 1) == end - 1) {
		line++;
		end--;
	}
	*end = '\0';
	return line + strspn(line, " \t");
}
