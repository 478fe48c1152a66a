# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# usage: newcomer.sh STEP [deb|git]
# The steps of scripts/test-install.sh, each run in the root of the system under
# test. The commands are those of docs/installing.md.

[[ -v IBA_OUT || -v IBA_STEP ]] || { echo "$0 runs only in the system under test" >&2 && exit 1; }

# A guest has its own, which reports through the kernel's log.
[ -v IBA_OUT ] || check() {
	local verdict=PASS

	"${@:2}" || verdict=FAIL
	printf '\n%s\n' "$verdict $IBA_STEP: $1"
}

set -o pipefail
export DEBIAN_FRONTEND=noninteractive INITRD=No
[ "$1" = prepare ] || VERSION=$(/srv/iba_gsi/scripts/install/version.sh)
cd /root || exit

apt_install() {
	apt-get install -y --no-install-recommends "$@"
}

# release VERSION: of the installed kernel.
release() {
	basename /lib/modules/"$1".*
}

# dkms_has PACKAGE VERSION
dkms_has() {
	dkms status -m "$1" -k "$(release "$2")" | grep ': installed$'
}

same() {
	diff <(echo "$1") <(echo "$2")
}

# Every file, but for logs, the package manager's records and what the steps make in /root.
# Removing a kernel makes the /initrd.img links that INITRD=No left out.
files() {
	find / -xdev \( -path /root -o -path /var/log -o -path /var/cache -o -path /var/lib/apt \
		-o -path /var/lib/dpkg -o -path '/var/lib/dkms/mok.*' -o -path '/initrd.img*' \) \
		-prune -o -print | sort
}

all_ports_active() {
	! grep -qv ACTIVE /sys/class/infiniband/softhca*/ports/1/state
}

# The log is in this boot's /run, so that no earlier OpenSM can have written it.
start_fabric() {
	modprobe ib_umad && insmod iba_softhca.ko nodes=4 || return
	OSM_CACHE_DIR=/run opensm --log_file /run/opensm.log -d 2 >/dev/null &
	wait_until 120 grep -qs 'SUBNET UP' /run/opensm.log && wait_until 120 all_ports_active
}

# queries_opensm COMMAND...: it loads sa_query, which finds four nodes and their switch.
queries_opensm() {
	dmesg --clear
	"$@" timeout_ms=10000 && dmesg | grep 'sa_query: 5 records' && rmmod sa_query
}

prepare() {
	printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
	chmod +x /usr/sbin/policy-rc.d
	apt_install linux-{image,headers}-amd64 opensm
}

# A build that cannot succeed, since the OFED tree that it is given is not there.
broken_build_fails() {
	local status=1

	echo 'MAKE[0]+=" OFA_DIR=/absent"' >/etc/dkms/iba-gsi.conf
	"$@" || { grep "OFED tree /absent has no" /var/lib/dkms/iba-gsi/*/build/make.log && status=0; }
	rm /etc/dkms/iba-gsi.conf
	return $status
}

# Makes a repository to clone.
publish() (
	cd /srv/iba_gsi && git init -q && git add . &&
		git -c user.name=test -c user.email=test@example.org commit -qm Test
)

install() {
	local command samples

	publish && files >before || return
	if [ "$1" = deb ]; then
		command=(apt_install ./iba-gsi-{dkms,dev}_"$VERSION"_all.deb)
		samples=/usr/share/doc/iba-gsi-dev/examples
	else
		git clone -q file:///srv/iba_gsi && dkms add ./iba_gsi || return
		command=(dkms install "iba-gsi/$VERSION" -k "$(release 6.1)")
		samples=/usr/src/iba-gsi-$VERSION/samples
	fi
	check "a failed build fails the install" broken_build_fails "${command[@]}"
	check "it installs" "${command[@]}"
	check "DKMS has version $VERSION installed" dkms_has "iba-gsi/$VERSION" 6.1
	check "no other module is installed" same iba_gsi.ko "$(ls /lib/modules/*/updates/dkms)"

	rm -rf iba_gsi
	cp -r "$samples" consumer
	sed -i '/^obj-m/s/=.*/= sa_query.o/' consumer/Kbuild
	dkms add ./consumer
	check "a dependent DKMS module installs" dkms install example-consumer/1.0 -k "$(release 6.1)"
}

build_sample() {
	check "a copy of a sample builds" make -C consumer KDIR="/lib/modules/$(release 6.1)/build"
}

use_first_kernel() {
	check "ib_core is not loaded yet" test ! -e /sys/module/ib_core
	check "modprobe iba_gsi" modprobe iba_gsi
	check "it has pulled in ib_core" test -e /sys/module/ib_core/holders/iba_gsi
	check "modinfo has the version" same "$VERSION" "$(modinfo -F version iba_gsi)"
	start_fabric || return
	check "it queries OpenSM" queries_opensm insmod consumer/sa_query.ko
}

add_kernel() {
	check "a second kernel installs" apt_install linux-{image,headers}-6.12-amd64
	check "iba_gsi is rebuilt for it" dkms_has iba-gsi 6.12
	check "the dependent module is rebuilt for it" dkms_has example-consumer 6.12
}

use_second_kernel() {
	start_fabric || return
	check "the dependent module loads iba_gsi and queries OpenSM" queries_opensm modprobe sa_query
}

no_trace() {
	! files | grep -E 'iba[-_]gsi|/updates' | grep -v ^/srv/ &&
		! grep -r iba_gsi /lib/modules/*/modules.dep && same "" "$(dkms status)"
}

remove() {
	dkms remove example-consumer/1.0 --all && rm -r consumer /usr/src/example-consumer-1.0 || return
	if [ "$1" = deb ]; then
		check "it purges" apt-get purge -y iba-gsi-dkms iba-gsi-dev
	else
		check "DKMS removes it" dkms remove "iba-gsi/$VERSION" --all
		rm -r "/usr/src/iba-gsi-$VERSION"
	fi
	check "no kernel has a trace of it" no_trace
	[ "$1" != deb ] || apt-get autopurge -y '?installed ?name(^linux-.*6\.12)' || return
	check "the system has the files that it had before" same "$(<before)" "$(files)"
}

"$@"
