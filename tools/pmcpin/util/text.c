// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "text.h"

/* The length of the character at bytes, or 0 if it is not valid UTF-8. */
static size_t decode(const unsigned char *bytes, uint32_t *code)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = 0;

	while (bytes[0] & (0x80 >> length))
		length++;
	*code = bytes[0] & (0x7f >> length);
	if (!length)
		return 1;
	if (length == 1 || length > 4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static bool is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code <= 0x9f);
}

static char *escape(const char *text, bool controls)
{
	const unsigned char *bytes = (const unsigned char *)text;
	char *copy = must(malloc(4 * strlen(text) + 1)), *end = copy;

	while (*bytes) {
		uint32_t code;
		size_t length = decode(bytes, &code);

		if (!length || (controls && is_control(code))) {
			end += sprintf(end, "\\x%02x", *bytes++);
		} else {
			end = mempcpy(end, bytes, length);
			bytes += length;
		}
	}
	*end = '\0';
	return copy;
}

char *valid_utf8(const char *text)
{
	return escape(text, false);
}

char *printable(const char *text)
{
	return escape(text, true);
}

static char *append_word(char *end, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";

	if (*word && !word[strspn(word, plain)])
		return stpcpy(end, word);
	*end++ = '\'';
	for (; *word; word++) {
		if (*word == '\'')
			end = stpcpy(end, "'\\'");
		*end++ = *word;
	}
	return stpcpy(end, "'");
}

char *command_line(char *const *words)
{
	size_t room = 1;
	char *line, *end;

	for (size_t i = 0; words[i]; i++)
		room += 4 * strlen(words[i]) + 3;
	line = must(calloc(room, 1));
	end = line;
	for (size_t i = 0; words[i]; i++)
		end = append_word(stpcpy(end, i ? " " : ""), words[i]);
	return line;
}

struct short_text with_commas(uint64_t number)
{
	struct short_text result = {};
	char digits[24], *end = result.text;
	int nr = sprintf(digits, "%" PRIu64, number);

	for (int i = 0; i < nr; i++) {
		if (i && (nr - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	return result;
}
