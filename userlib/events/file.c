// SPDX-License-Identifier: MIT
/* Files of events, as editors, spreadsheets and Windows save them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"

#define END_OF_FILE 0x1a /* DOS's */

static const char unreadable[] =
	"cannot read the file (%s); name a file of events that you may read";

/* Returns the size, which is over the limit if the file is; or a negative errno. */
static ssize_t read_all(const char *path, unsigned char *bytes)
{
	bool standard = !strcmp(path, "-");
	int fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t size = 0, n = 1;

	if (fd < 0)
		return -errno;
	while (n && size >= 0 && size <= PMCPIN_MAX_FILE) {
		n = read(fd, bytes + size, PMCPIN_MAX_FILE + 1 - size);
		if (n >= 0)
			size += n;
		else if (errno != EINTR)
			size = -errno;
	}
	if (!standard)
		close(fd);
	return size;
}

static char *put_utf8(char *to, uint32_t c)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);

	*to++ = (char)(leads[more] | c >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (c >> 6 * more & 0x3f));
	return to;
}

/* Returns the end of the text, which is at most half as long again. */
static char *decode(char *to, const unsigned char *bytes, size_t size)
{
	bool big = size >= 2 && bytes[0] == 0xfe && bytes[1] == 0xff;
	bool little = size >= 2 && bytes[0] == 0xff && bytes[1] == 0xfe;

	if (!(big || little) || size % 2)
		return mempcpy(to, bytes, size);
	for (size_t i = 0; i < size; i += 2) {
		uint32_t c = bytes[i + little] << 8 | bytes[i + big];
		uint32_t next = i + 2 < size ? bytes[i + 2 + little] << 8 | bytes[i + 2 + big] : 0;

		if (c >> 10 == 0x36 && next >> 10 == 0x37) {
			c = 0x10000 + ((c & 0x3ff) << 10 | (next & 0x3ff));
			i += 2;
		}
		to = put_utf8(to, c);
	}
	return to;
}

static void tidy(char *text)
{
	static const struct {
		char from[4], to[2];
	} swaps[] = {
		{ "\r\n", "\n" },	{ "\r", "\n" },
		{ "\xef\xbb\xbf", "" }, /* a byte-order mark, also where files were joined */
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

char *pmcpin_read_text(const char *path, int *err, struct pmcpin_error *why)
{
	unsigned char *bytes = calloc(1, PMCPIN_MAX_FILE + 1);
	ssize_t size = bytes ? read_all(path, bytes) : -ENOMEM;
	char *text = size >= 0 ? malloc(size + size / 2 + 1) : NULL, *end;

	if (size > PMCPIN_MAX_FILE) {
		*err = pmcpin_fail(why, E2BIG, PMCPIN_REASON_LIST_TOO_LONG, -1,
				   "the file is larger than 1 MiB; name a list of events");
	} else if (size < 0 && size != -ENOMEM) {
		*err = pmcpin_fail(why, (int)-size, PMCPIN_REASON_FILE, -1, unreadable,
				   strerror((int)-size));
	} else if (!text) {
		*err = pmcpin_fail_system(why, ENOMEM, "allocate room for the file");
	} else {
		end = decode(text, bytes, size);
		*end = '\0';
		if (text + strlen(text) == end) {
			free(bytes);
			tidy(text);
			return text;
		}
		*err = pmcpin_fail(why, EINVAL, PMCPIN_REASON_SYNTAX, -1,
				   "the file has NUL bytes, so it is not text; save it as UTF-8");
	}
	free(bytes);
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
