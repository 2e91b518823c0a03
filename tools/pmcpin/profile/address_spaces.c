// SPDX-License-Identifier: MIT
/* Keeps each process's mappings for as long as a sample may refer to them. */
#include <string.h>
#include <sys/param.h>

#include "address_spaces.h"
#include "util/cli.h"

struct space *live_space(const struct spaces *spaces, uint32_t pid)
{
	struct space *space = spaces->first;

	while (space && (space->pid != pid || space->ended))
		space = space->next;
	return space;
}

struct space *new_space(struct spaces *spaces, uint32_t pid, uint32_t execs,
			const struct space *parent, uint64_t time)
{
	struct space *space = must(malloc(sizeof(*space))), *last = live_space(spaces, pid);

	if (last)
		last->ended = time;
	*space = (struct space){ pid, execs, .nr_threads = 1, .next = spaces->first };
	spaces->first = space;
	if (!parent)
		return space;
	for (size_t i = 0; i < parent->nr_code; i++) {
		if (!parent->code[i].covered)
			*APPEND(space->code, space->nr_code) = parent->code[i];
	}
	memcpy(space->data, parent->data, sizeof(space->data));
	return space;
}

const struct space *space_of_sample(const struct spaces *spaces, uint32_t pid, uint32_t execs)
{
	const struct space *found = NULL;

	for (const struct space *space = spaces->first; space; space = space->next) {
		if (space->pid != pid || (space->execs != execs && space->execs != ANY_EXECS))
			continue;
		if (found)
			return NULL;
		found = space;
	}
	return found;
}

static void note_code(struct space *space, const struct mapped *mapped, bool of_program)
{
	struct object *object = find_object(mapped);
	const struct layout *layout = &object->layout;
	struct region new = { mapped->start, mapped->end, .since = mapped->time, .object = object };
	uint64_t bias = mapped->start - layout->code_start;

	if (is_file(object->path))
		new.bias = mapped->start - mapped->offset;
	for (struct region *old = space->code; old < space->code + space->nr_code; old++) {
		if (!old->covered && old->start >= new.start && old->end <= new.end)
			old->covered = new.since;
	}
	*APPEND(space->code, space->nr_code) = new;

	if (of_program && mapped->offset == layout->code_offset)
		space->data[DATA_PROGRAM] =
			(struct region){ layout->start + bias, layout->end + bias, bias,
					 .object = object };
}

static void grow(struct region *region, const struct mapped *mapped)
{
	if (!region->object)
		*region = (struct region){ mapped->start, .object = find_object(mapped) };
	region->start = MIN(region->start, mapped->start);
	region->end = MAX(region->end, mapped->end);
}

void note_mapping(struct space *space, const struct mapped *mapped, bool of_program)
{
	if (mapped->executable)
		note_code(space, mapped, of_program);
	if (!strcmp(mapped->path, "[heap]"))
		grow(&space->data[DATA_HEAP], mapped);
	/* At an exec, the stack is first reported where it was before it was moved. */
	if (!strcmp(mapped->path, "[stack]")) {
		if (mapped->end != space->data[DATA_STACK].end)
			space->data[DATA_STACK].object = NULL;
		grow(&space->data[DATA_STACK], mapped);
	}
}

static bool holds(const struct region *region, uint64_t address)
{
	return address >= region->start && address < region->end;
}

const struct region *code_at(const struct spaces *spaces, const struct space *space,
			     uint64_t address)
{
	const struct region *found = NULL;

	for (size_t i = space->nr_code; i--;) {
		const struct region *region = &space->code[i];

		if (!holds(region, address))
			continue;
		if (found && (found->object != region->object || found->bias != region->bias))
			return NULL;
		found = region;
		if (region->since <= spaces->settled)
			break;
	}
	return found;
}

const struct region *data_at(const struct space *space, uint64_t address)
{
	for (int i = 0; i < NR_DATA_REGIONS; i++) {
		if (holds(&space->data[i], address))
			return &space->data[i];
	}
	return NULL;
}

static void drop_covered(struct space *space, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < space->nr_code; i++) {
		if (!space->code[i].covered || space->code[i].covered > time)
			space->code[kept++] = space->code[i];
	}
	space->nr_code = kept;
}

static void drop_space(struct space **link)
{
	struct space *space = *link;

	*link = space->next;
	free(space->code);
	free(space);
}

void settle_spaces(struct spaces *spaces, uint64_t time)
{
	spaces->settled = time;
	for (struct space **link = &spaces->first; *link;) {
		if ((*link)->ended && (*link)->ended <= time) {
			drop_space(link);
		} else {
			drop_covered(*link, time);
			link = &(*link)->next;
		}
	}
}

void forget_spaces(struct spaces *spaces)
{
	while (spaces->first)
		drop_space(&spaces->first);
}
