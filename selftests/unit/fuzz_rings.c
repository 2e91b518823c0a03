// SPDX-License-Identifier: GPL-2.0
/*
 * The libFuzzer target behind "make fuzz-rings". The input edits a sound ring: a byte of choices,
 * and then two bytes of a place and a new byte for it, as often as they fit.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "walked.h"

enum {
	IS_LIVE = 1,
	WRAPS = 2,
	IS_SEALED_AGAIN = 4,
	IS_CUT = 8,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
	static struct walked walked;
	unsigned int choices = length ? *data : 0;
	struct made_ring *ring = varied_ring(choices & WRAPS ? 20 : 8);
	int fd = memfd_create("ring", 0);
	size_t size, last = 0;
	char *image = image_of(ring, choices & IS_LIVE ? 64 : SAVED, &size), name[16];

	for (size_t i = 1; i + 3 <= length; i += 3) {
		last = telling_offset(size, data[i] | data[i + 1] << 8);
		image[last] = (char)data[i + 2];
	}
	if (choices & IS_SEALED_AGAIN)
		seal_again(image, size);
	if (write(fd, image, choices & IS_CUT ? last : size) < 0)
		abort();
	snprintf(name, sizeof(name), "%d", fd);
	walk_file(&walked, "/proc/self/fd", name);
	if (walked.is_absurd)
		abort();
	close(fd);
	free(image);
	free_ring(ring);
	return 0;
}
