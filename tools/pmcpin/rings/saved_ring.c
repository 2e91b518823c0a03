// SPDX-License-Identifier: MIT
/* Copying a ring into a file that grows. It can be read at any moment, or after a kill. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ring.h"

#define AT(member) offsetof(struct trace_header, member)

static int write_at(const struct saved_ring *saved, const void *bytes, size_t size, uint64_t offset)
{
	for (ssize_t done; size; size -= done, offset += done, bytes += done) {
		done = pwrite(saved->fd, bytes, size, (off_t)offset);
		if (done < 0)
			return errno;
	}
	return 0;
}

int begin_saving(struct saved_ring *saved, const struct ring *ring, const char *folder)
{
	AUTO_FREE char *path = format_text("%s/%s", folder, ring->name);
	AUTO_FREE char *partial = format_text("%s.partial", path);
	struct trace_header *header = must(calloc(1, sizeof(*header)));
	int err;

	memcpy(header, ring->header, AT(head));
	header->capacity = 0;
	header->unfinished = 1;
	header->check = trace_header_hash(header);
	*saved = (struct saved_ring){ .fd = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
						 DEFFILEMODE) };
	err = saved->fd < 0 ? errno : write_at(saved, header, AT(names), 0);
	free(header);
	if (saved->fd < 0)
		return err;
	/* Without locks, a reader takes the file for finished, and goes on in the ring. */
	flock(saved->fd, LOCK_EX);
	if (!err && (ftruncate(saved->fd, sizeof(*header)) || rename(partial, path)))
		err = errno;
	if (err) {
		unlink(partial);
		close(saved->fd);
		saved->fd = -1;
	}
	return err;
}

static int save_names(struct saved_ring *saved, const struct trace_header *header)
{
	if (saved->names_seal == header->names_seal)
		return 0;
	saved->names_seal = header->names_seal;
	return write_at(saved, header->names, (uint32_t)header->names_seal, AT(names)) ?:
		       write_at(saved, &header->names_seal, sizeof(header->names_seal),
				AT(names_seal));
}

static int append_entries(struct saved_ring *saved, const struct ring *ring,
			  struct trace_entry *first, size_t nr)
{
	uint64_t offset = sizeof(struct trace_header) + saved->nr_entries * ring->stride;
	struct trace_entry *entry = first;

	for (size_t i = 0; i < nr; i++, entry = next_entry(ring, entry)) {
		if (entry->site == MARK_LOST)
			saved->nr_lost[entry->switches] += entry->tag;
		else if (entry->site % MARK_KINDS <= MARK_NEXT)
			saved->nr_markers++;
		entry->seal = ++saved->nr_entries;
		entry->seal = trace_hash(entry, ring->stride);
	}
	return write_at(saved, first, nr * ring->stride, offset);
}

int save_entries(struct saved_ring *saved, struct ring *ring)
{
	const uint32_t disturbed[] = { ring->disturbed, ring->disturbed };
	uint64_t before = saved->nr_entries;
	struct trace_entry *entries;
	uint32_t ended = ring->ended, finished = 0;
	int err = 0;

	for (size_t nr; !err && (nr = read_ring(ring, &entries));)
		err = save_names(saved, ring->header) ?: append_entries(saved, ring, entries, nr);
	if (err || (saved->nr_entries == before && ring->alive))
		return err;
	err = write_at(saved, disturbed, sizeof(disturbed), AT(disturbed)) ?:
		      write_at(saved, &saved->nr_entries, sizeof(saved->nr_entries), AT(head));
	if (err || ring->alive)
		return err;
	return write_at(saved, &ended, sizeof(ended), AT(ended)) ?:
		       write_at(saved, &finished, sizeof(finished), AT(unfinished));
}
