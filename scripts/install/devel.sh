#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: devel.sh copy DIR | link DIR LINK | unlink DIR LINK
# What a dependent module is built against, which is found at
# /lib/modules/<release>/iba_gsi. "copy" takes it from the build in the working
# directory. DKMS keeps DIR in its own tree, and links to it.

set -eu

case $1 in
copy)
	rm -rf "$2"
	install -d "$2/include/iba"
	install -m 644 include/iba/*.h "$2/include/iba"
	install -m 644 Module.symvers compat/consumer.mk compat/ofed.mk compat/ofa_dir "$2"
	;;
link)
	rm -rf "$3"
	ln -s "$2" "$3"
	"${0%/*}/weak.sh" "${3%/*/*}"
	;;
unlink)
	# It is another version's if that one is installed.
	[ "$(readlink "$3")" != "$2" ] || rm "$3"
	"${0%/*}/weak.sh" "${3%/*/*}"
	;;
esac
