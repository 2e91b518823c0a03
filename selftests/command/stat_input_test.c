// SPDX-License-Identifier: GPL-2.0
/* Every run of pmcpin stat --repeat and --split gets the same input, or the result is marked. */
#include <pty.h>
#include <sys/socket.h>

#include "lib/command.h"

#define REPEAT STAT "-r 3 -o /dev/null "
/* More than a pipe holds. */
#define MAKE_INPUT "seq 30000 >in; "

/* Whether the output is the checksum of the file "in", so many times and nothing else. */
static bool summed(unsigned int times)
{
	char *got = strdup(printed);
	bool right =
		!shell("for i in $(seq %u); do md5sum <in; done", times) && !strcmp(got, printed);

	if (!right)
		ksft_print_msg("the runs printed: %s\n", got);
	free(got);
	return right;
}

TEST_F(command, a_pipe_that_fills_late_is_given_to_every_run)
{
	EXPECT_EQ(0, shell(MAKE_INPUT "(sleep 1; cat in) | " REPEAT "md5sum"));
	EXPECT_TRUE(summed(3));
	EXPECT_EQ(0, shell("(sleep 1; cat in) | pmcpin stat --split -e %s -o /dev/null md5sum",
			   "instructions@pmc0,branches@pmc0"));
	EXPECT_TRUE(summed(2));
}

TEST_F(command, every_run_counts_the_whole_input)
{
	long least;

	ASSERT_EQ(0, shell(MAKE_INPUT STAT "--json -o r md5sum <in"));
	ASSERT_TRUE(show_file("r"));
	least = first_count() * 9 / 10;
	ASSERT_EQ(0, shell("(sleep 1; cat in) | " STAT "--json -o r -r 3 md5sum"));
	ASSERT_TRUE(show_file("r"));
	EXPECT_LT(least, json_integer(printed, "counters.0.min"));
}

TEST_F(command, so_is_a_fifo_a_socket_and_another_descriptor)
{
	int ends[2];

	EXPECT_EQ(0, shell(MAKE_INPUT "mkfifo p; cat in >p & " REPEAT "md5sum <p"));
	EXPECT_TRUE(summed(3));
	EXPECT_EQ(0, shell("cat in | " REPEAT "sh -c 'md5sum </dev/fd/7' 7<&0 </dev/null"));
	EXPECT_TRUE(summed(3));
	EXPECT_EQ(0, shell("cat in | " REPEAT "sh -c '{ dd bs=1 count=5 <&7; cat; } %s' 7<&0",
			   "2>/dev/null | md5sum"));
	EXPECT_TRUE(summed(3));

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (!fork()) {
		dup2(ends[1], STDOUT_FILENO);
		_exit(execlp("cat", "cat", "in", NULL));
	}
	close(ends[1]);
	ASSERT_EQ(STDIN_FILENO, dup2(ends[0], STDIN_FILENO));
	EXPECT_EQ(0, shell(REPEAT "md5sum"));
	EXPECT_TRUE(summed(3));
}

TEST_F(command, a_file_is_rewound_to_where_it_was)
{
	EXPECT_EQ(0, shell("seq 2 >in; exec <in; read first; " REPEAT "cat"));
	EXPECT_STREQ("2\n2\n2\n", printed);
	EXPECT_EQ(0, shell("exec 7<in; read first <&7; " REPEAT "sh -c 'cat <&7'"));
	EXPECT_STREQ("2\n2\n2\n", printed);
}

TEST_F(command, a_file_that_changes_is_marked_if_it_is_read)
{
	EXPECT_EQ(125, shell("seq 2 >in; " JSON "-r 3 sh -c 'wc -l >>in' <in 2>err"));
	EXPECT_TRUE(has_problem("input"));
	EXPECT_TRUE(show_file("err") && shows("standard input is a file that changed"));
	EXPECT_EQ(0, shell(REPEAT "sh -c 'echo 3 >>in' <in"));
}

TEST_F(command, a_pipe_that_stays_open_is_not_awaited)
{
	EXPECT_EQ(0, shell("mkfifo p; exec 7<>p; " REPEAT "true <p"));
	EXPECT_EQ(0, shell("exec 7<>p; echo line >&7; " REPEAT "head -n1 <p"));
	EXPECT_STREQ("line\nline\nline\n", printed);
	EXPECT_EQ(0, shell("yes 2>/dev/null | " REPEAT "head -n1"));
	EXPECT_STREQ("y\ny\ny\n", printed);
}

TEST_F(command, a_pipe_that_the_command_does_not_read_loses_nothing)
{
	EXPECT_EQ(0, shell(MAKE_INPUT "cat in | { (" REPEAT "sleep 0.1) && md5sum; }"));
	EXPECT_TRUE(summed(1));
}

TEST_F(command, the_tokens_of_a_jobserver_are_not_replayed)
{
	EXPECT_EQ(0, shell("mkfifo p; exec 7<>p 8<p; seq 3 >&7; " REPEAT
			   "sh -c 'read token <&8; echo $token'"));
	EXPECT_STREQ("1\n2\n3\n", printed);
}

TEST_F(command, input_that_cannot_be_kept_is_marked_and_still_reaches_the_first_run)
{
	EXPECT_EQ(125, shell(MAKE_INPUT "ulimit -f 20; cat in | " REPEAT "md5sum 2>err"));
	EXPECT_TRUE(summed(1));
	ASSERT_TRUE(show_file("err"));
	EXPECT_TRUE(shows("standard input gave more than can be kept"));
}

/* Returns the exit status of a shell command on a terminal, at which @keys are typed. */
static int on_terminal(const char *command, const char *keys)
{
	int terminal, status = -1;
	pid_t pid = forkpty(&terminal, NULL, NULL, NULL);

	if (!pid)
		_exit(execl("/bin/sh", "sh", "-c", command, NULL));
	if (write(terminal, keys, strlen(keys)) >= 0)
		waitpid(pid, &status, 0);
	close(terminal);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST_F(command, a_terminal_is_marked_if_a_run_reads_it)
{
	EXPECT_EQ(125, on_terminal(REPEAT "md5sum 2>err", "line\n\004\004\004"));
	ASSERT_TRUE(show_file("err"));
	EXPECT_TRUE(shows("the terminal was read during a run"));
	EXPECT_EQ(0, on_terminal(REPEAT "test -t 0", "typed ahead\n"));
}

#define READ_IN_EACH_RUN "for i in 1 2 3; do : <p; read line; : >q; done"

TEST_F(command, what_the_shell_reads_beside_a_background_job_is_not_its_input)
{
	static const char script[] = "mkfifo p q; set -m; (" REPEAT
				     "sh -c ': >p; : <q') & " READ_IN_EACH_RUN "; wait $!";

	EXPECT_EQ(0, on_terminal(script, "a\nb\nc\n"));
}

TEST_F(command, two_commands_take_turns_and_get_the_same_input)
{
	EXPECT_EQ(0, shell(STAT "-r 4 -o /dev/null --vs \"printf '%%s' b\\ \" printf a"));
	EXPECT_STREQ("ab b ab aab ", printed);
	EXPECT_EQ(0, shell(MAKE_INPUT "cat in | " STAT "-o /dev/null --vs 'md5sum -' md5sum"));
	EXPECT_TRUE(summed(2));
}

TEST_F(command, two_commands_are_compared)
{
	ASSERT_EQ(0, shell(MAKE_INPUT STAT "-r 4 -M 'twice=2*instructions' -j -o r %s >/dev/null",
			   "--vs 'md5sum in in' md5sum in"));
	ASSERT_TRUE(show_file("r"));
	EXPECT_TRUE(json_has(printed, "vs", "{'command':['md5sum','in','in'],'complete':true}"));
	EXPECT_EQ(2 * json_integer(printed, "vs.counters.0.value"),
		  json_integer(printed, "vs.metrics.0.value"));
	EXPECT_TRUE(json_has(printed, "comparison.counters.0",
			     "{'old':%ld,'new':%ld,'verdict':'regressed'}", first_count(),
			     (long)json_integer(printed, "vs.counters.0.value")));
	EXPECT_EQ(1, shell("exec pmcpin diff -t 10%% r"));
	EXPECT_EQ(0, shell("exec pmcpin diff -t 110%% r"));

	EXPECT_EQ(0, shell(STAT "--vs 'md5sum in in' md5sum in 2>&1"));
	EXPECT_TRUE(shows("unproven") && !times_printed("regressed\n"));
	EXPECT_EQ(125, shell(STAT "--vs false true 2>&1"));
	EXPECT_TRUE(shows("exited with 0, but that of --vs with 1"));
	EXPECT_EQ(127, shell(STAT "--vs no-such-command true 2>&1"));
	EXPECT_EQ(125, shell(STAT "--vs 'cat in | wc' true 2>&1"));
	EXPECT_TRUE(shows("--vs starts no shell to read '|'"));
}

TEST_HARNESS_MAIN
