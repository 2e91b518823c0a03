// SPDX-License-Identifier: MIT
/* The names of the regions. Each is numbered once for the process, and copied into every ring. */
#include <link.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "regions.h"

#define LARGEST_PREFAULTED (16 << 20)

/* Copies, since a site's object may be unloaded. Only added to, and without gaps. */
static struct {
	const char *_Atomic list[TRACE_MAX_NAMES];
	atomic_size_t used;
	char pool[TRACE_NAMES_SIZE];
} names;

static const char *copy_name(const char *name)
{
	size_t size = trace_name_size(name), at = names.used;

	do {
		if (size > sizeof(names.pool) - at)
			return NULL;
	} while (!atomic_compare_exchange_weak(&names.used, &at, at + size));
	return memcpy(names.pool + at, name, strlen(name));
}

static uint32_t number_of(const char *name)
{
	const char *copy = NULL;

	for (uint32_t i = 0; i < LENGTH(names.list); i++) {
		const char *other = names.list[i];

		if (!other) {
			copy = copy ?: copy_name(name);
			if (!copy)
				break;
			if (atomic_compare_exchange_strong(&names.list[i], &other, copy))
				return i + 1;
		}
		if (!strcmp(other, name))
			return i + 1;
	}
	return 0;
}

void pmcpin_number_site(struct pmcpin_site *site)
{
	uint32_t word = __atomic_load_n(&site->word, __ATOMIC_ACQUIRE);

	if (word / MARK_KINDS > TRACE_MAX_NAMES)
		__atomic_store_n(&site->word,
				 (site->name ? number_of(site->name) : 0) * MARK_KINDS +
					 word % MARK_KINDS,
				 __ATOMIC_RELEASE);
}

void pmcpin_copy_names(struct writer *writer)
{
	struct trace_header *ring = writer->ring;
	uint32_t size = (uint32_t)ring->names_seal;

	for (; writer->nr_names < LENGTH(names.list); writer->nr_names++) {
		const char *name = names.list[writer->nr_names];

		/* The ring is a file, which others may have written to. */
		if (!name || (uint64_t)size + trace_name_size(name) > sizeof(ring->names))
			break;
		memcpy(ring->names + size, name, trace_name_size(name));
		size += trace_name_size(name);
	}
	if (size <= sizeof(ring->names))
		__atomic_store_n(&ring->names_seal,
				 size | (uint64_t)trace_hash(ring->names, size) << 32,
				 __ATOMIC_RELEASE);
}

static void prefault(uintptr_t start, size_t size, bool writable)
{
	uintptr_t page = start - start % PAGE_BYTES, end = start + size;

	if (!madvise((void *)page, end - page, writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ))
		return;
	/*
	 * That needs Linux 5.14. These futex calls read a word, or write it back unchanged. On a
	 * page that the program has protected they fail, where our own access would crash.
	 */
	for (; page < end; page += PAGE_BYTES)
		syscall(SYS_futex, page,
			writable ? FUTEX_WAKE_OP_PRIVATE : FUTEX_CMP_REQUEUE_PRIVATE, 0, NULL, page,
			FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0));
}

static int prefault_object(struct dl_phdr_info *object, size_t size __attribute__((unused)),
			   void *address)
{
	typeof(*object->dlpi_phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
	uintptr_t relro_end = 0;
	bool found = false;

	for (typeof(first) at = first; at < end; at++) {
		if (at->p_type == PT_LOAD)
			found |= (uintptr_t)address - object->dlpi_addr - at->p_vaddr < at->p_memsz;
		else if (at->p_type == PT_GNU_RELRO)
			relro_end = at->p_vaddr + at->p_memsz;
	}
	for (typeof(first) at = first; found && at < end; at++) {
		uintptr_t to = at->p_vaddr + at->p_filesz;
		uintptr_t from = at->p_flags & PF_W ? MAX(at->p_vaddr, relro_end) : at->p_vaddr;

		if (at->p_type == PT_LOAD && from < to && to - from <= LARGEST_PREFAULTED)
			prefault(object->dlpi_addr + from, to - from, at->p_flags & PF_W);
	}
	return found;
}

void pmcpin_prefault_names(const void *address)
{
	prefault((uintptr_t)&names, sizeof(names), true);
	if (address)
		dl_iterate_phdr(prefault_object, (void *)address);
}
