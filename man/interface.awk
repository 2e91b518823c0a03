# SPDX-License-Identifier: MIT
#
# Sections 3 and 4, from what headers.awk has read: a page for each item of functions,
# and libpmcpin(3) and pmcpin(4) from their templates.
#
# Each mention of a name puts its item in wanted[]. A page ends with the types and
# constants that it wants, and refers to the functions.

BEGIN {
	usual["struct pmcpin_error *why"] = "receives the cause of a failure, unless it is NULL"
	usual["struct pmcpin_set *set"] = "a set, as from pmcpin_open()"
	usual["struct pmcpin_cpu *cpu"] = "a CPU from pmcpin_cpu_new()"
	usual["struct pmcpin_list *list"] = "a list, as from pmcpin_list_new()"
	usual["struct pmcpin_list **list"] = "receives the list, for pmcpin_list_free()"
	usual["struct pmcpin_bench *bench"] = "a bench from pmcpin_bench_new()"
	usual["struct pmcpin_recorder *recorder"] = "a recorder from pmcpin_recorder_new()"
}

function want(name,    other)
{
	if (name in item_of)
		wanted[item_of[name]] = 1
	else if (sub(/\*$/, "", name))
		for (other in item_of)
			if (index(other, name) == 1)
				wanted[item_of[other]] = 1
}

# A function is a link unless it is on this page. "@" marks only what the item has.
function mark_word(word, i,    name)
{
	name = word
	gsub(/^[%&@]|\(\)$/, "", name)
	if (word ~ /^@/)
		return has_tag(i, name) ? italic(name) : word
	if (word ~ /^&/) {
		want(name)
		return italic(name)
	}
	want(name)
	if (word !~ /\(\)$/)
		return bold(name)
	return bold(name) (name ~ /^pmcpin/ && item_of[name] != page ? "(3)" : "()")
}

function has_tag(i, name,    list, n)
{
	for (n = split(names[i], list, " "); n && kind[i] == "functions"; n--)
		if (code[list[n]] ~ "[ *]" name "[,)]")
			return 1
	return name == "why" || (i, name) in tag_text
}

function mark_up(text, i,    done, word)
{
	while (match(text, "@[a-z0-9_]+|&(struct |enum )?pmcpin_[a-z_]+(\\.[a-z_]+)?|" \
			   "%?PMCPIN_[A-Z0-9_]+(\\*|\\(\\))?|[a-z][a-z0-9_]*\\(\\)")) {
		word = substr(text, RSTART, RLENGTH)
		done = done escape(substr(text, 1, RSTART - 1))
		text = substr(text, RSTART + RLENGTH)
		done = done mark_word(word, i)
	}
	return done escape(text)
}

function put_code(text,    line, n, at)
{
	gsub(/\t/, "    ", text)
	put(".PP\n.in +4n\n.EX")
	n = split(text, line, "\n")
	for (at = 1; at <= n; at++)
		put(escape(line[at]))
	put(".EE\n.in")
	for (n = split(text, line, /[^A-Z0-9_]+/); n; n--)
		want(line[n])
}

# In a comment, paragraphs that are indented are code.
function put_text(text, i,    paragraph, n, at)
{
	n = split(text, paragraph, "\n\n")
	for (at = 1; at <= n; at++) {
		if (paragraph[at] ~ /^\t/) {
			gsub(/\n\t/, "\n", paragraph[at])
			put_code(trim(paragraph[at]))
		} else {
			gsub(/\n/, " ", paragraph[at])
			put(".PP\n" mark_up(trim(paragraph[at]), i))
		}
	}
}

function put_type(i,    tag, n, at)
{
	put(".SS " names[i])
	put_text(about[i], i)
	if (kind[i] == "struct")
		put_code(code[names[i]])
	n = split(tags[i], tag, " ")
	for (at = 1; at <= n; at++) {
		put(".TP\n" (kind[i] == "enum" ? bold(tag[at]) : italic(tag[at])))
		put(mark_up(tag_text[i, tag[at]], i))
	}
}

function put_constants(i,    name, n, at, head)
{
	put_text(about[i], i)
	put(".PP\n.RS 4")
	n = split(names[i], name, " ")
	for (at = 1; at <= n; at++) {
		match(code[name[at]], /^[A-Z0-9_]+(\([^)]*\))?/)
		head = substr(code[name[at]], 1, RLENGTH)
		put(bold(head) escape(substr(code[name[at]], length(head) + 1)))
		put(name[at] in remark ? ".RS 4\n" mark_up(remark[name[at]], i) "\n.RE" : ".br")
	}
	put(".RE")
}

function put_requests(i,    name, n, at)
{
	n = split(names[i], name, " ")
	for (at = 1; at <= n; at++)
		put((at == 1 ? ".TP\n" : ".TQ\n") bold(name[at]))
	gsub(/\n/, " ", about[i])
	put(mark_up(about[i], i))
}

function put_item(i)
{
	if (kind[i] == "constants")
		put_constants(i)
	else if (kind[i] == "requests")
		put_requests(i)
	else
		put_type(i)
}

# What an item wants in turn is shown too. The reasons are long, and have their own places.
function put_wanted(heading, kinds,    i, shown)
{
	for (i = 1; i <= nr_items; i++) {
		if (!(i in wanted) || kind[i] !~ kinds || i in shown)
			continue
		if (names[i] ~ /_reason$|pmcpin_error$/)
			continue
		if (heading != "")
			put(".SH " heading)
		heading = ""
		shown[i] = 1
		put_item(i)
		i = 0
	}
}

function want_types(text,    type)
{
	while (match(text, /struct pmcpin_[a-z_]+/)) {
		type = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		if (type in item_of && !(item_of[type] in wanted)) {
			want(type)
			want_types(code[type])
		}
	}
}

function parameters_of(name, list,    text)
{
	text = code[name]
	gsub(/^[^(]*\(|\)$/, "", text)
	return split(text, list, ", ")
}

# Sets RSTART and RLENGTH.
function parameter_name(parameter)
{
	match(parameter, /[a-z0-9_]+($|\)\()/)
	if (parameter ~ /\)\(/)
		RLENGTH -= 2
	return substr(parameter, RSTART, RLENGTH)
}

function put_prototype(name,    parameter, n, at, line, width, word)
{
	line = substr(code[name], 1, index(code[name], "("))
	width = length(line)
	n = parameters_of(name, parameter)
	for (at = 1; at <= n; at++) {
		if (width + length(parameter[at]) > 68) {
			put(bold(line))
			line = "        "
			width = length(line)
		} else if (at > 1) {
			line = line " "
		}
		width += length(parameter[at]) + 2
		word = parameter_name(parameter[at])
		line = line substr(parameter[at], 1, RSTART - 1) \
		       (word == "void" ? word : "\\fI" word "\\fB") \
		       substr(parameter[at], RSTART + RLENGTH) (at < n ? "," : ");")
	}
	put(bold(line))
	want_types(code[name])
}

# A handle that kernel-doc calls only "the set", or does not describe, gets the usual words.
function put_arguments(i, name,    parameter, n, at, tag, text)
{
	n = parameters_of(name, parameter)
	for (at = 1; at <= n; at++) {
		tag = parameter_name(parameter[at])
		text = (i, tag) in tag_text ? tag_text[i, tag] : ""
		sub(/^const /, "", parameter[at])
		if (text ~ /^(the [a-z]+)?$/ && parameter[at] in usual)
			text = usual[parameter[at]]
		if (text != "")
			put(".TP\n" italic(tag) "\n" mark_up(text, i))
	}
}

function first_name(i,    name)
{
	split(names[i], name, " ")
	return name[1]
}

# <pmcpin.h> includes all the library's headers but the measuring kit.
function include_for(i)
{
	return header[i] ~ /bench|recorder/ ? header[i] : "pmcpin.h"
}

function write_functions(i,    name, n, at, list)
{
	page = i
	split("", wanted)
	n = split(names[i], name, " ")
	for (at = 2; at <= n; at++) {
		open_page(name[at], 3)
		put(".so man3/" name[1] ".3")
	}

	begin_page(name[1], 3)
	list = names[i]
	gsub(/ /, ", ", list)
	list = list " \\- " escape(summary[i])
	gsub(/[@%&]/, "", list)
	put(".SH NAME\n" list)
	put(".SH LIBRARY\nlibpmcpin (\\fBpkg\\-config \\-\\-cflags \\-\\-libs pmcpin\\fR)")
	put(".SH SYNOPSIS\n.nf\n.B #include <" include_for(i) ">\n.PP")
	for (at = 1; at <= n; at++)
		put_prototype(name[at])
	put(".fi\n.SH DESCRIPTION")
	put_text(about[i], i)
	put_arguments(i, name[1])
	if (returns[i] != "") {
		put(".SH RETURN VALUE")
		put_text(capital(returns[i]), i)
	}
	put_wanted("TYPES", "struct|enum")
	put_wanted("MACROS", "constants")
	put(".SH NOTES")
	put_text(intro[header[i]])

	put(".SH SEE ALSO")
	for (at = 1; at <= nr_items; at++)
		if (at in wanted && at != i && kind[at] == "functions")
			put(".BR " first_name(at) " (3),")
	put(".BR libpmcpin (3),\n.BR pmcpin (4)")
}

function put_index(file,    i, list)
{
	put(".SS <" file ">")
	put_text(intro[file])
	for (i = 1; i <= nr_items; i++) {
		if (header[i] != file || kind[i] != "functions")
			continue
		list = names[i]
		gsub(/ /, "(), ", list)
		put(".TP\n" mark_up(list "()") "\n" mark_up(summary[i], i))
	}
}

# The parts of templates. Those that list items take a pattern for their headers.
function fill_in(part, argument,    i)
{
	if (part == "intro") {
		put_text(intro[argument])
	} else if (part == "type") {
		put_type(item_of[argument ~ /reason$/ ? "enum " argument : "struct " argument])
	} else if (part == "index") {
		for (i = 1; i <= nr_headers; i++)
			if (headers[i] !~ /^linux/)
				put_index(headers[i])
	} else if (part ~ /^(requests|struct|enum|constants)$/) {
		for (i = 1; i <= nr_items; i++)
			if (kind[i] == part && header[i] ~ argument && !is_plumbing(i))
				put_item(i)
	} else {
		die("a template asks for @" part "; use a part that fill_in() knows")
	}
}

function is_plumbing(i)
{
	return names[i] ~ /^PMCPIN_(ASM_|INLINE|UNLESS_EXPORTED)/
}

END {
	if (failed)
		exit 1
	for (item = 1; item <= nr_items; item++)
		if (kind[item] == "functions")
			write_functions(item)
	page = 0
	begin_page("libpmcpin", 3)
	copy_template("man/libpmcpin.3.in")
	begin_page("pmcpin", 4)
	copy_template("man/pmcpin.4.in")
}
