/* SPDX-License-Identifier: MIT */
/*
 * Owners for the library's objects, in C++11. get() gives the C object for the other calls.
 *
 *	pmcpin::set set("instructions,cycles");
 *	pmcpin::recorder recorder(set, 1000000);
 *
 *	while (receive(message)) {
 *		pmcpin::sample sample(recorder, message.id);
 *		handle(message);
 *	}
 *	recorder.save("samples.csv");
 *
 * A call that takes @why throws pmcpin::error when it fails, or under -fno-exceptions
 * prints the error and aborts. Given a @why, it fills that in instead, and returns
 * false or makes an empty object. An empty object can only be tested, assigned or destroyed,
 * but samples of an empty recorder do nothing.
 */
#ifndef PMCPIN_HPP
#define PMCPIN_HPP

#include <pmcpin.h>
#include <pmcpin/measure.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#define PMCPIN_HOT __attribute__((__always_inline__))

namespace pmcpin
{

/**
 * class error - a failed call; what() is the library's sentence
 * @code: the errno, positive
 * @reason: as in &struct pmcpin_error
 * @index: likewise
 */
class error : public std::runtime_error
{
public:
	error(int number, const pmcpin_error &why)
		: std::runtime_error(why.text), code(number), reason(why.reason), index(why.index)
	{
	}

	int code, reason, index;
};

namespace detail
{

/* Call a C function whose last parameter is its error, and hand that over as the caller chose. */
template <class Function, class... Arguments>
bool call(pmcpin_error *why, Function function, Arguments... arguments)
{
	pmcpin_error failure;
	int result = function(arguments..., &failure);

	if (result >= 0)
		return true;
	if (why) {
		*why = failure;
		return false;
	}
#ifdef __cpp_exceptions
	throw error(-result, failure);
#else
	std::fprintf(stderr, "pmcpin: %s\n", failure.text);
	std::abort();
#endif
}

/* What an empty owner points to. */
template <class T> struct empty {
	static constexpr T *object()
	{
		return nullptr;
	}

	PMCPIN_HOT static T *to_null(T *object)
	{
		return object;
	}
};

/* A recorder with no owner and no rows, which spares each sample a test for null. */
template <class = void> struct idle {
	static void begin(pmcpin_recorder *)
	{
	}

	static void end(pmcpin_recorder *, uint64_t)
	{
	}

	static pmcpin_recorder_head head;
};

template <class Any>
pmcpin_recorder_head idle<Any>::head = {
	{ nullptr, nullptr, 0, nullptr, nullptr, 0, {}, { begin, begin }, { end, end } },
	0,
	0,
	0
};

template <> struct empty<pmcpin_recorder> {
	static constexpr pmcpin_recorder *object()
	{
		return &idle<>::head.recorder;
	}

	/* Not by its address, since each shared library may have its own. */
	PMCPIN_HOT static pmcpin_recorder *to_null(pmcpin_recorder *object)
	{
		return object->stride ? object : nullptr;
	}
};

/* Without optimisation, std::unique_ptr::get() is calls, which would show among the branches. */
template <class T, class Result, Result (*Release)(T *)> class owner
{
public:
	owner() = default;

	owner(owner &&other) noexcept : object_(other.object_)
	{
		other.object_ = empty<T>::object();
	}

	owner &operator=(owner &&other) noexcept
	{
		T *taken = other.object_;

		other.object_ = empty<T>::object();
		replace(taken);
		return *this;
	}

	~owner()
	{
		replace(empty<T>::object());
	}

	PMCPIN_HOT T *get() const noexcept
	{
		return empty<T>::to_null(object_);
	}

	explicit operator bool() const noexcept
	{
		return get() != nullptr;
	}

protected:
	/* @create is one of the library's calls that take T ** first and the error last. */
	template <class Create, class... Arguments>
	void make(pmcpin_error *why, Create create, Arguments... arguments)
	{
		T *made;

		if (call(why, create, &made, arguments...))
			replace(made);
	}

	T *object_ = empty<T>::object();

private:
	void replace(T *object) noexcept
	{
		if (get())
			Release(object_);
		object_ = object;
	}
};

} /* namespace detail */

/**
 * class set - owns a set, as from pmcpin_open()
 *
 * Destroy it in the thread that owns the set, or once that has exited: until then
 * no other thread can free the counters.
 */
class set : public detail::owner<pmcpin_set, int, pmcpin_close>
{
public:
	set() = default;

	explicit set(const char *events, uint64_t flags = 0, pmcpin_error *why = nullptr)
	{
		make(why, pmcpin_open, events, flags);
	}

	/* These are the calls pmcpin_NAME(). */

	bool change(const char *events, pmcpin_error *why = nullptr)
	{
		return detail::call(why, pmcpin_change, get(), events);
	}

	bool totals(uint64_t *values, size_t n, pmcpin_error *why = nullptr) const
	{
		return detail::call(why, pmcpin_totals, get(), values, n);
	}

	/* As pmcpin_branches_record(). */
	bool record_branches(uint32_t filter, pmcpin_error *why = nullptr)
	{
		return detail::call(why, pmcpin_branches_record, get(), filter);
	}

	const char *backend() const noexcept
	{
		return pmcpin_backend(get());
	}

	const char *backend_reason() const noexcept
	{
		return pmcpin_backend_reason(get());
	}

	unsigned int count() const noexcept
	{
		return pmcpin_count(get());
	}

	const char *name(unsigned int index) const noexcept
	{
		return pmcpin_name(get(), index);
	}

	uint32_t ecx(unsigned int index) const noexcept
	{
		return pmcpin_ecx(get(), index);
	}

	PMCPIN_HOT uint64_t delta(unsigned int index, uint64_t before,
				  uint64_t after) const noexcept
	{
		return pmcpin_delta(get(), index, before, after);
	}

	/* So are these, which return 0 or a negative errno and never throw. */

	template <size_t N>
	PMCPIN_HOT __attribute__((__warn_unused_result__)) int read(
		uint64_t (&values)[N]) const noexcept
	{
		return pmcpin_read(get(), values, N);
	}

	PMCPIN_HOT int start() noexcept
	{
		return pmcpin_start(get());
	}

	PMCPIN_HOT int stop() noexcept
	{
		return pmcpin_stop(get());
	}

	PMCPIN_HOT int reset() noexcept
	{
		return pmcpin_reset(get());
	}

	/* And these are pmcpin_branches_NAME(). */

	PMCPIN_HOT int snapshot(pmcpin_branches &branches) const noexcept
	{
		return pmcpin_branches_snapshot(get(), &branches);
	}

	PMCPIN_HOT int snapshot_newest(pmcpin_branches &branches, unsigned int n) const noexcept
	{
		return pmcpin_branches_snapshot_newest(get(), &branches, n);
	}

	PMCPIN_HOT int freeze() noexcept
	{
		return pmcpin_branches_freeze(get());
	}

	PMCPIN_HOT int resume() noexcept
	{
		return pmcpin_branches_resume(get());
	}
};

/**
 * class recorder - owns a recorder, as from pmcpin_recorder_new()
 *
 * The set must last as long as samples are taken.
 */
class recorder : public detail::owner<pmcpin_recorder, void, pmcpin_recorder_free>
{
public:
	recorder() = default;

	recorder(const set &events, uint64_t capacity, pmcpin_keep keep = PMCPIN_KEEP_ALL,
		 const char *worst_by = nullptr, pmcpin_error *why = nullptr)
	{
		pmcpin_recorder_options options = { sizeof(options), keep, capacity, worst_by };

		make(why, pmcpin_recorder_new, events.get(), &options);
	}

	/* A temporary set would be closed before the first sample. */
	template <class... Rest> recorder(set &&, Rest...) = delete;

	/* These are the calls pmcpin_recorder_NAME(). */

	bool label(uint64_t tag, const char *text, pmcpin_error *why = nullptr)
	{
		return detail::call(why, pmcpin_recorder_label, get(), tag, text);
	}

	bool add_branches(set &events, uint32_t filter, uint64_t capacity, uint64_t above,
			  const char *by = nullptr, pmcpin_error *why = nullptr)
	{
		return add_branches(events, { 0, filter, capacity, above, by, 0 }, why);
	}

	/* This fills in the size. */
	bool add_branches(set &events, pmcpin_branch_options options, pmcpin_error *why = nullptr)
	{
		options.size = sizeof(options);
		return detail::call(why, pmcpin_recorder_add_branches, get(), events.get(),
				    &options);
	}

	int get_branches(uint64_t index, pmcpin_branches &branches) const noexcept
	{
		return pmcpin_recorder_get_branches(get(), index, &branches);
	}

	uint64_t missed_branches() const noexcept
	{
		return pmcpin_recorder_missed_branches(get());
	}

	bool check(pmcpin_error *why = nullptr) const
	{
		return detail::call(why, pmcpin_recorder_check, get());
	}

	bool save(const char *path, pmcpin_error *why = nullptr) const
	{
		return detail::call(why, pmcpin_recorder_save, get(), path);
	}

	void clear() noexcept
	{
		pmcpin_recorder_clear(get());
	}

	uint64_t count() const noexcept
	{
		return pmcpin_recorder_count(get());
	}

	uint64_t dropped() const noexcept
	{
		return pmcpin_recorder_dropped(get());
	}

private:
	template <bool> friend class basic_sample;
	template <bool> friend class basic_branch_sample;
};

/**
 * class basic_sample - records its own scope, however that is left
 * @tag: as for pmcpin_record_end(); it may be set at any time
 *
 * Of samples that nest in one recorder, the innermost is kept, and the others count as dropped.
 */
template <bool Fenced> class basic_sample
{
public:
	PMCPIN_HOT explicit basic_sample(recorder &into, uint64_t first_tag = 0) noexcept
		: tag(first_tag), recorder_(into.object_)
	{
		if (Fenced)
			pmcpin_record_begin_lfence(recorder_);
		else
			pmcpin_record_begin(recorder_);
	}

	PMCPIN_HOT ~basic_sample()
	{
		if (Fenced)
			pmcpin_record_end_lfence(recorder_, tag);
		else
			pmcpin_record_end(recorder_, tag);
	}

	basic_sample(const basic_sample &) = delete;
	basic_sample &operator=(const basic_sample &) = delete;

	uint64_t tag;

private:
	pmcpin_recorder *const recorder_;
};

/* The same by pmcpin_record_begin_branches(). An if on Fenced could leave a branch in it. */
template <bool Fenced> class basic_branch_sample
{
public:
	PMCPIN_HOT explicit basic_branch_sample(recorder &into, uint64_t first_tag = 0) noexcept
		: tag(first_tag), recorder_(into.object_)
	{
		pmcpin_call_begin(recorder_, Fenced);
	}

	PMCPIN_HOT ~basic_branch_sample()
	{
		recorder_->end[Fenced](recorder_, tag);
	}

	basic_branch_sample(const basic_branch_sample &) = delete;
	basic_branch_sample &operator=(const basic_branch_sample &) = delete;

	uint64_t tag;

private:
	pmcpin_recorder *const recorder_;
};

using sample = basic_sample<false>;
using fenced_sample = basic_sample<true>;
using branch_sample = basic_branch_sample<false>;
using fenced_branch_sample = basic_branch_sample<true>;

/**
 * class bench - owns a bench, as from pmcpin_bench_new()
 */
class bench : public detail::owner<pmcpin_bench, void, pmcpin_bench_free>
{
public:
	bench() = default;

	explicit bench(const char *events, const pmcpin_bench_options *options = nullptr,
		       pmcpin_error *why = nullptr)
	{
		make(why, pmcpin_bench_new, events, options);
	}

	/* As pmcpin_bench_new_from_file(). */
	static bench from_file(const char *path, const pmcpin_bench_options *options = nullptr,
			       pmcpin_error *why = nullptr)
	{
		bench made;

		made.make(why, pmcpin_bench_new_from_file, path, options);
		return made;
	}

	/* Measure code(), minus a call that does nothing. It is called many times. */
	template <class Code> bool run(Code code, pmcpin_error *why = nullptr)
	{
		return detail::call(why, pmcpin_bench_against, get(), invoke<Code>, baseline,
				    &code);
	}

	/* As pmcpin_bench_get(). */
	const pmcpin_bench_result *result(unsigned int index) const noexcept
	{
		return pmcpin_bench_get(get(), index);
	}

	/* As pmcpin_bench_backend() and pmcpin_bench_backend_reason(). */
	const char *backend() const noexcept
	{
		return pmcpin_bench_backend(get());
	}

	const char *backend_reason() const noexcept
	{
		return pmcpin_bench_backend_reason(get());
	}

	/* As pmcpin_bench_print(). */
	int print(FILE *file = stdout) const noexcept
	{
		return pmcpin_bench_print(get(), file);
	}

	/* As pmcpin_bench_print_json(). */
	int print_json(FILE *file = stdout) const noexcept
	{
		return pmcpin_bench_print_json(get(), file);
	}

private:
	template <class Code> static void invoke(void *code)
	{
		(*static_cast<Code *>(code))();
	}

	/* Two calls deep like invoke(), for a compiler that does not inline. */
	static void baseline(void *code)
	{
		pmcpin_bench_nothing(code);
	}
};

} /* namespace pmcpin */

#endif /* PMCPIN_HPP */
