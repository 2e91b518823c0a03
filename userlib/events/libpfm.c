// SPDX-License-Identifier: MIT
/*
 * libpfm4, opened when a name first needs it.
 *
 * Its state is global, it has no lock, and only the environment can make it act
 * for another CPU. The program may be using it too, as PAPI does. So this is a
 * private copy, in a namespace of the dynamic linker with a libc and an
 * environment of its own.
 */
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "libpfm.h"
#include "names.h"

#define MAX_CODES 8
#define ANY_CODE  (-1)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* All under the lock. */
static struct {
	bool tried, loaded, initialized;
	const struct pmcpin_table *table; /* what it was initialized for */
	const char *pmu;		  /* its name for that CPU, or NULL if it has none */
	int first_event;
	char force[48];
	char *environment[2];

	locale_t (*uselocale)(locale_t locale);
	void (*free)(void *memory);
	int (*initialize)(void);
	void (*terminate)(void);
	int (*encode)(const char *name, int modes, int os, struct libpfm_encoding *encoding);
	int (*pmu_info)(int pmu, struct libpfm_pmu *info);
	int (*event_info)(int event, int os, struct libpfm_event *info);
	int (*attribute_info)(int event, int attribute, int os, struct libpfm_attribute *info);
	int (*next_event)(int event);
} pfm;

static bool load(void)
{
	/* Naming dlmopen() would make every static link warn. */
	void *(*open_apart)(Lmid_t id, const char *file, int mode) = dlsym(RTLD_DEFAULT, "dlmopen");
	void *handle = open_apart ? open_apart(LM_ID_NEWLM, "libpfm.so.4", RTLD_NOW) : NULL;
	char ***environment = handle ? dlsym(handle, "environ") : NULL;

	/* Namespaces are few, so only a failure that used none is tried again. */
	pfm.tried = handle;
	if (!environment)
		return false;
	*environment = pfm.environment;
	pfm.uselocale = dlsym(handle, "uselocale");
	pfm.free = dlsym(handle, "free");
	pfm.initialize = dlsym(handle, "pfm_initialize");
	pfm.terminate = dlsym(handle, "pfm_terminate");
	pfm.encode = dlsym(handle, "pfm_get_os_event_encoding");
	pfm.pmu_info = dlsym(handle, "pfm_get_pmu_info");
	pfm.event_info = dlsym(handle, "pfm_get_event_info");
	pfm.attribute_info = dlsym(handle, "pfm_get_event_attr_info");
	pfm.next_event = dlsym(handle, "pfm_get_event_next");
	return pfm.uselocale && pfm.free && pfm.initialize && pfm.terminate && pfm.encode &&
	       pfm.pmu_info && pfm.event_info && pfm.attribute_info && pfm.next_event;
}

/* It also has uncore and software PMUs, and takes a forced name as a mere prefix. */
static void find_core_pmu(const struct pmcpin_table *table)
{
	for (int number = 1; number < LIBPFM_MAX_PMUS; number++) {
		struct libpfm_pmu pmu = { .size = sizeof(pmu) };

		if (pfm.pmu_info(number, &pmu) || !(pmu.flags & LIBPFM_PMU_PRESENT) ||
		    pmu.type != LIBPFM_PMU_TYPE_CORE ||
		    (table && strcmp(pmu.name, table->libpfm) != 0))
			continue;
		/* The architectural events will do only if there is nothing better. */
		if (!pfm.pmu || !strcmp(pfm.pmu, "ix86arch")) {
			pfm.pmu = pmu.name;
			pfm.first_event = pmu.first_event;
		}
	}
}

/* A CPU without a table can only be this machine's, which libpfm4 then finds by itself. */
static int prepare(const struct pmcpin_cpu *cpu)
{
	const struct pmcpin_table *table = cpu->table;

	/* It could not be told which core type is meant. */
	if (table ? !table->libpfm[0] : is_hybrid(cpu))
		return -ENOENT;
	if (!pfm.tried)
		pfm.loaded = load();
	if (!pfm.loaded)
		return -ELIBACC;

	/* The second libc has set up <ctype.h> only for the thread that loaded it. */
	pfm.uselocale(LC_GLOBAL_LOCALE);
	if (!pfm.initialized || pfm.table != table) {
		if (pfm.initialized)
			pfm.terminate();
		if (table)
			snprintf(pfm.force, sizeof(pfm.force), "LIBPFM_FORCE_PMU=%s",
				 table->libpfm);
		pfm.environment[0] = table ? pfm.force : NULL;
		pfm.pmu = NULL;
		if (!pfm.initialize())
			find_core_pmu(table);
		pfm.initialized = true;
		pfm.table = table;
	}
	return pfm.pmu ? 0 : -ENOENT;
}

/* Its full name is PMU::EVENT[:MASK]...[:KEY=VALUE]... */
static void copy_own_name(char *own_name, const char *full_name)
{
	char *end;

	snprintf(own_name, MAX_EVENT_TEXT, "%s", full_name + strlen(pfm.pmu) + strlen("::"));
	end = strchr(own_name, '=');
	end = end ? memrchr(own_name, ':', end - own_name) : NULL;
	if (end)
		*end = '\0';
}

static int encode(const char *name, uint64_t *codes, char *own_name)
{
	char full[MAX_EVENT_TEXT + 64], *answer = NULL;
	struct libpfm_encoding encoding = { codes, own_name ? &answer : NULL, sizeof(encoding),
					    MAX_CODES, 0 };

	snprintf(full, sizeof(full), "%s::%s", pfm.pmu, name);
	if (pfm.encode(full, LIBPFM_PLM3, LIBPFM_OS_NONE, &encoding))
		return -ENOENT;
	if (answer)
		copy_own_name(own_name, answer);
	pfm.free(answer);
	return 0;
}

bool pmcpin_libpfm_is_pmu(const struct pmcpin_cpu *cpu, const char *name)
{
	bool same;

	if (cpu->table)
		return is_word(name, cpu->table->libpfm);
	pthread_mutex_lock(&lock);
	same = !prepare(cpu) && is_word(name, pfm.pmu);
	pthread_mutex_unlock(&lock);
	return same;
}

/* One of libpfm4's names: EVENT, or EVENT:MASK if the event has masks. */
typedef bool visitor(const char *name, const char *description, void *context);

static bool visit_event(const struct libpfm_event *event, visitor *visit, void *context)
{
	char name[MAX_EVENT_TEXT];
	bool has_masks = false;

	for (int i = 0; i < event->nr_attributes; i++) {
		struct libpfm_attribute mask = { .size = sizeof(mask) };

		if (pfm.attribute_info(event->index, i, LIBPFM_OS_NONE, &mask) ||
		    mask.type != LIBPFM_ATTR_UMASK)
			continue;
		snprintf(name, sizeof(name), "%s:%s", event->name, mask.name);
		if (visit(name, mask.description, context))
			return true;
		has_masks = true;
	}
	return !has_masks && visit(event->name, event->description, context);
}

/* Visit the events with a code, or all for ANY_CODE, until a visitor returns true. */
static int visit_events(const struct pmcpin_cpu *cpu, int code, visitor *visit, void *context)
{
	bool done = false;
	int err;

	pthread_mutex_lock(&lock);
	err = prepare(cpu);
	for (int i = err ? -1 : pfm.first_event; i >= 0 && !done; i = pfm.next_event(i)) {
		struct libpfm_event event = { .size = sizeof(event) };

		if (!pfm.event_info(i, LIBPFM_OS_NONE, &event) &&
		    (code == ANY_CODE || (int)(event.code & SELECT_CODE) == code))
			done = visit_event(&event, visit, context);
	}
	pthread_mutex_unlock(&lock);
	return err ?: done ? 0 : -ENOENT;
}

struct request {
	const char *name;
	char *own_name;
	uint64_t codes[MAX_CODES];
};

static bool encode_if_same(const char *name, const char *description, void *context)
{
	struct request *request = context;

	(void)description;
	return !compare_names(name, request->name) &&
	       !encode(name, request->codes, request->own_name);
}

/*
 * perf's EVENT.MASK and LIKWID's EVENT_MASK must be a whole name. Left to libpfm4,
 * a MASK that this CPU lacks could pass for a modifier (I) or a number (2).
 */
int pmcpin_libpfm_encode(const struct pmcpin_cpu *cpu, const char *name, struct pmcpin_event *event,
			 char *own_name)
{
	struct request request = { .name = name, .own_name = own_name };
	int err = -ENOENT;

	if (!strchr(name, '.')) {
		pthread_mutex_lock(&lock);
		err = prepare(cpu) ?: encode(name, request.codes, own_name);
		pthread_mutex_unlock(&lock);
	}
	if (err == -ENOENT)
		err = visit_events(cpu, ANY_CODE, encode_if_same, &request);
	event->config = request.codes[0] & ~SELECT_CONTROL;
	event->aux = request.codes[1];
	return err;
}

struct wanted {
	const struct pmcpin_event *event;
	const char *description; /* a constant of libpfm4's, which is never unloaded */
};

/* The same name is best. The same encoding will do, since perf names AMD's events differently. */
static bool describe(const char *name, const char *description, void *context)
{
	struct wanted *wanted = context;
	bool named = !compare_names(name, wanted->event->name);
	uint64_t codes[MAX_CODES] = { 0 };

	if (!description || !*description)
		return false;
	if (named || (!wanted->description && !encode(name, codes, NULL) &&
		      (codes[0] & ~SELECT_CONTROL) == wanted->event->config &&
		      codes[1] == wanted->event->aux))
		wanted->description = description;
	return named;
}

int pmcpin_libpfm_describe(const struct pmcpin_cpu *cpu, const struct pmcpin_event *event,
			   char *text, size_t size)
{
	struct wanted wanted = { .event = event };
	int err = visit_events(cpu, (int)(event->config & SELECT_CODE), describe, &wanted);

	if (!wanted.description)
		return err;
	snprintf(text, size, "%s", wanted.description);
	for (size_t i = 0; i < size && text[i]; i++)
		if (is_space(text[i]))
			text[i] = ' ';
	return 0;
}

static bool try_spelling(const char *name, const char *description, void *nearest)
{
	(void)description;
	pmcpin_try_spelling(nearest, name);
	return false;
}

void pmcpin_libpfm_try_spellings(const struct pmcpin_cpu *cpu, struct pmcpin_nearest *nearest)
{
	visit_events(cpu, ANY_CODE, try_spelling, nearest);
}
