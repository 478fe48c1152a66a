# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Booting the kernel in use. A guest has no network, sees the host's files
# read-only, and can write only to its own out/ directory.

TIMEOUT=${TIMEOUT:-300}
MEMORY=${MEMORY:-1024}
CPUS=${CPUS:-2}
NEW_SESSION=(setsid)

unpack_fabric_tools() {
	say "fetching OpenSM and the InfiniBand diagnostics (unpacked, not installed)"
	apt_open
	apt_unpack root opensm libopensm9 libosmcomp5 libosmvendor5 libwrap0 libnsl2 \
		infiniband-diags libibnetdisc5 libibmad5 libibumad3 rdma-core
	apt_close
}

# Prints the root under which OpenSM and the diagnostics are.
fabric_tools() {
	if on_debian_12; then
		cached "$CACHE/fabric-tools" unpack_fabric_tools
		echo "$CACHE/fabric-tools/root"
	else
		need opensm saquery:infiniband-diags
	fi
}

unpack_opa_tools() {
	say "fetching opa-fm and the Omni-Path tools (unpacked, not installed)"
	apt_open
	apt_unpack root opa-fm opa-basic-tools ibverbs-providers libibverbs1 libnl-3-200 \
		libnl-route-3-200 libexpat1 libgomp1 libssl3
	apt_close
}

# Prints the root under which opa-fm and its tools are. Only Debian 12 can fetch them.
opa_tools() {
	on_debian_12 || return 0
	cached "$CACHE/opa-tools" unpack_opa_tools
	echo "$CACHE/opa-tools/root"
}

# check_fabric: FABRIC is the kind that "make demo" and "make try" run on.
check_fabric() {
	[[ ${FABRIC:=ib} =~ ^(ib|opa)$ ]] || die "FABRIC is ib or opa, not '$FABRIC'"
	[ "$FABRIC" = ib ] || on_debian_12 || die "only Debian 12 can fetch opa-fm"
}

# The initramfs loads what it takes to mount the host's root, and moves there.
pack_initramfs() {
	local module file n=10

	mkdir -p tree/{bin,host,modules}
	cp "$(command -v busybox)" tree/bin/busybox
	cp "$TOP/scripts/guest/initramfs.sh" tree/init
	if [ -e "$KERNEL_DIR/modules" ]; then
		for module in virtio_pci 9pnet_virtio 9p; do
			modprobe -d "$KERNEL_DIR/root" -S "$(basename "$(readlink "$KERNEL_DIR/modules")")" \
				--show-depends "$module"
		done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r file; do
			case $file in
			*.xz) xz -dc "$file" ;;
			*.zst) zstd -dc "$file" ;;
			*) cat "$file" ;;
			esac >"tree/modules/$((n++)).ko"
		done
	fi
	(cd tree && find . | busybox cpio -o -H newc) >initramfs 2>/dev/null
}

# prepare_guests: fetch what guests of the kernel in use need.
prepare_guests() {
	need modprobe:kmod ip:iproute2 mount setsid:util-linux ps:procps busybox:busybox-static
	FABRIC_TOOLS=$(fabric_tools)
	OPA_TOOLS=$(opa_tools)
	! kernel_has UML || return 0

	need qemu-system-x86_64:qemu-system-x86
	if ldd "$(command -v busybox)" &>/dev/null; then
		need /usr/share/doc/busybox-static:busybox-static
	fi
	INITRAMFS=$KERNEL_DIR/initramfs-$(digest <"$TOP/scripts/guest/initramfs.sh")
	cached "$INITRAMFS" pack_initramfs
}

# new_run: sets RUN to a fresh directory for modules and logs.
new_run() {
	local runs

	runs=$(checkout_cache)/runs
	mkdir -p "$runs"
	find "$runs" -mindepth 1 -maxdepth 1 -mtime +1 -exec rm -rf {} +
	# shellcheck disable=SC2034
	RUN=$(mktemp -d "$runs/$(date +%H%M%S)-XXX")
}

exec_uml() {
	local smp=()

	! kernel_has SMP || smp=("ncpus=$CPUS" seccomp=on)
	exec "${NEW_SESSION[@]}" "$KERNEL_DIR/image" "mem=${MEMORY}M" "${smp[@]}" "uml_dir=$1" \
		con=null con0=null,fd:1 root=/dev/root rootfstype=hostfs ro "init=$1/init" "${@:2}"
}

exec_qemu() {
	local share=local,security_model=none,multidevs=remap threads=single

	# With a thread for each CPU, QEMU 7.2 now and then runs a stale translation of code
	# that the kernel has patched, and the guest dies of an int3. So the CPUs take turns.
	if [ -n "${PARALLEL-}" ] || kernel_has KCSAN; then
		threads=multi
	fi
	# Debugging keeps a cache from merging, so one pool is spared it: see system/view.sh.
	exec "${NEW_SESSION[@]}" qemu-system-x86_64 -accel "tcg,thread=$threads" -smp "$CPUS" -m "$MEMORY" \
		-nodefaults -nic none -display none -serial stdio -no-reboot \
		-virtfs "$share,path=/,mount_tag=host,readonly=on" \
		-virtfs "$share,path=$1/out,mount_tag=out" \
		-kernel "$KERNEL_DIR/image" -initrd "$INITRAMFS/initramfs" \
		-append "console=ttyS0 panic=-1 slub_debug=${SLUB_DEBUG-FZP;-,iba_dgrm-9} IBA_INIT=$1/init ${*:2}" \
		2>"$1/qemu.log"
}

# Copy the console until it closes, or a job has taken TIMEOUT seconds.
watch_console() {
	local line status deadline=$((SECONDS + TIMEOUT))

	while ((SECONDS < deadline)); do
		IFS= read -rt $((deadline - SECONDS + 1)) line || {
			status=$?
			((status > 128)) && break
			return 0
		}
		echo "${line%$'\r'}"
		[[ $line != *'iba-guest: begin '* ]] || deadline=$((SECONDS + TIMEOUT))
	done
	echo "iba-guest: hang: no end after $TIMEOUT seconds"
}

# boot DIR MODULES JOB...: run the jobs in one guest and print its console,
# which is also kept in DIR/console.log. A job is a suite's module or the
# absolute path of a script.
boot() (
	local dir=$1 IBA_MODULES=$2 IBA_JOBS=("${@:3}") IBA_TOP=$TOP IBA_OUT=$1/out guest
	local IBA_KERNEL=$KERNEL_NAME IBA_VERBOSE=${IBA_VERBOSE-1} PARAMS=${PARAMS-} options

	read -ra options <<<"loglevel=5 printk.devkmsg=on oops=panic kunit.enable=1 kunit.autorun=1 ${CASE:+kunit.filter_glob=*.$CASE} ${BOOT_ARGS-}"
	mkdir -p "$IBA_OUT" "$dir/root"
	cp "$TOP/scripts/guest/init.sh" "$dir/init"
	declare -p IBA_MODULES IBA_JOBS IBA_TOP IBA_OUT IBA_KERNEL IBA_VERBOSE PARAMS \
		CACHE KERNEL_DIR FABRIC_TOOLS OPA_TOOLS >"$dir/settings"

	[ -p "$dir/console" ] || mkfifo "$dir/console"
	if kernel_has UML; then
		exec_uml "$dir" "${options[@]}" </dev/null &>"$dir/console" &
	else
		exec_qemu "$dir" "${options[@]}" </dev/null >"$dir/console" &
	fi
	guest=$!
	disown
	# shellcheck disable=SC2064
	trap "kill -KILL -- -$guest 2>/dev/null || true" EXIT
	trap 'exit 130' INT TERM HUP
	watch_console <"$dir/console" > >(tee "$dir/console.log")
	wait $!
	[ -s "$dir/console.log" ] || cat "$dir"/*.log >&2
)

# judge DIR JOB...: a line of PASS, FAIL or SKIP for each result in its console.
judge() {
	local log=$1/console.log jobs

	shift
	jobs=$(basename -a -s .sh "$@")
	awk -v kernel="$KERNEL_NAME" -v jobs="${jobs//$'\n'/ }" -v file="$log" \
		-f "$TOP/scripts/lib/judge.awk" "$log"
}

# show_script SCRIPT: run it with the modules in RUN, and show its part of the
# console. Fails if the script does, or if the kernel reports a fault.
show_script() {
	say "booting $KERNEL_NAME"
	boot "$RUN" "$RUN/modules" "$1" |
		sed -un '/iba-guest: begin shutdown/,$d; /iba-guest: begin/,${/iba-guest: /!p}'
	rm -r "$RUN/modules"
	say "the console and the guest's \$IBA_OUT are in $RUN"
	! judge "$RUN" "$1" | grep -v -e ^PASS -e ^SKIP >&2
}
