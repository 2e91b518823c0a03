// SPDX-License-Identifier: MIT
/*
 * Nothing in the file is trusted. It is read by pread(), so a file that shrinks raises no signal,
 * and the program's pages are never written to.
 */
#include <errno.h>
#include <fcntl.h>
#include <dirent.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ring.h"

#define BATCH 2048

/* So many may be unsealed behind the head, since a signal handler can interrupt a marker. */
#define UNDER_WAY 64

#define AT(member) offsetof(struct trace_header, member)

static uint64_t buffer[(BATCH + 1) * (sizeof(struct trace_entry) / 8 + PMCPIN_MAX_COUNTERS)];

static int is_ring(const struct dirent *file)
{
	const char *suffix = strrchr(file->d_name, '.');

	return suffix && !strcmp(suffix, TRACE_SUFFIX);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool add_names(char ***names, size_t *nr, const char *folder)
{
	struct dirent **files;
	int found = scandir(folder, &files, is_ring, NULL);

	for (int i = 0; i < found; i++) {
		*APPEND(*names, *nr) = must(strdup(files[i]->d_name));
		free(files[i]);
	}
	if (found >= 0)
		free(files);
	return found >= 0;
}

/* A ring is saved before it is deleted, so none is missed in this order. */
char **list_rings(const char *folder)
{
	AUTO_FREE char *live = format_text("%s/" LIVE_FOLDER, folder);
	size_t nr = 0, kept = 0;
	char **names = NULL;

	add_names(&names, &nr, live);
	if (!add_names(&names, &nr, folder))
		return NULL;
	if (nr)
		qsort(names, nr, sizeof(*names), compare_names);
	for (size_t i = 0; i < nr; i++) {
		if (kept && !strcmp(names[i], names[kept - 1]))
			free(names[i]);
		else
			names[kept++] = names[i];
	}
	*APPEND(names, nr) = NULL;
	names[kept] = NULL;
	return names;
}

void free_list(char **names)
{
	for (char **name = names; name && *name; name++)
		free(*name);
	free(names);
}

static bool read_at(const struct ring *ring, void *to, size_t size, uint64_t offset)
{
	return pread(ring->fd, to, size, (off_t)offset) == (ssize_t)size;
}

/* The kernel may copy it bytewise, and then be too high if a carry comes between. */
static uint64_t read_head(const struct ring *ring)
{
	uint64_t first = 0, second = 0;

	read_at(ring, &first, sizeof(first), AT(head));
	read_at(ring, &second, sizeof(second), AT(head));
	return MIN(first, second);
}

static uint64_t offset_of(const struct ring *ring, uint64_t number)
{
	return sizeof(struct trace_header) + (number & (ring->header->capacity - 1)) * ring->stride;
}

/* Names are only added. If they are damaged, so is every entry that needs a new one. */
static void read_names(struct ring *ring)
{
	uint32_t used = (uint32_t)ring->header->names_seal, size;
	char *names = ring->header->names;
	uint64_t seal = 0;

	read_at(ring, &seal, sizeof(seal), AT(names_seal));
	size = (uint32_t)seal;
	if (size <= used || size > TRACE_NAMES_SIZE || size % 4 || seal == ring->failed_seal)
		return;
	ring->failed_seal = seal;
	if (!read_at(ring, names + used, size - used, AT(names) + used) ||
	    trace_hash(names, size) != seal >> 32 || names[size - 1])
		return;
	for (; used < size && ring->nr_names < TRACE_MAX_NAMES;
	     used += trace_name_size(names + used))
		ring->names[++ring->nr_names] = names + used;
	ring->header->names_seal = seal;
}

static bool peek(const struct ring *ring, uint64_t number, struct trace_entry *entry)
{
	return read_at(ring, entry, sizeof(*entry), offset_of(ring, number)) &&
	       entry->seal == (uint32_t)(number + 1) && entry->tsc;
}

static void refresh_live(struct ring *ring)
{
	uint64_t head = read_head(ring);
	struct trace_entry entry;

	if (peek(ring, head - 1, &entry) || peek(ring, head - 2, &entry))
		ring->disturbed |= entry.disturbed;
	ring->head = MAX(head, ring->next);
	/* A head that damage has lowered would hide the last entries. */
	ring->nr_cut = !ring->alive &&
		       read_at(ring, &entry, sizeof(entry), offset_of(ring, head)) && entry.tsc &&
		       (int32_t)(entry.seal - (uint32_t)head) > 0;
}

/* The header's head follows the entries, so it may be lower than their number but not higher. */
static void refresh_saved(struct ring *ring)
{
	uint64_t claimed = read_head(ring);
	struct stat file = {};

	fstat(ring->fd, &file);
	if ((uint64_t)file.st_size >= sizeof(struct trace_header))
		ring->head = MAX(ring->next,
				 (file.st_size - sizeof(struct trace_header)) / ring->stride);
	ring->nr_cut = !ring->alive && claimed > ring->head ? claimed - ring->head : 0;
}

void refresh_ring(struct ring *ring)
{
	uint32_t ended = 0, unfinished = 0, disturbed[2] = {};

	if (!ring->alive)
		return;
	ring->alive = flock(ring->fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
	read_at(ring, &ended, sizeof(ended), AT(ended));
	read_at(ring, disturbed, sizeof(disturbed), AT(disturbed));
	read_at(ring, &unfinished, sizeof(unfinished), AT(unfinished));
	ring->ended = ended == 1;
	ring->unfinished = unfinished && !ring->alive && !ring->header->capacity;
	ring->disturbed |= disturbed[0] | disturbed[1];
	(ring->header->capacity ? refresh_live : refresh_saved)(ring);
}

static const char *read_header(int fd, struct trace_header *header)
{
	ssize_t size = pread(fd, header, sizeof(*header), 0);

	if (size < 0)
		return "cannot be read";
	if (memcmp(header->magic, TRACE_MAGIC, MIN((size_t)size, sizeof(header->magic))) != 0)
		return "is no ring of pmcpin's, or is damaged";
	if ((size_t)size >= AT(check) && header->version != TRACE_VERSION)
		return "is damaged, or from a newer pmcpin";
	if ((size_t)size < sizeof(*header))
		return "is cut off";
	if (header->check != trace_header_hash(header) || header->nr_counts > PMCPIN_MAX_COUNTERS ||
	    header->capacity > TRACE_MAX_CAPACITY || !powerof2(header->capacity))
		return "has a damaged header";
	header->description[sizeof(header->description) - 1] = '\0';
	header->thread_name[sizeof(header->thread_name) - 1] = '\0';
	return NULL;
}

static int open_in(const struct ring *ring, const char *subfolder)
{
	AUTO_FREE char *path = format_text("%s/%s/%s", ring->folder, subfolder, ring->name);

	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The state of the program's own ring, for a saved one. All is 0 if that is gone. */
static struct ring look_in_live_folder(const struct ring *ring)
{
	struct ring rest = { .fd = open_in(ring, LIVE_FOLDER), .alive = true };
	struct ring state = {};

	if (rest.fd < 0)
		return state;
	rest.header = must(calloc(1, sizeof(*rest.header)));
	if (!read_header(rest.fd, rest.header)) {
		rest.stride = trace_stride(rest.header->nr_counts);
		refresh_ring(&rest);
		state = (struct ring){ .alive = rest.alive,
				       .disturbed = rest.disturbed,
				       .head = rest.head };
	}
	close_ring(&rest);
	return state;
}

bool is_up_to_date(const struct ring *ring)
{
	struct ring live;

	if (!ring->alive || ring->header->capacity)
		return ring->alive && ring->next == ring->head;
	live = look_in_live_folder(ring);
	return live.alive && live.head == ring->nr_written;
}

static uint64_t identity_of(struct trace_header *header)
{
	uint64_t capacity = header->capacity, hash;

	header->capacity = 0;
	hash = trace_header_hash(header);
	header->capacity = capacity;
	return hash << 32 ^ header->created;
}

const char *open_ring(struct ring *ring, const char *folder, const char *name)
{
	const char *problem;

	*ring = (struct ring){ .folder = folder, .name = must(strdup(name)), .alive = true };
	ring->header = must(calloc(1, sizeof(*ring->header)));
	/* pmcpin trace may save it, and delete it, between any two of these. */
	ring->fd = open_in(ring, ".");
	if (ring->fd < 0 && errno == ENOENT)
		ring->fd = open_in(ring, LIVE_FOLDER);
	if (ring->fd < 0 && errno == ENOENT)
		ring->fd = open_in(ring, ".");
	if (ring->fd >= 0)
		problem = read_header(ring->fd, ring->header);
	else if (errno == EACCES)
		problem = "may not be read by this user";
	else
		problem = errno == EMFILE ? "is one open file too many (ulimit -n)" :
					    "cannot be opened";
	if (problem) {
		close_ring(ring);
		return problem;
	}
	ring->header->names_seal = 0;
	ring->stride = trace_stride(ring->header->nr_counts);
	ring->identity = identity_of(ring->header);
	refresh_ring(ring);
	/* What the set found after pmcpin trace was killed may concern the saved part too. */
	if (!ring->alive && !ring->header->capacity)
		ring->disturbed |= look_in_live_folder(ring).disturbed;
	return NULL;
}

void close_ring(struct ring *ring)
{
	if (ring->fd >= 0)
		close(ring->fd);
	free(ring->name);
	free(ring->header);
	*ring = (struct ring){ .fd = -1 };
}

/* If pmcpin trace was killed, the rest is still in the program's ring. */
static void go_on_in_live_folder(struct ring *ring)
{
	struct trace_header *other = must(calloc(1, sizeof(*other)));
	int fd = open_in(ring, LIVE_FOLDER);

	if (fd >= 0 && !read_header(fd, other) && other->capacity &&
	    other->nr_counts == ring->header->nr_counts) {
		close(ring->fd);
		ring->fd = fd;
		ring->header->capacity = other->capacity;
		ring->next = ring->nr_written;
		ring->failed_seal = 0;
		ring->alive = true;
		refresh_ring(ring);
	} else if (fd >= 0) {
		close(fd);
	}
	free(other);
}

static void lose(struct ring *ring, struct trace_entry *entry, uint64_t nr, enum trace_loss loss)
{
	memset(entry, 0, ring->stride);
	entry->site = MARK_LOST;
	entry->tag = nr;
	entry->switches = loss;
}

static size_t skip(struct ring *ring, uint64_t nr, enum trace_loss loss)
{
	lose(ring, (void *)buffer, nr, loss);
	ring->next += nr;
	return 1;
}

static bool makes_sense(struct ring *ring, const struct trace_entry *entry)
{
	uint32_t kind = entry->site % MARK_KINDS, name = entry->site / MARK_KINDS;

	if (entry->site == MARK_LOST)
		return !ring->header->capacity && entry->switches < NR_LOSSES;
	if (kind != MARK_BEGIN && kind != MARK_NEXT)
		return kind && entry->site < MARK_LOST;
	if (name > ring->nr_names && name <= TRACE_MAX_NAMES)
		read_names(ring);
	return name <= ring->nr_names;
}

static size_t read_entries(const struct ring *ring, size_t nr)
{
	ssize_t size =
		pread(ring->fd, buffer, nr * ring->stride, (off_t)offset_of(ring, ring->next));

	return size < 0 ? 0 : size / ring->stride;
}

static size_t read_saved(struct ring *ring)
{
	size_t nr = read_entries(ring, MIN(ring->head - ring->next, BATCH));
	struct trace_entry *entry = (void *)buffer;

	if (!nr)
		return skip(ring, ring->head - ring->next, LOSS_DAMAGED);
	for (size_t i = 0; i < nr; i++, entry = next_entry(ring, entry)) {
		uint32_t seal = entry->seal;

		entry->seal = ++ring->next;
		if (seal != trace_hash(entry, ring->stride) || !makes_sense(ring, entry))
			lose(ring, entry, 1, LOSS_DAMAGED);
	}
	return nr;
}

/* Of those in the buffer, the ones ahead of the first that the program may still be writing. */
static size_t nr_finished(const struct ring *ring, size_t nr)
{
	struct trace_entry *entry = (void *)buffer;

	for (size_t i = 0; i < nr; i++, entry = next_entry(ring, entry))
		if (ring->head - (ring->next + i) <= UNDER_WAY &&
		    entry->seal != (uint32_t)(ring->next + i + 1))
			return i;
	return nr;
}

static size_t read_live(struct ring *ring)
{
	uint64_t capacity = ring->header->capacity, left = ring->head - ring->next;
	size_t wanted = MIN(MIN(left, BATCH), capacity - ring->next % capacity);
	size_t nr = read_entries(ring, wanted);
	struct trace_entry *entry = (void *)buffer;
	uint64_t behind = left;

	if (ring->alive && nr) {
		/* One copy may have an entry's new seal and its old values. */
		if (left - nr < UNDER_WAY)
			nr = read_entries(ring, wanted = nr_finished(ring, nr));
		behind = MAX(read_head(ring), ring->head) - ring->next;
	}
	/* Go far enough to stay ahead of the program. */
	if (behind > capacity)
		return skip(ring, MIN(left, behind - capacity + (ring->alive ? capacity / 8 : 0)),
			    LOSS_OVERWRITTEN);
	if (wanted && !nr)
		return skip(ring, MIN(left, capacity - ring->next % capacity), LOSS_DAMAGED);
	for (size_t i = 0; i < nr; i++, entry = next_entry(ring, entry)) {
		uint64_t number = ring->next++;
		uint32_t former = number < capacity ? 0 : (uint32_t)(number + 1 - capacity);

		if (entry->seal == former && ring->head - number <= UNDER_WAY)
			lose(ring, entry, 1, LOSS_TORN);
		else if (entry->seal != (uint32_t)(number + 1) || !makes_sense(ring, entry))
			lose(ring, entry, 1, LOSS_DAMAGED);
	}
	return nr;
}

size_t read_ring(struct ring *ring, struct trace_entry **entries)
{
	struct trace_entry *entry = (void *)buffer;
	size_t nr = 0;

	*entries = entry;
	if (ring->next == ring->head && !ring->alive && !ring->header->capacity && !ring->nr_cut)
		go_on_in_live_folder(ring);
	if (ring->next < ring->head) {
		nr = (ring->header->capacity ? read_live : read_saved)(ring);
	} else if (ring->nr_cut) {
		lose(ring, entry, ring->nr_cut, LOSS_DAMAGED);
		ring->nr_cut = 0;
		nr = 1;
	}
	for (size_t i = 0; i < nr; i++, entry = next_entry(ring, entry))
		ring->nr_written += entry->site == MARK_LOST ? entry->tag : 1;
	return nr;
}
