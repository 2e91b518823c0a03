// SPDX-License-Identifier: GPL-2.0
/* usage: json-has PATH PATTERN <FILE. It is json_has() for the tests that are also 32-bit. */
#include <err.h>
#include <stdio.h>

#include "lib/json.h"

int main(int argc, char **argv)
{
	char *text = NULL;
	size_t size = 0;

	if (argc != 3 || getdelim(&text, &size, '\0', stdin) < 0)
		errx(2, "usage: json-has PATH PATTERN <FILE");
	return !json_has(text, argv[1], "%s", argv[2]);
}
