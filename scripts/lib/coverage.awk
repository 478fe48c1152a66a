# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Sums gcov's annotated sources by file, by directory and in all.

function count(name) {
	if (!lines[name]++)
		order[name ~ /\/./ ? ++files : -++directories] = name
	ran[name] += $1 !~ /[#=]/
}

function show(name) {
	printf "%-24s %5d of %5d lines  %5.1f%%\n", name, ran[name], lines[name], 100 * ran[name] / lines[name]
}

BEGIN { FS = ":" }

$3 == "Source" && $2 == 0 {
	file = directory = $4
	sub(/\/.*/, "/", directory)
}

# An inline function's lines come once in total, and again for each of its copies.
$1 ~ /^ *[0-9#=]+\*?$/ && !seen[file, $2 + 0]++ {
	count(file)
	count(directory)
	lines["total"]++
	ran["total"] += $1 !~ /[#=]/
}

END {
	for (i = 1; i <= files; i++)
		show(order[i])
	print ""
	for (i = 1; i <= directories; i++)
		show(order[-i])
	show("total")
}
