# SPDX-License-Identifier: GPL-2.0
# Makes a man page of its template, so that the reference is written once, in docs/.
# "@include FILE [HEADING]" brings in a Markdown page from its first "##" up to HEADING.

# `code` is bold, and a link is its text.
function roff(text,    parts, count, i)
{
	while (match(text, /\[[^][]*\]\([^)]*\)/)) {
		count = index(substr(text, RSTART), "](") - 2
		text = substr(text, 1, RSTART - 1) substr(text, RSTART + 1, count) \
			substr(text, RSTART + RLENGTH)
	}
	count = split(escape(text), parts, "`")
	text = parts[1]
	for (i = 2; i <= count; i++)
		text = text (i % 2 ? "\\fR" : "\\fB") parts[i]
	return text
}

function escape(text)
{
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return text ~ /^\./ ? "\\&" text : text
}

# Starts a block of another kind.
function enter(kind)
{
	if (kind == block)
		return
	if (block == "code")
		print ".EE\n.RE"
	if ((kind == "text" || kind == "code") && !headed)
		print ".PP"
	if (kind == "code")
		print ".RS 4\n.EX"
	block = kind
	headed = headed && kind == ""
}

# A row is a term and what is said of it. Only a head with more to tell is kept.
function row(line,    cells, count, head, font, i)
{
	head = block != "table"
	enter("table")
	gsub(/\\\|/, "\001", line)
	count = split(line, cells, / *\| */) - 1
	if (line ~ /^[-|: ]*$/ || (head && cells[count] ~ /^(Meaning|Examples)$/))
		return

	font = head ? "\\fI" : ""
	line = font roff(cells[2]) "\\fR"
	for (i = 3; i < count; i++)
		line = line " (" roff(cells[i]) ")"
	line = line "\n" font roff(cells[count]) "\\fR"
	gsub(/\001/, "|", line)
	print ".TP\n" line
}

function include(file, last,    line, begun)
{
	while ((getline line < file) > 0 && line != "## " last) {
		begun = begun || line ~ /^## /
		if (!begun)
			continue

		if (sub(/^#+ /, "", line)) {
			enter("")
			print ".SS " roff(line)
			headed = 1
		} else if (line == "") {
			enter("")
		} else if (line ~ /^\|/) {
			row(line)
		} else if (line ~ /^    /) {
			enter("code")
			print escape(substr(line, 5))
		} else if (sub(/^- /, "", line)) {
			enter("list")
			print ".IP \\(bu 2\n" roff(line)
		} else {
			if (!sub(/^ +/, "", line))
				enter("text")
			print roff(line)
		}
	}
	enter("")
	close(file)
	if (!begun) {
		print "cannot include " file > "/dev/stderr"
		exit 1
	}
}

$1 == "@include" {
	include($2, substr($0, length($1 $2) + 3))
	next
}

{
	gsub(/@VERSION@/, version)
	print
}
