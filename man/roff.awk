# SPDX-License-Identifier: MIT
#
# Writing a manual page. The caller sets version, date and folder.
# All of man/ is POSIX awk, in which a function's locals follow a gap among its parameters.

function die(message)
{
	print "man: " message >"/dev/stderr"
	failed = 1
	exit 1
}

function put(line)
{
	print line >output
}

function open_page(name, section)
{
	close(output)
	output = folder "/man" section "/" name "." section
}

function begin_page(name, section)
{
	open_page(name, section)
	put(".\\\" Generated; see man/build.mk in pmcpin's source.")
	put(".TH " escape(toupper(name)) " " section " \"" date "\" \"pmcpin " version "\"")
	put(".nr HY 0\n.nh\n.ad l")
}

# Whatever is copied from a page has to stay ASCII.
function escape(text)
{
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/\^/, "\\(ha", text)
	return text ~ /^\./ ? "\\&" text : text
}

function bold(text)
{
	return "\\fB" text "\\fR"
}

function italic(text)
{
	return "\\fI" text "\\fR"
}

function capital(text)
{
	return toupper(substr(text, 1, 1)) substr(text, 2)
}

# A template is roff, but for lines of the form "@PART ARGUMENT", which go to fill_in().
function copy_template(path,    line, word)
{
	while ((getline line <path) > 0) {
		if (line ~ /^@/ && split(line, word, " "))
			fill_in(substr(word[1], 2), word[2])
		else if (line !~ /^\.\\"/)
			put(line)
	}
	close(path)
}
