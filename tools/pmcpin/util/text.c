// SPDX-License-Identifier: MIT
#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "text.h"
#include "userlib/core/counters.h"
#include "userlib/util/utf8.h"

static char *escape(const char *text, enum escapes escapes)
{
	const char *plain = text;
	char *copy = NULL;
	FILE *memory;
	size_t size;

	/* Nearly every cell of a large table ends here, without the cost of a stream. */
	while (*plain >= ' ' && *plain <= '~')
		plain++;
	if (!*plain)
		return must(strdup(text));
	memory = must(open_memstream(&copy, &size));
	pmcpin_print_escaped(memory, text, escapes);
	return must(ferror(memory) || fclose(memory) ? NULL : copy);
}

char *valid_utf8(const char *text)
{
	return escape(text, ESCAPE_NO_OTHERS);
}

char *printable(const char *text)
{
	return escape(text, ESCAPE_CONTROLS);
}

size_t bom_length(const char *bytes, const char *name)
{
	if (pmcpin_is_utf16(bytes))
		die("%s is in UTF-16; convert it with: iconv -f UTF-16 -t UTF-8", name);
	return strncmp(bytes, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM);
}

char *hex_text(const unsigned char *bytes, size_t size)
{
	char *text = must(calloc(size + 1, 2));

	for (size_t i = 0; i < size; i++)
		sprintf(text + 2 * i, "%02x", bytes[i]);
	return text;
}

char *build_id_of(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return hex_text(bytes, size > 0 ? size : 0);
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

struct counter_list counter_ranges(uint32_t general, uint32_t fixed)
{
	struct counter_list list = { "none" };

	if (general || fixed)
		list.text[0] = '\0';
	pmcpin_append_counters(list.text, sizeof(list.text), join_counters(general, fixed), ",");
	return list;
}

struct short_text exact_real(double real)
{
	struct short_text result;
	int digits = 15;

	do
		snprintf(result.text, sizeof(result.text), "%.*g", digits, real);
	while (strtod(result.text, NULL) != real && digits++ < 17);
	return result;
}

struct short_text rounded_real(double real)
{
	double size = fabs(real);
	struct short_text result;

	if (size >= 1e18 || (size && size < 0.1))
		snprintf(result.text, sizeof(result.text), "%.3g", real);
	else if (size >= 1000)
		snprintf(result.text, sizeof(result.text), "%s%.27s", real < 0 ? "-" : "",
			 with_commas(llround(size)).text);
	else
		snprintf(result.text, sizeof(result.text), "%.3f", real);
	return result;
}
