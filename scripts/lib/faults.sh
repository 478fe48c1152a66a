# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# The test that makes each of iba_gsi's calls fail. See kunit/injector/.

run_faults() {
	local modules

	use_kernel "$1"
	kernel_has KUNIT || die "the kernel $1 has no KUnit"
	prepare_guests
	modules=$RUN/$KERNEL_NAME/faults-modules
	make_modules "$modules" softhca "iba_test_support iba_test_torture iba_test_injector iba_test_faults"
	# Kbuild expands this for each object. A file's pr_fmt() now comes after the kernel's.
	# shellcheck disable=SC2016
	VARIANT=faults make_modules "$modules" '' iba_test_injector \
		CFLAGS_MODULE='$(if $(filter iba_gsi,$(modname)),-w -include $(M)/kunit/injector/redirect.h)'
	say "making each call of iba_gsi fail on $1"
	GUEST_MODULES=$modules run_guest faults "$TOP/scripts/guest/faults.sh"
}
