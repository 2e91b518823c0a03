// SPDX-License-Identifier: MIT
/* The life of a set, and who owns it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "error.h"
#include "set.h"
#include "valgrind.h"

#define PAGE_BYTES 4096

static struct pmcpin_page no_page;
static struct pmcpin_set no_set = { .page = &no_page };

__thread struct pmcpin_set *pmcpin_owned __attribute__((tls_model("initial-exec"))) = &no_set;

static void put(struct pmcpin_set *set)
{
	if (set != &no_set && --set->refs == 0)
		free(set);
}

static void own(struct pmcpin_set *set)
{
	struct pmcpin_set *former = pmcpin_owned;

	/* A signal handler that reads must find either set whole. */
	atomic_signal_fence(memory_order_seq_cst);
	pmcpin_owned = set;
	atomic_signal_fence(memory_order_seq_cst);
	put(former);
}

void pmcpin_become_owner(struct pmcpin_set *set)
{
	/* The set would end with its file. */
	if (set->flags & PMCPIN_KEEP_ON_EXEC)
		fcntl(set->fd, F_SETFD, 0);
	if (set->by_ioctl && !(set->flags & PMCPIN_NO_RDPMC) && pmcpin_on_valgrind())
		pmcpin_emulate_rdpmc();
	set->refs++;
	own(set);
}

static int map_page(int fd, const struct pmcpin_page **page, struct pmcpin_error *why)
{
	void *address = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);

	if (address == MAP_FAILED)
		return pmcpin_fail_system(why, errno, "map " PMCPIN_DEVICE);
	*page = address;
	return 0;
}

static void unmap_page(const struct pmcpin_page *page)
{
	if (page != &no_page)
		munmap((void *)page, PAGE_BYTES);
}

/* Give up all but the structure, which then reads as a set that is not open. */
static void release(struct pmcpin_set *set)
{
	const struct pmcpin_page *page = set->page;

	set->page = &no_page;
	unmap_page(page);
	if (set->ring)
		munmap(set->ring, PMCPIN_RING_SIZE(set->ring->capacity));
	close(set->fd);
	free(set->batch);
	free(set->spare);
}

void pmcpin_set_free(struct pmcpin_set *set)
{
	release(set);
	free(set);
}

struct pmcpin_set *pmcpin_set_new(int *err, struct pmcpin_error *why)
{
	static _Atomic uint64_t nr_made;
	struct pmcpin_set *set;
	int fd = pmcpin_device_open(why);

	if (fd < 0) {
		*err = fd;
		return NULL;
	}
	set = malloc(sizeof(*set));
	if (!set) {
		close(fd);
		*err = pmcpin_fail_system(why, ENOMEM, "allocate a set");
		return NULL;
	}
	*set = (struct pmcpin_set){ .page = &no_page, .refs = 1, .fd = fd, .serial = ++nr_made };
	*err = map_page(fd, &set->page, why);
	if (!*err)
		return set;
	pmcpin_set_free(set);
	return NULL;
}

int pmcpin_attach(struct pmcpin_set *set, struct pmcpin_error *why)
{
	struct pmcpin_request request = { .size = sizeof(request), .index = -1 };
	const struct pmcpin_page *former = set->page, *page = former;
	int err;

	/* The zeros stay unless this succeeds: they are what keeps a child from reading. */
	if (former->state == PMCPIN_STATE_FORKED) {
		err = map_page(set->fd, &page, why);
		if (err)
			return err;
	}
	err = pmcpin_ioctl(set->fd, PMCPIN_IOC_ATTACH, &request);
	if (page != former)
		unmap_page(err ? page : former);
	if (err)
		return pmcpin_refused(set->fd, err, &request, set->batch, why);
	set->page = page;
	pmcpin_become_owner(set);
	return 0;
}

int pmcpin_start(struct pmcpin_set *set)
{
	return pmcpin_ioctl(set->fd, PMCPIN_IOC_START, NULL);
}

int pmcpin_stop(struct pmcpin_set *set)
{
	return pmcpin_ioctl(set->fd, PMCPIN_IOC_STOP, NULL);
}

int pmcpin_reset(struct pmcpin_set *set)
{
	if (set == pmcpin_owned)
		prepare_recorders(set, STEP_RESET);
	return pmcpin_ioctl(set->fd, PMCPIN_IOC_RESET, NULL);
}

int pmcpin_close(struct pmcpin_set *set)
{
	bool live;

	if (!set)
		return 0;
	live = set->page->state != PMCPIN_STATE_FORKED &&
	       set->page->state != PMCPIN_STATE_DESTROYED;
	if (live) {
		int err = pmcpin_ioctl(set->fd, PMCPIN_IOC_DESTROY, NULL);

		if (err && set != pmcpin_owned && has_owner(set->page))
			return err;
	}
	/* The end has audited the set, and its totals can still be had. */
	prepare_recorders(set, STEP_CLOSE);

	/*
	 * If another thread could end a live set, its owner is gone. Otherwise that
	 * is unknown, and the bare structure stays until the owner attaches again.
	 */
	if (set == pmcpin_owned)
		own(&no_set);
	else if (live)
		set->refs = 1;
	release(set);
	put(set);
	return 0;
}
