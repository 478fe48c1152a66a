#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Show that layers.py passes a sound tree, and names each kind of fault in one that
# has it. The trees are a few lines of plain C. Prints nothing if all is well.

set -eu
checker=$(realpath "$(dirname "$0")/layers.py")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# write FILE LINE...
write() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "${@:2}" >"$1"
	[[ $1 != *.c ]] || gcc -I . -c -o "${1%.c}.o" "$1"
}

# calls FILE CALLEE: the file's one function has the file's name.
calls() {
	write "$1.c" "void $2(void); void ${1##*/}(void) { $2(); }"
}

# finds REGEX: in the present tree, which then becomes the sound one again.
finds() {
	local output

	if output=$(python3 "$checker" . . 2>&1) || ! grep -qE "$1" <<<"$output"; then
		echo "layers.py does not report '$1', but: $output"
		exit 1
	fi
	rm -r ./*
	cp -r ../sound/. .
}

mkdir "$scratch/tree"
cd "$scratch/tree"
calls gsi/top one
calls gsi/xact/one two
calls gsi/xact/two three
calls gsi/xact/three one
write gsi/xact/one.h '#include "gsi/link/port.h"' 'static inline void one_inline(void) {}'
write gsi/link/port.h '#define PORT 1'
write include/iba/verbs.h '#include <rdma/ib_verbs.h>'
python3 "$checker" . .
cp -r . ../sound

calls gsi/link/port one
finds '^gsi/link/port.c: refers to gsi/xact/one.c, .*: one$'

calls wheel/wheel top
finds '^wheel/wheel.c: refers to gsi/top.c, .*: top$'

write gsi/base/wire.h '#include "../link/port.h"'
finds '^gsi/base/wire.h: includes gsi/link/port.h'

write pool/pool.h '#include <iba/verbs.h>'
finds '^pool/pool.h: brings in <rdma/ib_verbs.h>'

write gsi/other/other.h ''
finds 'gsi/other/ is not among'

calls gsi/xact/three four
calls gsi/xact/four one
finds '^a circle of 4 files.*: gsi/xact/four gsi/xact/one gsi/xact/three gsi/xact/two$'

calls gsi/xact/three four
write gsi/xact/four.c '#include "one.h"' 'void four(void) { one_inline(); }'
finds 'gsi/xact/four -> gsi/xact/one: one_inline$'

rm gsi/top.o
finds 'until every file compiles'
