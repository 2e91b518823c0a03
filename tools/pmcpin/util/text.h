/* SPDX-License-Identifier: MIT */
/* Making bytes and numbers fit to print. The caller frees a returned pointer. */
#ifndef TEXT_H
#define TEXT_H

#include "cli.h"

struct Elf;

/* A copy with \xNN for each byte that is not part of valid UTF-8. */
char *valid_utf8(const char *text);

/* The same, and for control characters too. */
char *printable(const char *text);

/* The length of the byte-order mark that starts a file, or 0. UTF-16 is fatal, and names @name. */
size_t bom_length(const char *bytes, const char *name);

/* Bytes in hexadecimal; and a binary's build ID so, which is empty if it has none. */
char *hex_text(const unsigned char *bytes, size_t size);
char *build_id_of(struct Elf *elf);

/* The words up to NULL, quoted where a shell would need it. */
char *command_line(char *const *words);

struct short_text {
	char text[32];
};

/* "20,000,004", whatever the locale. */
struct short_text with_commas(uint64_t number);

/* A finite number in the fewest digits that read back as it, and for people in about four. */
struct short_text exact_real(double real);
struct short_text rounded_real(double real);

struct counter_list {
	char text[64 * sizeof("fixed31")];
};

/* Such as "pmc0-pmc3,fixed1", or "none". */
struct counter_list counter_ranges(uint32_t general, uint32_t fixed);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif /* TEXT_H */
