# SPDX-License-Identifier: MIT
#
# Reads the public headers into items, numbered from 1, for interface.awk.
#
# An item is a comment and what follows it: a structure or an enumeration, functions, or
# a run of #defines. A comment is kernel-doc or plain. A plain one above functions
#   - begins with a clause that can stand as their summary;
#   - tells what they return, by beginning with "Return " or after "Return:", unless they
#     take @why and so return 0 or a negative errno;
#   - joins the item before it if it begins with "The same".
#
# Of item i:
#   kind[i]	"functions", "struct", "enum", "constants" or "requests"
#   header[i]	as it is included; intro[] has the comment at the top of each header
#   summary[i], about[i], returns[i]
#   names[i]	its functions or macros with spaces between, or "struct NAME" or "enum NAME"
#   tags[i]	the parameters or members that kernel-doc describes, in tag_text[i, TAG]
# item_of[] has the item of each name, code[] its C, and remark[] what a #define has beside it.

function trim(text)
{
	gsub(/^[ \t\n]+|[ \t\n]+$/, "", text)
	return text
}

function next_line()
{
	if ((getline) <= 0)
		die(FILENAME " ends inside a comment or a declaration; complete it")
}

function read_comment(    text)
{
	if (/\*\/$/)
		return substr($0, 4, length($0) - 6)
	for (next_line(); $0 != " */"; next_line())
		text = text substr($0, $0 ~ /^ \* / ? 4 : 3) "\n"
	return text
}

function split_off_return(i, text)
{
	if (match(text, /Return: /)) {
		returns[i] = trim(substr(text, RSTART + RLENGTH))
		text = substr(text, 1, RSTART - 1)
	}
	about[i] = trim(text)
}

function parse_kernel_doc(i,    line, n, at, tag, text)
{
	n = split(comment, line, "\n")
	summary[i] = substr(line[1], index(line[1], " - ") + 3)
	for (at = 2; at <= n && line[at] != ""; at++) {
		if (match(line[at], /^@[A-Za-z0-9_]+: /)) {
			tag = substr(line[at], 2, RLENGTH - 3)
			tags[i] = tags[i] " " tag
			tag_text[i, tag] = substr(line[at], RLENGTH + 1)
		} else {
			tag_text[i, tag] = tag_text[i, tag] " " trim(line[at])
		}
	}
	for (text = capital(summary[i]) ".\n"; at <= n; at++)
		text = text line[at] "\n"
	split_off_return(i, text)
}

function parse_plain(i,    text)
{
	split_off_return(i, comment)
	text = about[i]
	gsub(/\n/, " ", text)
	sub(/[.:;]( .*)?$/, "", text)
	summary[i] = tolower(substr(text, 1, 1)) substr(text, 2)
}

function new_item(what)
{
	kind[++nr_items] = what
	header[nr_items] = include
	if (is_kernel_doc && comment != "")
		parse_kernel_doc(nr_items)
	else
		parse_plain(nr_items)
}

function add_name(name, text)
{
	names[nr_items] = trim(names[nr_items] " " name)
	item_of[name] = nr_items
	code[name] = text
	comment = ""
}

function read_function(    text, name)
{
	for (text = $0; !/\);?$/; text = text " " $0)
		next_line()
	gsub(/[ \t]+/, " ", text)
	gsub(/^PMCPIN_INLINE |;$/, "", text)
	match(text, /pmcpin_[a-z0-9_]+\(/)
	name = substr(text, RSTART, RLENGTH - 1)

	if (comment ~ /^The same/ && kind[nr_items] == "functions")
		about[nr_items] = about[nr_items] "\n\n" name "() is t" substr(comment, 2)
	else if (comment != "")
		new_item("functions")
	else if (!in_group)
		die(FILENAME ":" FNR ": " name "() has no comment; write one")
	add_name(name, text)
	in_group = 1

	if (text ~ /^void [^*]/ || returns[nr_items] != "" || about[nr_items] ~ /^Return /)
		return
	if (text !~ /\*why\)$/)
		die(FILENAME ":" FNR ": nothing says what " name "() returns; add \"Return:\"")
	returns[nr_items] = "0 or a negative errno."
}

function read_type(    name, text)
{
	name = $1 " " $2
	new_item($1)
	for (text = $0; $0 != "};"; text = text (/^#/ ? "" : "\n" $0))
		next_line()
	add_name(name, text)
}

# A macro of several lines is shown without its body.
function read_macro(    text, name)
{
	text = substr($0, length("#define ") + 1)
	match(text, /^[A-Z0-9_]+/)
	name = substr(text, 1, RLENGTH)
	if (match(text, /\/\* .* \*\/$/)) {
		remark[name] = substr(text, RSTART + 3, RLENGTH - 6)
		text = substr(text, 1, RSTART - 1)
	}
	gsub(/[ \t]+/, " ", text)
	sub(/ ?(\\|__asm__.*)?$/, "", text)
	if (comment != "" || last_macro != FNR - 1)
		new_item(text ~ /^PMCPIN_IOC_[A-Z]+ (_IO|PMCPIN_IOC_)/ ? "requests" : "constants")
	add_name(name, text)
	last_macro = FNR
}

FNR == 1 {
	include = FILENAME
	sub(/^(uapi|userlib\/include)\//, "", include)
	headers[++nr_headers] = include
	next_line()
	intro[include] = read_comment()
	next
}

/^\/\*/ {
	is_kernel_doc = $0 == "/**"
	comment = read_comment()
	in_group = 0
	next
}

/^#define PMCPIN_[A-Z0-9_]+[ \t(]/ {
	read_macro()
	next
}

/^(struct|enum) pmcpin_[a-z_]+ [{]$/ && is_kernel_doc && comment != "" {
	read_type()
	next
}

/^(PMCPIN_INLINE |[a-z]).*[ *]pmcpin_[a-z0-9_]+\(/ && !/^static / {
	read_function()
	next
}

{
	comment = ""
}
