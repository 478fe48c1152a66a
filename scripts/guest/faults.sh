#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Makes each call that iba_gsi makes as it loads fail, runs the suites that do so
# for the rest, and then shows from the module's file that no call was left out.

MODULE=$IBA_MODULES/iba_gsi.ko
INJECTOR=/sys/module/iba_test_injector/parameters

# Imports that are named like something that can fail.
SUSPECTS='alloc|dup|asprintf|create|insert|reserve|_open|^_*(dma|ib|rdma|xa|ida|idr|rht|rhashtable)_'
# Those that only read, or only release. xa_store() fills a slot that is reserved.
CANNOT_FAIL='ib_(free_.*|destroy_cq_user|destroy_qp_user|unregister_.*|register_event_handler|modify_mad|response_mad)
ib_(get_mad_data_offset|is_mad_class_rmpp|port_immutable_read|rate_to_mbps)
ib_get_(gids_from_rdma_hdr|rdma_header_version)
_*dma_(unmap|sync)_.*
is_vmalloc_addr
nonseekable_open
rdma_(destroy_ah_user|is_zero_gid|put_gid_attr)
_*xa_(destroy|erase|find|find_after|load|store)
rhashtable_free_and_destroy
_*rht_bucket_nested
rb_insert_color
stream_open
trace_event_buffer_reserve'
# The injector's allocators, and what the inline functions with a site call.
BEHIND_A_SITE='iba_real_.*|rhashtable_insert_slow|rht_bucket_nested_insert
ib_create_qp_kernel|dma_map_page_attrs'

listed_sites() {
	readelf -p .iba_fault_sites "$MODULE" | awk '/^ *\[/ { print $NF }' | sort
}

# Loading fails for lack of memory, or succeeds without a file of debugfs.
load_with_failure() {
	local message

	echo "$1 $2" >$INJECTOR/arm
	if message=$(insmod "$MODULE" 2>&1); then
		rmmod iba_gsi && [[ $1 = *:debugfs_* ]]
	else
		[[ $message = *'Cannot allocate memory'* && ! -e /sys/kernel/debug/iba_gsi ]]
	fi
}

sweep_loading() {
	local site calls skip

	load iba_gsi && rmmod iba_gsi || return
	while read -r site calls _; do
		for skip in $(printf '%s\n' 0 $((calls - 1)) | uniq); do
			load_with_failure "$site" "$skip" || { echo "call $skip of $site" && return 1; }
		done
	done <<<"$(cat $INJECTOR/sites)"
}

open_with_failure() {
	echo "$(listed_sites | grep :single_open) 0" >$INJECTOR/arm
	! cat /sys/kernel/debug/iba_gsi/ports 2>/dev/null && cat /sys/kernel/debug/iba_gsi/ports
}

no_call_bypasses_the_sites() {
	! nm -u "$MODULE" | awk '{ print $2 }' | grep -E "$SUSPECTS" |
		grep -vxE -e "$CANNOT_FAIL" -e "$BEHIND_A_SITE" -e "$(listed_sites | cut -d : -f 3)" |
		sed 's/$/ needs a line in redirect.h/' | grep .
}

every_site_has_failed() {
	echo "tally: sites=$(listed_sites | wc -l)"
	[ -n "$(listed_sites)" ] &&
		! comm -23 <(listed_sites) <(awk '$3 { print $1 }' $INJECTOR/sites | sort) |
		sed 's/$/ has never failed/' | grep .
}

load iba_test_injector || exit
check "loading fails cleanly" sweep_loading
rxe_add 0 && load iba_gsi roce=1 || exit
check "opening a file of debugfs fails cleanly" open_with_failure
gid=$(grep -rl ^fd00: /sys/class/infiniband/rxe0/ports/1/gids 2>/dev/null)
load iba_test_faults "roce_gid_index=${gid##*/}" || exit
check "no call bypasses the sites" no_call_bypasses_the_sites
check "every site has failed" every_site_has_failed
