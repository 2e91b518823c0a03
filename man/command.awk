# SPDX-License-Identifier: MIT
#
# Section 1: pmcpin(1) from the template that is the argument, and a page for each
# subcommand from its --help. That has paragraphs: "usage:", prose, options, "Examples:".

function read_help(subcommand, lines,    run, n, line)
{
	run = command " " subcommand " --help"
	while ((run | getline line) > 0)
		lines[++n] = line
	if (close(run) || lines[1] !~ /^usage: /)
		die("'" run "' gives no usage; mend the command")
	return n
}

# Options in bold, and what stands for an argument in italics.
function mark_up(text,    done, word)
{
	while (match(text, /\$?[-A-Za-z_]+/)) {
		word = substr(text, RSTART, RLENGTH)
		done = done escape(substr(text, 1, RSTART - 1))
		text = substr(text, RSTART + RLENGTH)
		if (word ~ /^(--?[A-Za-z]|\$)/)
			done = done bold(escape(word))
		else
			done = done (word in placeholders ? italic(word) : escape(word))
	}
	return done escape(text)
}

function note_placeholders(text,    word, n)
{
	for (n = split(text, word, /[^-A-Za-z]+/); n; n--)
		if (word[n] ~ /^[A-Z]+$/)
			placeholders[word[n]] = 1
}

# The names of an option, or a command, end at a gap; what follows explains them.
function before_gap(line)
{
	sub(/^ +/, "", line)
	sub(/  .*/, "", line)
	return line
}

function after_gap(line)
{
	line = substr(line, index(line, before_gap(line)) + length(before_gap(line)))
	sub(/^ +/, "", line)
	return line
}

function heading_of(paragraph, previous)
{
	if (paragraph ~ /^usage: /)
		return "SYNOPSIS"
	if (paragraph ~ /^ +-/)
		return "OPTIONS"
	if (paragraph == "Examples:")
		return "EXAMPLES"
	if (paragraph ~ /^The exit status/)
		return "EXIT STATUS"
	return previous ~ /SYNOPSIS|DESCRIPTION/ ? "DESCRIPTION" : "NOTES"
}

function put_example(line,    remark)
{
	remark = after_gap(line) == "" ? "" : "    # " after_gap(line)
	put(".PP\n.EX\n" escape(before_gap(line) remark) "\n.EE")
}

function put_line(heading, line)
{
	if (heading == "SYNOPSIS") {
		line = substr(line, length("usage: ") + 1)
		note_placeholders(line)
		match(line, /^pmcpin [a-z]+/)
		put(".SY \"" substr(line, 1, RLENGTH) "\"")
		put(mark_up(substr(line, RLENGTH + 2)) "\n.YS")
	} else if (heading == "EXAMPLES") {
		if (line ~ /^ /)
			put_example(line)
	} else if (heading == "OPTIONS" && line ~ /^  (    )?-/) {
		sub(/show this$/, "show a short form of this page", line)
		note_placeholders(before_gap(line))
		put(".TP\n" mark_up(before_gap(line)))
		if (after_gap(line) != "")
			put(mark_up(after_gap(line)))
	} else {
		sub(/^ +/, "", line)
		put(mark_up(line))
	}
}

function write_subcommand(name,    lines, n, i, heading, previous)
{
	n = read_help(name, lines)
	split("", placeholders)
	begin_page("pmcpin-" name, 1)
	put(".SH NAME\npmcpin-" name " \\- " escape(summaries[name]))
	for (i = 1; i <= n; i++) {
		if (lines[i] == "")
			continue
		if (lines[i - 1] == "") {
			heading = heading_of(lines[i], previous)
			put(heading == previous ? ".PP" : ".SH " heading)
			previous = heading
		}
		put_line(heading, lines[i])
	}
	put(".SH SEE ALSO\n.BR pmcpin (1),\nwhich also describes the names of events.")
}

function fill_in(part, argument,    i)
{
	if (part != "subcommands")
		die("a template asks for @" part "; this one can have only @subcommands")
	for (i = 1; i <= nr_subcommands; i++)
		put(".TP\n.BR pmcpin\\-" subcommands[i] " (1)\n" escape(summaries[subcommands[i]]))
}

BEGIN {
	nr_lines = read_help("", overview)
	for (at = 1; at <= nr_lines && overview[at] != "Examples:"; at++) {
		if (overview[at] !~ /^  [a-z]/ || before_gap(overview[at]) == "help")
			continue
		subcommands[++nr_subcommands] = before_gap(overview[at])
		summaries[subcommands[nr_subcommands]] = after_gap(overview[at])
		write_subcommand(subcommands[nr_subcommands])
	}
	begin_page("pmcpin", 1)
	copy_template(ARGV[1])
}
