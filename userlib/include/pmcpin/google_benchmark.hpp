/* SPDX-License-Identifier: MIT */
/*
 * Add counts per iteration to a run of Google Benchmark.
 *
 *	static void hashing(benchmark::State &state)
 *	{
 *		for (auto _ : pmcpin::counted(state, "instructions,cycles"))
 *			benchmark::DoNotOptimize(hash(key));
 *	}
 *	BENCHMARK(hashing)->ThreadRange(1, 4);
 *
 * State::PauseTiming() has no hook, and nothing can take its place in a static libbenchmark. But it
 * reads a CPU-time clock. So this header puts a clock_gettime() of its own before libc's, which
 * knows that read by its return address, from whichever file or library the pause came.
 */
#ifndef PMCPIN_GOOGLE_BENCHMARK_HPP
#define PMCPIN_GOOGLE_BENCHMARK_HPP

#include <benchmark/benchmark.h>
#include <pmcpin.hpp>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <dlfcn.h>
#include <string>

namespace pmcpin
{
namespace detail
{

using clock_function = int(clockid_t, timespec *);

/* One thread's calls of clock_gettime(). */
struct clock_reads {
	uint64_t all;
	uint64_t by_timer;	    /* those that return to one of the next two */
	const void *pause, *resume; /* where Google Benchmark reads the CPU time */
	const void *last[2];	    /* return addresses: for any other clock, and for CPU time */
};

/* With default visibility, so that a program and its libraries have one between them. */
__attribute__((__visibility__("default"))) inline clock_reads &thread_clock_reads() noexcept
{
	static thread_local clock_reads reads;

	return reads;
}

/* Whether some thread of the present run has no counts. Its barriers order the accesses. */
inline std::atomic<bool> &run_lacks_counts() noexcept
{
	static std::atomic<bool> lacks;

	return lacks;
}

/* In 32 bits, _TIME_BITS gives the function another name and another timespec. */
#if defined(__GLIBC__) && (defined(__x86_64__) || !defined(_TIME_BITS))
#define PMCPIN_WATCHES_CLOCKS

/* Only a static libc has the first. The second is weak so that an old libc needs no -ldl. */
clock_function static_libc_clock __asm__("__clock_gettime")
	__attribute__((__weak__, __visibility__("hidden")));
static void *find_symbol(void *, const char *, const char *) __attribute__((__weakref__("dlvsym")));

/* By its version, since the next one by name may be another copy of ours. */
static inline clock_function *libc_clock() noexcept
{
	static clock_function *const found =
		static_libc_clock ?
			static_libc_clock :
			reinterpret_cast<clock_function *>(
				find_symbol(RTLD_DEFAULT, "clock_gettime", "GLIBC_2.17"));

	return found;
}
#else
static inline clock_function *libc_clock() noexcept
{
	return clock_gettime;
}
#endif

} /* namespace detail */

/**
 * class counted - stands for the state in a benchmark's loop, and counts that loop alone
 *
 * Each thread opens a set of its own, so it must not be in one. Whatever keeps
 * a count from being right becomes the benchmark's error. With %PMCPIN_OPTIONAL it
 * becomes the label instead, and the run keeps its timing and has no counts.
 *
 * The set is started and stopped rather than read with rdpmc: a long loop can wrap
 * a counter, and only the module's totals have 64 bits.
 */
class counted
{
public:
	class iterator
	{
	public:
		struct __attribute__((__unused__)) value {
		};

		PMCPIN_HOT iterator(counted *loop, benchmark::IterationCount left)
			: loop_(loop), left_(left)
		{
		}

		PMCPIN_HOT value operator*() const
		{
			return value();
		}

		PMCPIN_HOT iterator &operator++()
		{
			left_--;
			return *this;
		}

		PMCPIN_HOT bool operator!=(const iterator &) const
		{
			if (__builtin_expect(left_ != 0, 1))
				return true;
			loop_->finish();
			return false;
		}

	private:
		counted *loop_;
		benchmark::IterationCount left_;
	};

	/* @events is as for pmcpin_open(), and @flags is 0 or PMCPIN_OPTIONAL. */
	counted(benchmark::State &state, const char *events, uint64_t flags = 0)
		: state_(state), optional_(flags & PMCPIN_OPTIONAL)
	{
		pmcpin_error why;

		if (flags & ~static_cast<uint64_t>(PMCPIN_OPTIONAL))
			fail("pmcpin::counted takes no flag but PMCPIN_OPTIONAL; leave the others out");
		if (!state.thread_index())
			detail::run_lacks_counts() = false;
		set_ = set(events, PMCPIN_STOPPED | PMCPIN_NO_RDPMC | (flags & PMCPIN_OPTIONAL),
			   &why);
		if (set_ && *set_.backend_reason()) {
			state_.SetLabel(std::string("pmcpin: back end ") + set_.backend() + " (" +
					set_.backend_reason() + ")");
			lacks_counts_ = std::string(set_.backend()) == "none";
		}
		if (!set_ || !calibrate(overhead_, &why, [this] {
			    start();
			    stop();
		    })) {
			lose_counts(why.text);
			return;
		}
		spans_ = 0;
		for (unsigned int i = 0; i < set_.count(); i++)
			if (set_.ecx(i) == PMCPIN_METRICS)
				lose_counts(
					"the topdown metrics are shares, not counts; leave them out");
	}

	~counted()
	{
		if (!finished_)
			fail("the counted loop did not run to its end; loop over pmcpin::counted, and do not leave early");
	}

	counted(const counted &) = delete;
	counted &operator=(const counted &) = delete;

	/* One batch holds all iterations, so that the barriers and timers are outside the count. */
	PMCPIN_HOT iterator begin()
	{
		benchmark::IterationCount iterations = state_.max_iterations;

		if (!state_.KeepRunningBatch(iterations)) {
			finished_ = true;
			return end();
		}
		watch_timer();
		start();
		return iterator(this, iterations);
	}

	PMCPIN_HOT iterator end()
	{
		return iterator(this, 0);
	}

	/* Use these in place of the state's own, which make the benchmark an error. */
	PMCPIN_HOT void PauseTiming()
	{
		stop();
		call_timer(false);
	}

	PMCPIN_HOT void ResumeTiming()
	{
		call_timer(true);
		start();
	}

private:
	using counts = uint64_t[PMCPIN_MAX_COUNTERS];

	static constexpr int trial_reads = 16;

	/* Returns where it read the CPU time, or null if that was not seen. */
	__attribute__((__noinline__)) const void *call_timer(bool resume)
	{
		detail::clock_reads &reads = detail::thread_clock_reads();
		uint64_t by_timer = reads.by_timer;

		reads.last[1] = nullptr;
		if (resume)
			state_.ResumeTiming();
		else
			state_.PauseTiming();
		reads.by_timer = by_timer;
		return reads.last[1];
	}

	__attribute__((__noinline__)) void watch_timer()
	{
		detail::clock_reads &reads = detail::thread_clock_reads();

		reads.pause = call_timer(false);
		reads.resume = call_timer(true);
		reads.by_timer = 0;
	}

	/* Out of line, so that every span costs what calibrate() saw. */
	__attribute__((__noinline__)) void start() noexcept
	{
		spans_++;
		clock_reads_ -= detail::thread_clock_reads().all;
		refused_ |= !set_ || set_.start();
	}

	__attribute__((__noinline__)) void stop() noexcept
	{
		refused_ |= !set_ || set_.stop();
		clock_reads_ += detail::thread_clock_reads().all;
	}

	/* Find the least that a span with this code counts. */
	template <class Code> bool calibrate(counts &least, pmcpin_error *why, Code code)
	{
		counts now;

		std::fill_n(least, PMCPIN_MAX_COUNTERS, UINT64_MAX);
		for (int run = 0; run < 5; run++) {
			code();
			if (!set_.totals(now, PMCPIN_MAX_COUNTERS, why))
				return false;
			for (unsigned int i = 0; i < set_.count(); i++) {
				least[i] = std::min(least[i], now[i] - before_[i]);
				before_[i] = now[i];
			}
		}
		return true;
	}

	/* The coarse clock costs the same each time, and never enters the kernel. */
	__attribute__((__noinline__)) void read_clock(detail::clock_function *volatile function)
	{
		timespec time;

		start();
		for (int i = 0; i < trial_reads; i++)
			function(CLOCK_MONOTONIC_COARSE, &time);
		stop();
	}

	/* What our clock_gettime() has added to libc's in so many calls. */
	bool find_clock_overhead(counts &added, uint64_t nr, pmcpin_error *why)
	{
		counts ours, libcs;

		if (!calibrate(ours, why, [this] { read_clock(clock_gettime); }) ||
		    !calibrate(libcs, why, [this] { read_clock(detail::libc_clock()); }))
			return false;
		for (unsigned int i = 0; i < set_.count(); i++)
			added[i] = (ours[i] - std::min(ours[i], libcs[i])) * nr / trial_reads;
		return true;
	}

	PMCPIN_HOT void finish()
	{
		stop();
		if (!finished_)
			publish();
	}

	/* Returns null, or why there are no counts. */
	const char *gather(counts &net, bool paused_by_state, pmcpin_error &why)
	{
		counts totals, added = {};

		if (refused_)
			return "the counters could not be started or stopped; use pmcpin::counted only in the thread that made it";
		if (paused_by_state)
			return "state.PauseTiming() and state.ResumeTiming() do not reach the counters; name the pmcpin::counted, and call loop.PauseTiming() and loop.ResumeTiming()";
		if (!set_.totals(totals, PMCPIN_MAX_COUNTERS, &why))
			return why.text;
		for (unsigned int i = 0; i < set_.count(); i++) {
			net[i] = totals[i] - before_[i];
			net[i] -= std::min(net[i], spans_ * overhead_[i]);
			before_[i] = totals[i];
		}
		if (clock_reads_ && !find_clock_overhead(added, clock_reads_, &why))
			return why.text;
		for (unsigned int i = 0; i < set_.count(); i++)
			net[i] -= std::min(net[i], added[i]);
		return nullptr;
	}

	void publish()
	{
		const detail::clock_reads reads = detail::thread_clock_reads();
		const char *failure = nullptr;
		pmcpin_error why;
		counts net;

		finished_ = true;
		/* The sum of only some threads would pass for a count, so they have to agree. */
		if (optional_ && !state_.error_occurred()) {
			call_timer(false);
			failure = gather(net, reads.by_timer, why);
			if (failure || lacks_counts_)
				detail::run_lacks_counts() = true;
			call_timer(true);
		}
		/* There is no batch left, so this stops the timer and waits for the other threads. */
		state_.KeepRunning();
		if (!optional_)
			failure = gather(net, reads.by_timer, why);
		if (failure)
			return lose_counts(failure);
		if (state_.error_occurred() || detail::run_lacks_counts())
			return;

		/* The threads' counts are added up, and then divided by all their iterations. */
		for (unsigned int i = 0; i < set_.count(); i++)
			state_.counters[set_.name(i)] =
				benchmark::Counter(static_cast<double>(net[i]),
						   benchmark::Counter::kAvgIterations);
		if (!reads.pause)
			state_.counters["unchecked_for_state_PauseTiming"] =
				benchmark::Counter(1, benchmark::Counter::kAvgThreads);
	}

	/* The first cause is the one to show. */
	void lose_counts(const char *text)
	{
		if (!optional_)
			fail(text);
		else if (!lacks_counts_)
			state_.SetLabel(std::string("pmcpin: no counts (") + text + ")");
		lacks_counts_ = true;
	}

	void fail(const char *text)
	{
		if (!state_.error_occurred())
			state_.SkipWithError(text);
	}

	benchmark::State &state_;
	const bool optional_;
	set set_;
	counts before_ = {}, overhead_;
	uint64_t spans_ = 0, clock_reads_ = 0; /* the second within the spans */
	bool refused_ = false, finished_ = false, lacks_counts_ = false;
};

} /* namespace pmcpin */

#ifdef PMCPIN_WATCHES_CLOCKS
/* With -flto, gcc would make a cheaper copy for a caller that always gives the same clock. */
#ifdef __clang__
#define PMCPIN_ONE_COPY __noinline__
#else
#define PMCPIN_ONE_COPY __noinline__, __noclone__
#endif

/* It has no branch that depends on the clock or the caller, so that its cost can be subtracted. */
extern "C" __attribute__((__weak__, __used__, PMCPIN_ONE_COPY, __visibility__("default"))) int
clock_gettime(clockid_t id, timespec *time) noexcept
{
	pmcpin::detail::clock_reads &reads = pmcpin::detail::thread_clock_reads();
	const void *site = __builtin_return_address(0);

	reads.all++;
	reads.by_timer += static_cast<uint64_t>(site == reads.pause) + (site == reads.resume);
	reads.last[(id == CLOCK_THREAD_CPUTIME_ID) + (id == CLOCK_PROCESS_CPUTIME_ID)] = site;
	return pmcpin::detail::libc_clock()(id, time);
}
#endif

#endif /* PMCPIN_GOOGLE_BENCHMARK_HPP */
