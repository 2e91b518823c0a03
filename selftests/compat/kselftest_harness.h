/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Linux's header of this name, made to run a test in the same way whichever kernel it is from.
 *
 * The harnesses differ in how a test ends early, whether it is then torn down, and whether a
 * failure in a fork counts; old ones have no FIXTURE_TEARDOWN_PARENT(). So those steps are here,
 * and use only what every harness has. The checks, the time limit and the report are its own.
 */
#ifndef SELFTESTS_COMPAT_KSELFTEST_HARNESS_H
#define SELFTESTS_COMPAT_KSELFTEST_HARNESS_H

#pragma GCC system_header

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#include <kselftest.h>

#include_next <kselftest_harness.h>

typedef void (*test_step)(struct __test_metadata *_metadata, void *self, const void *variant);

/* Shared by all processes of the running test. */
static struct test_state {
	struct __test_metadata metadata;
	bool failed, needs_teardown;
} *test_state;

static jmp_buf test_step_end;

/* Leave the set-up, the test or the teardown, from any depth. */
static inline __attribute__((noreturn)) void test_leave(void)
{
	longjmp(test_step_end, 1);
}

static inline void test_take(test_step step, void *self, const void *variant)
{
	if (!setjmp(test_step_end))
		step(&test_state->metadata, self, variant);
}

static inline void test_tear_down_once(test_step teardown, void *self, const void *variant)
{
	if (__atomic_exchange_n(&test_state->needs_teardown, false, __ATOMIC_RELAXED))
		test_take(teardown, self, variant);
}

static inline void *test_map(size_t size, int flags)
{
	void *memory = mmap(NULL, size ?: 1, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	return memory;
}

static inline void test_begin(const struct __test_metadata *_metadata)
{
	test_state = test_map(sizeof(*test_state), MAP_SHARED);
	test_state->metadata = *_metadata;
}

/* Tell the harness how the test ended. Neither a skip nor an expected signal hides a failure. */
static inline void test_finish(struct __test_metadata *_metadata, int status)
{
	if (WIFSIGNALED(status) && !(test_state->failed && WTERMSIG(status) == _metadata->termsig))
		raise(WTERMSIG(status));
	if (test_state->failed || status)
		_exit(KSFT_FAIL);
	*_metadata = test_state->metadata;
}

static inline void test_in_fixture(struct __test_metadata *_metadata, size_t size,
				   const void *variant, test_step setup, test_step test,
				   test_step teardown, bool in_parent)
{
	void *self = test_map(size, in_parent ? MAP_SHARED : MAP_PRIVATE);
	pid_t child;
	int status;

	test_begin(_metadata);
	child = fork();
	if (!child) {
		test_take(setup, self, variant);
		if (test_state->failed || _metadata->results->reason[0])
			_exit(0);
		test_state->needs_teardown = true;
		test_take(test, self, variant);
		if (!in_parent)
			test_tear_down_once(teardown, self, variant);
		_exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) != child)
		abort();
	if (in_parent)
		test_tear_down_once(teardown, self, variant);
	test_finish(_metadata, status);
}

#undef OPTIONAL_HANDLER
#define OPTIONAL_HANDLER(fatal)                                   \
	for (; _metadata->trigger && (test_state->failed = true); \
	     _metadata->trigger = 0, (fatal) ? test_leave() : (void)0)

#define TEST_REGISTER(id, group, test, signal, seconds)                                       \
	static __attribute__((constructor)) void id##_register(void)                          \
	{                                                                                     \
		static struct __test_metadata object = { .name = #test, .fn = id##_wrapper }; \
		object.fixture = &(group);                                                    \
		object.termsig = (signal);                                                    \
		object.timeout = (seconds) * atoi(getenv("PMCPIN_TEST_SLOWDOWN") ?: "1");     \
		__register_test(&object);                                                     \
	}

#define TEST_STEP(function, group)                                               \
	void function(struct __test_metadata *_metadata __attribute__((unused)), \
		      FIXTURE_DATA(group) * self __attribute__((unused)),        \
		      const FIXTURE_VARIANT(group) * variant __attribute__((unused)))

#undef __TEST_IMPL
#define __TEST_IMPL(test, signal)                                                \
	static void test(struct __test_metadata *_metadata);                     \
	static void test##_wrapper(struct __test_metadata *_metadata,            \
				   struct __fixture_variant_metadata *variant)   \
	{                                                                        \
		test_begin(_metadata);                                           \
		if (!setjmp(test_step_end))                                      \
			test(&test_state->metadata);                             \
		test_finish(_metadata, 0);                                       \
	}                                                                        \
	TEST_REGISTER(test, _fixture_global, test, signal, TEST_TIMEOUT_DEFAULT) \
	static void test(struct __test_metadata *_metadata __attribute__((unused)))

#undef __TEST_F_IMPL
#define __TEST_F_IMPL(group, test, signal, seconds)                                      \
	static TEST_STEP(group##_##test, group);                                         \
	static void group##_##test##_wrapper(struct __test_metadata *_metadata,          \
					     struct __fixture_variant_metadata *variant) \
	{                                                                                \
		test_in_fixture(_metadata, sizeof(FIXTURE_DATA(group)), variant->data,   \
				(test_step)group##_setup, (test_step)group##_##test,     \
				(test_step)group##_teardown, group##_in_parent);         \
	}                                                                                \
	TEST_REGISTER(group##_##test, _##group##_fixture_object, test, signal, seconds)  \
	static TEST_STEP(group##_##test, group)

#undef FIXTURE_TEARDOWN
#define FIXTURE_TEARDOWN(group)           \
	enum {                            \
		group##_in_parent = false \
	};                                \
	TEST_STEP(group##_teardown, group)

/* It runs after the test's process has ended, even by a crash, and shares self with it. */
#undef FIXTURE_TEARDOWN_PARENT
#define FIXTURE_TEARDOWN_PARENT(group)   \
	enum {                           \
		group##_in_parent = true \
	};                               \
	TEST_STEP(group##_teardown, group)

#endif
