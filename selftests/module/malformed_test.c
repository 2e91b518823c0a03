// SPDX-License-Identifier: GPL-2.0
/* Structures may grow by zeros. Whatever else the module does not know is refused, to no effect. */
#include <poll.h>
#include <sys/ioctl.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/sampler.h"

#define PAGE 4096
#define TAIL 24

union argument {
	struct pmcpin_request request;
	struct pmcpin_config config;
	struct pmcpin_info info;
	struct pmcpin_totals totals;
	unsigned char bytes[2 * PAGE];
};

/* A set in a state in which the variant's request would succeed, and the argument for that. */
FIXTURE(request) {
	struct plan plan;
	int fd, nr_sets;
	const volatile struct pmcpin_page *page;
	struct pmcpin_page before;
	union argument *argument; /* followed by a page that cannot be accessed */
};

FIXTURE_VARIANT(request) {
	unsigned long number;
	uint32_t size, known_flags;
	enum pmcpin_state state;
	bool answers, has_events, spares_page;
	uint32_t first_size; /* if it has grown since */
};

FIXTURE_VARIANT_ADD(request, info) {
	PMCPIN_IOC_INFO, sizeof(struct pmcpin_info),	      0, PMCPIN_STATE_EMPTY,
	.answers = true, .first_size = PMCPIN_INFO_SIZE_VER0,
};

FIXTURE_VARIANT_ADD(request, configure) {
	PMCPIN_IOC_CONFIGURE, sizeof(struct pmcpin_config), 0x7f,
	PMCPIN_STATE_EMPTY,   .has_events = true,
};

FIXTURE_VARIANT_ADD(request, attach) {
	PMCPIN_IOC_ATTACH,
	sizeof(struct pmcpin_request),
	0,
	PMCPIN_STATE_READY,
};

FIXTURE_VARIANT_ADD(request, change) {
	PMCPIN_IOC_CHANGE,    sizeof(struct pmcpin_config), 0,
	PMCPIN_STATE_STOPPED, .has_events = true,
};

FIXTURE_VARIANT_ADD(request, totals) {
	PMCPIN_IOC_TOTALS, sizeof(struct pmcpin_totals),
	PMCPIN_TOTALS_OWN, PMCPIN_STATE_STOPPED,
	.answers = true,   .first_size = 288,
};

/* With no filter, it succeeds on any CPU. A snapshot does not, so lbr_test has those. */
FIXTURE_VARIANT_ADD(request, branches) {
		PMCPIN_IOC_BRANCHES,  sizeof(struct pmcpin_request), 0x73f,
		PMCPIN_STATE_STOPPED, .spares_page = true,
	};

static struct pmcpin_page without_tallies(const volatile struct pmcpin_page *page)
{
	struct pmcpin_page copy = *page;

	copy.tallies = (struct pmcpin_tallies){ 0 };
	return copy;
}

static union argument *fresh(struct _test_data_request *self,
			     const struct _fixture_variant_request *variant)
{
	memset(self->argument, 0, sizeof(*self->argument));
	if (variant->has_events)
		self->argument->config = device_config(self->plan.counters, self->plan.nr, 0);
	self->argument->request.size = variant->size;
	return self->argument;
}

FIXTURE_SETUP(request)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	self->fd = device_open();
	self->page = device_map(self->fd);
	ASSERT_NE(NULL, self->page);
	if (variant->state != PMCPIN_STATE_EMPTY)
		ASSERT_EQ(0, device_configure(self->fd, self->plan.counters, 1,
					      PMCPIN_DETACHED | PMCPIN_STOPPED));
	if (variant->state == PMCPIN_STATE_STOPPED)
		ASSERT_EQ(0, device_attach(self->fd));
	self->before = without_tallies(self->page);
	self->nr_sets = device_nr_sets();

	self->argument = mmap(NULL, sizeof(*self->argument) + PAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, self->argument);
	ASSERT_EQ(0, mprotect(self->argument + 1, PAGE, PROT_NONE));
}

FIXTURE_TEARDOWN(request)
{
}

static bool is_unchanged(struct _test_data_request *self)
{
	struct pmcpin_page now = without_tallies(self->page);

	return !memcmp(&now, &self->before, sizeof(now)) && device_nr_sets() == self->nr_sets;
}

#define EXPECT_REFUSED(error, number, argument)                                  \
	do {                                                                     \
		EXPECT_EQ(-(error), device_request(self->fd, number, argument)); \
		ASSERT_TRUE(is_unchanged(self));                                 \
	} while (0)

#define EXPECT_MALFORMED(counter)                                                   \
	do {                                                                        \
		EXPECT_REFUSED(EINVAL, variant->number, self->argument);            \
		EXPECT_EQ(PMCPIN_REASON_MALFORMED, self->argument->request.reason); \
		EXPECT_EQ(counter, self->argument->request.index);                  \
	} while (0)

TEST_F(request, may_grow_by_zeros)
{
	static const unsigned char zeros[TAIL];
	static struct {
		struct pmcpin_counter counter;
		unsigned char tail[TAIL];
	} larger[PMCPIN_MAX_COUNTERS];
	union argument *argument = fresh(self, variant);
	unsigned char *tail = &argument->bytes[variant->size];

	argument->request.size += TAIL;
	tail[TAIL] = 1;
	if (variant->answers)
		memset(tail, 1, TAIL);
	if (variant->has_events) {
		for (unsigned int i = 0; i < self->plan.nr; i++)
			larger[i].counter = self->plan.counters[i];
		argument->config.counters = (uintptr_t)larger;
		argument->config.counter_size = sizeof(*larger);
	}

	ASSERT_EQ(0, device_request(self->fd, variant->number, argument));
	EXPECT_EQ(variant->size + TAIL, argument->request.size);
	EXPECT_EQ(0, memcmp(zeros, tail, TAIL));
	EXPECT_EQ(1, tail[TAIL]);
	EXPECT_EQ(variant->answers || variant->spares_page, is_unchanged(self));
	if (variant->has_events) {
		ASSERT_EQ(0, device_request(self->fd, PMCPIN_IOC_START, NULL));
		EXPECT_TRUE(plan_is_counting(&self->plan));
	}
}

static void refuse_headers(struct __test_metadata *_metadata, struct _test_data_request *self,
			   const struct _fixture_variant_request *variant)
{
	const uint32_t sizes[] = { 0, (variant->first_size ?: variant->size) - 1, PAGE + 1,
				   UINT32_MAX };

	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++) {
		fresh(self, variant)->request.size = sizes[i];
		EXPECT_MALFORMED(-1);
		EXPECT_EQ(sizes[i], self->argument->request.size);
	}
	for (uint32_t flag = 1; flag; flag <<= 1) {
		if (flag & variant->known_flags)
			continue;
		fresh(self, variant)->request.flags = flag;
		EXPECT_MALFORMED(-1);
	}
	for (int i = 0; !variant->answers && i < TAIL; i++) {
		fresh(self, variant)->request.size += TAIL;
		self->argument->bytes[variant->size + i] = 1;
		EXPECT_MALFORMED(-1);
	}
}

static void refuse_pointers(struct __test_metadata *_metadata, struct _test_data_request *self,
			    const struct _fixture_variant_request *variant)
{
	union argument *argument = fresh(self, variant);
	char *end = (char *)(argument + 1);

	EXPECT_REFUSED(EFAULT, variant->number, NULL);
	EXPECT_REFUSED(EFAULT, variant->number, (void *)-PAGE);
	EXPECT_REFUSED(EFAULT, variant->number, end);
	EXPECT_REFUSED(EFAULT, variant->number,
		       memcpy(end - (variant->size - 4), argument, variant->size - 4));

	argument->request.size += TAIL;
	EXPECT_REFUSED(EFAULT, variant->number,
		       memcpy(end - variant->size, argument, variant->size));

	ASSERT_EQ(0, mprotect(fresh(self, variant), PAGE, PROT_READ));
	EXPECT_REFUSED(EFAULT, variant->number, argument);
	ASSERT_EQ(0, mprotect(argument, PAGE, PROT_READ | PROT_WRITE));
}

static void refuse_configs(struct __test_metadata *_metadata, struct _test_data_request *self,
			   const struct _fixture_variant_request *variant)
{
	fresh(self, variant)->config.cpus_size = 1;
	EXPECT_MALFORMED(-1);
	fresh(self, variant)->config.cpus = (uintptr_t)self;
	EXPECT_MALFORMED(-1);
	fresh(self, variant)->config.max_inheritors = 1;
	EXPECT_MALFORMED(-1);
	fresh(self, variant)->config.counter_size--;
	EXPECT_MALFORMED(-1);
	fresh(self, variant)->config.counter_size = PAGE + 1;
	EXPECT_MALFORMED(-1);
	fresh(self, variant)->request.flags = PMCPIN_START_ON_EXEC;
	EXPECT_MALFORMED(-1);
	fresh(self, variant)->request.flags =
		PMCPIN_START_ON_EXEC | PMCPIN_KEEP_ON_EXEC | PMCPIN_STOPPED;
	EXPECT_MALFORMED(-1);

	fresh(self, variant)->config.counters = 0;
	EXPECT_REFUSED(EFAULT, variant->number, self->argument);
	/* Its low half is a good address, even in a 32-bit program. */
	fresh(self, variant)->config.counters |= 1ULL << 63;
	EXPECT_REFUSED(EFAULT, variant->number, self->argument);
}

static void refuse_cpus(struct __test_metadata *_metadata, struct _test_data_request *self,
			const struct _fixture_variant_request *variant)
{
	const uint32_t excluded[] = { PMCPIN_INHERIT, PMCPIN_KEEP_ON_EXEC,
				      PMCPIN_KEEP_ON_EXEC | PMCPIN_START_ON_EXEC };
	struct pmcpin_config *config = &fresh(self, variant)->config;
	const cpu_set_t cpus = cpu_only(0);
	const struct pmcpin_config good =
		device_cpus_config(self->plan.counters, self->plan.nr, PMCPIN_DETACHED, &cpus);

	for (unsigned int i = 0; i < ARRAY_SIZE(excluded); i++) {
		*config = good;
		config->request.flags |= excluded[i];
		EXPECT_MALFORMED(-1);
	}
	*config = good;
	config->cpus_size = PAGE + 1;
	EXPECT_MALFORMED(-1);
	if (variant->number != PMCPIN_IOC_CONFIGURE)
		return;

	*config = good;
	config->cpus = (uintptr_t)(self->argument + 1) - sizeof(cpus) + 1;
	EXPECT_REFUSED(EFAULT, variant->number, config);
	config->cpus = good.cpus | 1ULL << 63;
	EXPECT_REFUSED(EFAULT, variant->number, config);
}

/* A list of two, of which the first is good and the second ends where memory does. */
static void refuse_counters(struct __test_metadata *_metadata, struct _test_data_request *self,
			    const struct _fixture_variant_request *variant)
{
	struct larger {
		struct pmcpin_counter counter;
		uint64_t tail;
	} *list = (struct larger *)(self->argument + 1) - 2;
	const struct pmcpin_counter good = self->plan.counters[1];
	const struct larger bad[] = {
		{ good, .tail = 1ULL << 63 },
		{ { good.ecx, .flags = PMCPIN_COUNT_SAMPLE << 1, good.config } },
		{ { good.ecx, PMCPIN_COUNT_SAMPLE | PMCPIN_COUNT_PRESET, good.config, 0, PERIOD } },
		{ { good.ecx, .flags = PMCPIN_COUNT_ON(16), good.config } },
		{ { good.ecx, .flags = 1U << 31, good.config } },
		{ { good.ecx, .config = good.config, .preset = 1 } },
	};
	struct pmcpin_config *config = &fresh(self, variant)->config;

	config->counters = (uintptr_t)list;
	config->counter_size = sizeof(*list);
	config->nr_counters = 2;
	list[0].counter = self->plan.counters[0];
	for (unsigned int i = 0; i < ARRAY_SIZE(bad); i++) {
		list[1] = bad[i];
		EXPECT_MALFORMED(1);
	}

	list[1] = (struct larger){ good };
	config->nr_counters = 3;
	EXPECT_REFUSED(EFAULT, variant->number, config);
}

static void refuse_numbers(struct __test_metadata *_metadata, struct _test_data_request *self,
			   const struct _fixture_variant_request *variant)
{
	const unsigned int n = _IOC_NR(variant->number);
	const unsigned long unknown[] = {
		_IO(PMCPIN_IOC_TYPE, n),
		_IOR(PMCPIN_IOC_TYPE, n, struct pmcpin_request),
		_IOWR(PMCPIN_IOC_TYPE, n, struct pmcpin_config),
		_IOWR(PMCPIN_IOC_TYPE + 1, n, struct pmcpin_request),
		PMCPIN_IOC_REQUEST(_IOC_NR(PMCPIN_IOC_START)),
		PMCPIN_IOC_REQUEST(_IOC_NR(PMCPIN_IOC_FREEZE)),
		PMCPIN_IOC_REQUEST(_IOC_NR(PMCPIN_IOC_DRAIN)),
		PMCPIN_IOC_REQUEST(0xff),
		_IO(PMCPIN_IOC_TYPE, 0xff),
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(unknown); i++)
		EXPECT_REFUSED(ENOTTY, unknown[i], fresh(self, variant));

	EXPECT_REFUSED(EINVAL, PMCPIN_IOC_START, self->argument);
	EXPECT_REFUSED(EINVAL, PMCPIN_IOC_STOP, self->argument);
	EXPECT_REFUSED(EINVAL, PMCPIN_IOC_RESET, self->argument);
	EXPECT_REFUSED(EINVAL, PMCPIN_IOC_DESTROY, self->argument);
	EXPECT_REFUSED(EINVAL, PMCPIN_IOC_FREEZE, self->argument);
	EXPECT_REFUSED(EINVAL, PMCPIN_IOC_RESUME, self->argument);
	EXPECT_REFUSED(EINVAL, PMCPIN_IOC_DRAIN, self->argument);
}

TEST_F(request, bad_forms_are_refused_and_change_nothing)
{
	refuse_headers(_metadata, self, variant);
	refuse_pointers(_metadata, self, variant);
	refuse_numbers(_metadata, self, variant);
	if (variant->has_events) {
		refuse_configs(_metadata, self, variant);
		refuse_cpus(_metadata, self, variant);
		refuse_counters(_metadata, self, variant);
	}
	EXPECT_EQ(0, device_request(self->fd, variant->number, fresh(self, variant)));
}

/* By the module itself, or through the library. */
static int ask_for_info(union argument *argument, uint32_t size, bool by_library)
{
	int fd, error;

	memset(argument, 0xa5, sizeof(*argument));
	if (by_library)
		return pmcpin_info(&argument->info, size, NULL);
	argument->request = (struct pmcpin_request){ .size = size };
	fd = device_open();
	error = device_request(fd, PMCPIN_IOC_INFO, argument);
	close(fd);
	return error;
}

TEST(info_of_an_earlier_size_is_answered_and_nothing_beyond)
{
	const uint32_t sizes[] = { PMCPIN_INFO_SIZE_VER0, sizeof(struct pmcpin_info) - 4 };
	const size_t header = sizeof(struct pmcpin_request);
	static union argument whole, part;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, device_info(&whole.info));
	for (unsigned int i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		uint32_t size = sizes[i / 2];

		ASSERT_EQ(0, ask_for_info(&part, size, i % 2));
		EXPECT_EQ(size, part.request.size);
		EXPECT_EQ(0, memcmp(whole.bytes + header, part.bytes + header, size - header));
		for (size_t n = size; n < sizeof(part); n++)
			ASSERT_EQ(0xa5, part.bytes[n]);
	}
	EXPECT_EQ(-ENOSPC, ask_for_info(&part, PMCPIN_INFO_SIZE_VER0 - 1, true));
}

static int map_ring(int fd, size_t size, int type, off_t offset)
{
	void *ring = mmap(NULL, size, PROT_READ, type | MAP_NORESERVE, fd, offset);

	return ring == MAP_FAILED ? -errno : munmap(ring, size);
}

TEST(misshapen_ring_is_refused_and_none_is_made)
{
	const size_t good = PMCPIN_RING_SIZE(128);
	const size_t sizes[] = { PAGE, good + PAGE,
				 PMCPIN_RING_SIZE(PMCPIN_RING_MAX_RECORDS) + PAGE };
	struct pollfd file = { device_open(), POLLIN };

	REQUIRE_DEVICE();
	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++)
		EXPECT_EQ(-EINVAL, map_ring(file.fd, sizes[i], MAP_SHARED, PMCPIN_RING_OFFSET));
	if (sizeof(size_t) > 4)
		EXPECT_EQ(-EINVAL, map_ring(file.fd, PMCPIN_RING_SIZE(2 * PMCPIN_RING_MAX_RECORDS),
					    MAP_SHARED, PMCPIN_RING_OFFSET));
	EXPECT_EQ(-EINVAL, map_ring(file.fd, good, MAP_PRIVATE, PMCPIN_RING_OFFSET));
	EXPECT_EQ(-EINVAL, map_ring(file.fd, good, MAP_SHARED, PMCPIN_RING_OFFSET + PAGE));
	ASSERT_EQ(1, poll(&file, 1, 0));
	EXPECT_EQ(POLLERR, file.revents);

	/* The first mapping settles the size. */
	ASSERT_EQ(0, map_ring(file.fd, good, MAP_SHARED, PMCPIN_RING_OFFSET));
	EXPECT_EQ(NULL, device_map_ring(file.fd, 64));
	EXPECT_EQ(NULL, device_map_ring(file.fd, 256));
	EXPECT_NE(NULL, device_map_ring(file.fd, 128));
	EXPECT_EQ(0, poll(&file, 1, 0));
	EXPECT_EQ(-EINVAL, device_request(file.fd, PMCPIN_IOC_DRAIN, NULL));
}

TEST_HARNESS_MAIN
