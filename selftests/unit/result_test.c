// SPDX-License-Identifier: GPL-2.0
/* How pmcpin stat sums up, prints and saves a result. Run it from the top of the tree. */
#include <fcntl.h>
#include <json-c/json.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "../lib/json.h"
#include "../lib/printed.h"
#include "stat/result.h"
#include "util/table.h"
#include "kselftest_harness.h"
#include "util/signals.h"

#define SAMPLE "selftests/unit/data/stat-v1.json"

FIXTURE(result) {
	struct result result;
	char folder[32];
};

/* Plan as stat does. Every event gets one sample. */
static bool plan_for(const char *model, struct result *result, const char *events,
		     const uint64_t *values)
{
	static char *const command[] = { "gzip", "-k", "a b", NULL };
	static struct event_options options;
	struct pmcpin_cpu *cpu;

	if (pmcpin_cpu_new(&cpu, model, NULL))
		return false;
	*result = (struct result){ .command = command, .cpu = cpu, .repeats = 1 };
	options = (struct event_options){};
	add_event_option(&options, 'e', events);
	plan_result(result, &options, true, false);
	for (unsigned int i = 0; i < result->nr_counts; i++) {
		result->counts[i].ecx = PMCPIN_PMC(i);
		append_value(result->counts[i].runs, values[i]);
	}
	return true;
}

static bool plan(struct result *result, const char *events, const uint64_t *values)
{
	return plan_for("skylake", result, events, values);
}

#define PRINT(print, ...)                                              \
	do {                                                           \
		FILE *file_ = fmemopen(printed, sizeof(printed), "w"); \
		print(file_, __VA_ARGS__);                             \
		fclose(file_);                                         \
	} while (0)

FIXTURE_SETUP(result)
{
	ASSERT_TRUE(plan(&self->result, "instructions,cycles", (uint64_t[]){ 3000000, 2000000 }));
	ASSERT_NE(NULL, mkdtemp(strcpy(self->folder, "/tmp/pmcpin-XXXXXX")));
	setenv("T", self->folder, 1);
}

FIXTURE_TEARDOWN(result)
{
	EXPECT_EQ(0, shell("rm -r $T"));
}

TEST_F(result, repeats_give_a_measured_median_and_the_spread)
{
	struct column *runs = self->result.counts[0].runs;

	self->result.repeats = 4;
	append_value(runs, 9000000000);
	append_value(runs, 1500000);
	append_value(runs, 3000001);
	PRINT(print_table, &self->result);
	EXPECT_TRUE(shows(" 3,000,000  instructions  pmc0    spread 299950.00%% in 4 runs"));
	PRINT(print_csv, &self->result, ",");
	EXPECT_TRUE(shows("\n3000000,pmc0,instructions,1500000,9000000000,4,1,1.500000,IPC,true,"));
}

TEST_F(result, runs_of_another_group_take_no_part)
{
	struct result *result = &self->result;

	end_row(&result->runs);
	for (int run = 0; run < 20; run++) {
		if (run % 10 == 9)
			append_value(result->counts[0].runs, 3000000 + run);
		end_row(&result->runs);
	}
	PRINT(print_csv, result, ",");
	EXPECT_TRUE(shows("\n3000009,pmc0,instructions,3000000,3000019,3,"));
	PRINT(print_json, result);
	EXPECT_TRUE(json_has(printed, "counters.0.samples", "[3000000,3000009,3000019]"));
}

TEST(a_table_fits_characters_and_ends_no_line_in_padding)
{
	struct table table = {};

	table_layout(&table, "%-*s %3s  %-5s");
	table_cells(&table, STRINGS("\u00e9\u00e9", "1", "x", "a", NULL, "12345", ""));
	PRINT(table_print, &table);
	EXPECT_STREQ("\u00e9\u00e9   1  x\na  12345\n", printed);
}

TEST_F(result, ratios_follow_the_encoding_and_stay_within_a_group_and_mode)
{
	static const struct {
		const char *events, *unit;
	} cases[] = {
		{ "r00c0,r003c", "IPC" },
		{ "inst_retired.any,cpu_clk_unhalted.thread", "IPC" },
		{ "cycles,instructions", "CPI" },
		{ "branch-misses,branches", "% of branches" },
		{ "r01d1,instructions", "per 1000 instructions" },
		{ "instructions,cycles:k", "" },
		{ "instructions@pmc0,cycles@pmc0", "" },
		{ "instructions,r00c0", "" },
	};
	struct result *result = &self->result;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_TRUE(plan(result, cases[i].events, (uint64_t[]){ 1, 4 }));
		EXPECT_STREQ(cases[i].unit, ratio_of(result, result->counts, WHOLE_RUN).unit ?: "");
	}
	ASSERT_TRUE(plan(result, "branch-misses,branches", (uint64_t[]){ 1, 4 }));
	EXPECT_TRUE(ratio_of(result, result->counts, WHOLE_RUN).value == 25);
	ASSERT_TRUE(plan(result, "instructions,cycles", (uint64_t[]){ 1, 0 }));
	EXPECT_EQ(NULL, ratio_of(result, result->counts, WHOLE_RUN).unit);
}

TEST_F(result, topdown_is_that_of_the_run_with_the_median_of_slots)
{
	struct result *result = &self->result;
	const uint64_t slots = 9000;

	ASSERT_TRUE(plan_for("sapphirerapids", result, PMCPIN_TOPDOWN_EVENTS, &slots));
	ASSERT_EQ(1, result->nr_counts);
	result->counts->ecx = PMCPIN_SLOTS;
	append_value(result->metrics.runs, 0x000000ff);
	append_value(result->counts->runs, 1000);
	append_value(result->metrics.runs, 0x0000ff00);
	append_value(result->counts->runs, 5000);
	append_value(result->metrics.runs, 0x33000000cc000033);
	PRINT(print_table, result);
	EXPECT_TRUE(shows(" 20.0%%  retiring\n") && shows(" 80.0%%  backend_bound\n"));
	EXPECT_TRUE(shows(" 20.0%%    memory_bound\n") && shows(" 60.0%%    core_bound\n"));
	PRINT(print_csv, result, ",");
	EXPECT_TRUE(shows("\n,metrics,retiring,,,3,1,20.000000,%% of slots,true,"));

	/* A run without a slot has no shares, and not four of zero. */
	set_value(result->counts->runs, 1, 0);
	set_value(result->counts->runs, 2, 0);
	PRINT(print_table, result);
	EXPECT_TRUE(shows("<not counted>  topdown\n"));
	PRINT(print_json, result);
	EXPECT_TRUE(json_has(printed, "topdown", "null"));
}

TEST_F(result, an_interval_has_its_own_ratio_and_no_verdict)
{
	append_value(self->result.interval_ends, 1500000000);
	append_value(self->result.counts[0].intervals, 40);
	append_value(self->result.counts[1].intervals, 10);
	end_row(&self->result.intervals);
	PRINT(print_csv, &self->result, ",");
	EXPECT_TRUE(shows("\n40,pmc0,instructions,,,,1,4.000000,IPC,,,,gzip"));
	EXPECT_TRUE(shows("'a b',,,1.500000\n"));
	EXPECT_TRUE(shows("\n3000000,pmc0,instructions,3000000,3000000,1,1,1.500000,IPC,true,"));
}

TEST_F(result, labels_stay_text_in_csv)
{
	static const char *const cases[][2] = {
		{ "=1+1", "\"'=1+1\"" },	  { "+1", "\"'+1\"" },	  { "-O2", "\"'-O2\"" },
		{ "@sum", "\"'@sum\"" },	  { " =1", "\"' =1\"" },  { "\tx", "\"'\tx\"" },
		{ "a,\"b\"", "\"a,\"\"b\"\"\"" }, { "a\nb", "\"a\nb\"" }, { "a|b", "\"a|b\"" },
		{ "a=\xff", "a=\\xff" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		self->result.label = cases[i][0];
		PRINT(print_csv, &self->result, "|");
		EXPECT_TRUE(shows("|true|0|%s|gzip", cases[i][1]));
	}
	self->result.command = (char *[]){ "=cmd", "it's", "", NULL };
	PRINT(print_csv, &self->result, ",");
	EXPECT_TRUE(shows(",\"'=cmd 'it'\\''s' ''\",,,\n"));
}

TEST_F(result, any_bytes_give_valid_json_and_a_harmless_table)
{
	/* Valid; stray; overlong; a surrogate; beyond Unicode; cut short. */
	self->result.label =
		"\"\\\n\033 \u00e9\U0001f600 \x80 \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82";
	PRINT(print_json, &self->result);
	EXPECT_TRUE(json_has(printed, "label", "'%s %s %s'",
			     "\\\"\\\\\\n\\u001b \u00e9\U0001f600 \\\\x80 \\\\xc0\\\\xaf",
			     "\\\\xed\\\\xa0\\\\x80",
			     "\\\\xf4\\\\x90\\\\x80\\\\x80 \\\\xe2\\\\x82"));
	PRINT(print_table, &self->result);
	EXPECT_TRUE(shows("\\x0a\\x1b \u00e9"));
}

TEST_F(result, every_form_shows_that_it_is_incomplete)
{
	set_empty(self->result.counts[1].runs, 0);
	add_problem(&self->result.problems, "lost", "cure", "cause");
	PRINT(print_table, &self->result);
	EXPECT_TRUE(shows("<not counted>  cycles\n") && shows("INCOMPLETE: cause.\n"));
	PRINT(print_csv, &self->result, ",");
	EXPECT_TRUE(shows("\n,pmc1,cycles,,,0,1,,,false,"));
	PRINT(print_json, &self->result);
	EXPECT_TRUE(json_has(printed, "counters.1.value", "null"));
	EXPECT_TRUE(json_has(printed, "complete", "false"));
	EXPECT_TRUE(json_has(printed, "problems.0.text", "'cause; cure'"));
}

/* The first member of @sample that @written lacks, or has with another type. */
static const char *lacking(struct json_object *sample, struct json_object *written)
{
	if (json_object_is_type(sample, json_type_array) && json_object_array_length(sample))
		return lacking(json_object_array_get_idx(sample, 0),
			       json_object_array_get_idx(written, 0));
	if (!json_object_is_type(sample, json_type_object))
		return "";
	json_object_object_foreach(sample, key, value)
	{
		struct json_object *other;

		if (!json_object_object_get_ex(written, key, &other) ||
		    (value && other && json_object_get_type(value) != json_object_get_type(other)))
			return key;
		if (other && *lacking(value, other))
			return lacking(value, other);
	}
	return "";
}

TEST_F(result, json_still_has_every_member_of_version_1)
{
	struct json_object *sample = json_object_from_file(SAMPLE);

	ASSERT_NE(NULL, sample);
	PRINT(print_json, &self->result);
	EXPECT_STREQ("", lacking(sample, json_tokener_parse(printed)));
}

static bool save(const char *folder, const char *name, const char *text)
{
	struct output output;
	char path[64];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	prepare_output(&output, path);
	return write_output(&output, text, strlen(text));
}

TEST_F(result, a_failed_write_leaves_the_older_file_whole)
{
	struct rlimit limit, found;
	bool saved;

	ASSERT_TRUE(save(self->folder, "r", "older\n"));
	ASSERT_EQ(0, getrlimit(RLIMIT_FSIZE, &found));
	limit = (struct rlimit){ 2, found.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &limit));
	saved = save(self->folder, "r", "# newer\n");
	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &found));
	EXPECT_FALSE(saved);
	ASSERT_EQ(0, shell("ls -A $T; cat $T/r"));
	EXPECT_STREQ("r\nolder\n", printed);
}

TEST_F(result, a_killed_save_leaves_nothing_behind)
{
	int status;

	ASSERT_TRUE(save(self->folder, "r", "older\n"));
	if (!fork()) {
		signal(SIGXFSZ, SIG_DFL);
		setrlimit(RLIMIT_CORE, &(struct rlimit){});
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 2, 2 });
		_exit(save(self->folder, "r", "newer\n"));
	}
	wait(&status);
	EXPECT_TRUE(WIFSIGNALED(status));
	ASSERT_EQ(0, shell("ls -A $T; cat $T/r"));
	EXPECT_STREQ("r\nolder\n", printed);
}

static bool without_proc;

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
	return syscall(SYS_linkat, from_folder, without_proc ? "/no/proc" : from, to_folder, to,
		       flags);
}

TEST_F(result, saving_works_where_an_unnamed_file_does_not)
{
	without_proc = true;
	EXPECT_TRUE(save(self->folder, "r", "older\n") && save(self->folder, "r", "newer\n"));
	ASSERT_EQ(0, shell("ls -A $T; cat $T/r"));
	EXPECT_STREQ("r\nnewer\n", printed);
}

TEST_F(result, a_growing_file_ends_with_a_whole_part)
{
	struct output output;
	char path[64];

	snprintf(path, sizeof(path), "%s/r", self->folder);
	prepare_output(&output, path);
	ASSERT_TRUE(write_part(&output, "12\n", 3) && write_part(&output, "34\n", 3));
	if (!fork()) {
		close(STDERR_FILENO);
		signal(SIGXFSZ, SIG_IGN);
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 8, 8 });
		_exit(write_part(&output, "5678\n", 5));
	}
	wait(NULL);
	ASSERT_EQ(0, shell("cat $T/r"));
	EXPECT_STREQ("12\n34\n", printed);
}

TEST_F_TIMEOUT(result, unfinished_json_keeps_up_at_a_linear_cost, 20)
{
	struct delivery delivery = { .json = true };
	const unsigned int nr = 20000;
	char path[64];

	snprintf(path, sizeof(path), "%s/r", self->folder);
	prepare_output(&delivery.output, path);
	for (unsigned int i = 1; i <= nr; i++) {
		append_value(self->result.interval_ends, i);
		end_row(&self->result.intervals);
		ASSERT_TRUE(deliver_intervals(&delivery, &self->result));
	}
	ASSERT_EQ(0, shell("cat $T/r"));
	EXPECT_TRUE(json_has(printed, "interval_ends.*", "%u", nr - nr / 16));
	EXPECT_TRUE(json_has(printed, "", "{'complete':false,'problems':[{'code':'unfinished'}]}"));
}

TEST_F(result, saving_keeps_links_and_modes)
{
	ASSERT_EQ(0, shell("cd $T && echo older >r && chmod 640 r && ln -s r l && ln -s new m"));
	umask(002);
	EXPECT_TRUE(save(self->folder, "l", "one\n") && save(self->folder, "m", "two\n"));
	ASSERT_EQ(0, shell("cd $T && readlink l m && stat -c %%a r new && cat r new"));
	EXPECT_STREQ("r\nnew\n640\n664\none\ntwo\n", printed);
}

TEST_F(result, mistakes_get_one_line_and_status_125_before_anything_runs)
{
	static const char *const cases[][2] = {
		{ "stat -o $T/no/r", "cannot write to" },
		{ "stat -o $T", "Is a directory" },
		{ "stat -o ''", "cannot write to" },
		{ "stat -o - >&-", "standard output" },
		{ "stat -r 0", "--repeat takes" },
		{ "stat -r -1", "--repeat takes" },
		{ "stat --inheritors 65537", "--inheritors takes" },
		{ "stat -x 1", "-x takes" },
		{ "stat --csv --json", "not both" },
		{ "stat --wait=1", "takes no argument" },
		{ "stat -C 1-0", "--cpus takes" },
		{ "stat -C ''", "--cpus takes" },
		{ "stat -I 100", "need --cpus" },
		{ "stat -A", "need --cpus" },
		{ "stat -C 0 -I 9", "--interval takes" },
		{ "stat -C 0 -I 10 -r 2", "exclude --interval" },
		{ "stat -C 0 --wait", "follows no threads" },
		{ "stat -Z", "no option '-Z'" },
		{ "stat --frob", "'--frob'" },
		{ "run", "no event" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(125, shell("build/bin/pmcpin 2>&1 %s touch $T/ran", cases[i][0]));
		EXPECT_TRUE(shows("%s", cases[i][1]) && shows("; "));
		EXPECT_EQ(1, times_printed("\n"));
	}
	EXPECT_EQ(125, shell("build/bin/pmcpin stat -o $T/r 2>&1"));
	EXPECT_TRUE(shows("no command"));
	EXPECT_EQ(0, shell("ls -A $T"));
	EXPECT_STREQ("", printed);
}

TEST(help_has_examples_and_a_failed_write_is_noticed)
{
	static const char *const names[] = { "", "stat", "run", "diff" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_EQ(0, shell("build/bin/pmcpin %s --help", names[i]));
		EXPECT_TRUE(shows("Examples:\npmcpin %s", names[i]));
		EXPECT_LT(0, shell("build/bin/pmcpin %s --help 2>&1 >/dev/full", names[i]));
	}
	EXPECT_EQ(0, shell("test \"$(build/bin/pmcpin --version)\" = \"pmcpin $(cat VERSION)\""));
	EXPECT_EQ(2, shell("build/bin/pmcpin frob 2>&1"));
}

/* The exit status of a child that plans the events. This model is confined to cpu_core. */
static int plan_on_hybrid(const char *events)
{
	struct result result;
	int status = -1;

	if (!fork()) {
		close(STDERR_FILENO);
		_exit(!plan_for("alderlake", &result, events, (uint64_t[]){ 1, 1 }));
	}
	wait(&status);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(a_name_that_starts_with_cpu_names_no_type)
{
	EXPECT_EQ(0, plan_on_hybrid("CPU_CORE/cpu_clk_unhalted.thread/,cpu_atom/cycles/"));
	EXPECT_EQ(2, plan_on_hybrid("cpu_clk_unhalted.thread,cpu_atom/cycles/"));
}

TEST_F_TIMEOUT(result, a_signal_ends_a_stream_that_nobody_reads, 10)
{
	static const char bytes[4 << 20];
	struct output output = {};
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	output.fd = ends[1];
	hold_signals();
	raise(SIGTERM);
	write_stream(&output, bytes, 5000);
	EXPECT_EQ(0, output.error);
	write_stream(&output, bytes, sizeof(bytes));
	EXPECT_EQ(EINTR, output.error);
}

TEST_F_TIMEOUT(result, a_signal_ends_a_write_to_a_stalled_socket_or_terminal, 10)
{
	static const char bytes[4 << 20];
	struct output output = { .name = "socket" };
	int ends[2], terminal = posix_openpt(O_RDWR | O_NOCTTY);

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	ASSERT_EQ(0, unlockpt(terminal));
	/* The complaint and the rescued result stall too. */
	ASSERT_LE(0, dup2(open(ptsname(terminal), O_WRONLY | O_NOCTTY), STDERR_FILENO));
	hold_signals();
	raise(SIGTERM);
	output.fd = ends[0];
	EXPECT_FALSE(write_output(&output, bytes, sizeof(bytes)));
}

TEST_F_TIMEOUT(result, a_late_reader_gets_every_part_in_order, 10)
{
	static char part[100000];

	memset(part, 'a', sizeof(part));
	for (int flags = 0; flags <= O_NONBLOCK; flags += O_NONBLOCK) {
		FILE *reader = popen("sleep 0.2; fold -w1 | uniq -c >$T/r", "w");
		struct output output = { .name = "p", .fd = fileno(reader) };

		ASSERT_EQ(0, fcntl(output.fd, F_SETFL, flags));
		EXPECT_TRUE(write_part(&output, part, sizeof(part)) &&
			    write_part(&output, "bb", 2));
		EXPECT_TRUE(write_output(&output, "c", 1));
		pclose(reader);
		ASSERT_EQ(0, shell("cat $T/r"));
		EXPECT_STREQ("100000 a\n2 b\n1 c\n", printed);
	}
}

TEST_HARNESS_MAIN
