# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Drops what checkpatch says about the spellings that IbAccess and complib fix.
# The arguments are their headers, and then checkpatch's output.

FILENAME ~ /\.h$/ {
	headers[FILENAME ":"] = 1
	for (i = split($0, parts, /[^A-Za-z0-9_]+/); i > 0; i--)
		words[parts[i]] = 1
	next
}

{
	in_header = substr($1, 1, index($1, ":")) in headers
}

$2 ~ /:CAMELCASE:/ && substr($NF, 2, length($NF) - 2) in words { next }
$2 ~ /:NEW_TYPEDEFS:/ && in_header { next }
$2 ~ /:TYPO_SPELLING:/ && $3 == "'PREEMPTABLE'" { next }

{ print }
