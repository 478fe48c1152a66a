# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# docs/installing.md describes the targets that build and install, and
# docs/guests.md those that test.

KDIR ?= /lib/modules/$(shell uname -r)/build

# A shell leaves the ~ in KDIR=~/linux alone unless it is bash.
kdir = $(or $(wildcard $(KDIR)),$(error there are no kernel headers in $(KDIR): install \
	those of the running kernel, or name others with KDIR=<directory>))
kbuild = $(MAKE) -C $(kdir) M=$(CURDIR)
release = $(or $(shell cut -d '"' -f 2 $(kdir)/include/generated/utsrelease.h),\
	$(error $(KDIR) is not the headers of a configured kernel))
modlib = $(DESTDIR)/lib/modules/$(release)
depmod = $(if $(DESTDIR),,depmod $(release))

.PHONY: modules extras clean install uninstall deb rpm demo test kunit system faults run try lint \
	coverage torture litmus mutations cross test-big-endian test-build test-dkms test-rpm test-roce \
	test-install test-harness abi abi-update api api-check

modules:
	+$(kbuild) modules

extras:
	+$(kbuild) IBA_EXTRAS="softhca samples" modules

clean:
	+$(kbuild) clean

install: modules
	install -D -m 644 iba_gsi.ko $(modlib)/updates/iba_gsi.ko
	scripts/install/devel.sh copy $(modlib)/iba_gsi
	$(depmod)

uninstall:
	rm -rf $(modlib)/updates/iba_gsi.ko $(modlib)/iba_gsi
	[ ! -d $(modlib)/updates ] || rmdir --ignore-fail-on-non-empty $(modlib)/updates
	$(depmod)

deb:
	@scripts/deb.sh dist

rpm:
	@$(if $(filter file,$(origin KDIR)),,KDIR=$(kdir)) scripts/rpm.sh dist

demo:
	@IBA_VERBOSE= scripts/run.sh scripts/demo$(if $(filter opa,$(FABRIC)),-opa)-guest.sh

test:
	@scripts/test.sh all

kunit system faults:
	@scripts/test.sh $@

run:
	@scripts/run.sh $(SCRIPT)

try:
	@scripts/try.sh $(DIR)

lint:
	@scripts/lint.sh $(FILES)

coverage torture litmus mutations cross test-big-endian test-build test-dkms test-rpm test-roce \
test-install test-harness:
	@scripts/$@.sh

.PHONY: bench bench-publish bench-profile

bench:
	@scripts/bench.sh run

bench-publish bench-profile:
	@scripts/bench.sh $(@:bench-%=%)

.PHONY: fuzz test-limits

FUZZ_SECONDS ?= 600

fuzz:
	@FIGURES=1 FILTER=$${FILTER:-*_fuzz,coalesce} TIMEOUT=$$(($(FUZZ_SECONDS) + 300)) \
		PARAMS="seconds=$(FUZZ_SECONDS) rounds=$(FUZZ_SECONDS)00 $$PARAMS" scripts/coverage.sh

# The memory is what one pool at max_pool_bytes takes, and half as much again.
test-limits:
	@FIGURES=1 FILTER=limits KERNEL=$${KERNEL:-uml-6.12-plain} MEMORY=$${MEMORY:-1536} \
		TIMEOUT=$${TIMEOUT:-1800} PARAMS="full=1 $$PARAMS" scripts/test.sh kunit

abi:
	@scripts/abi.sh check

abi-update:
	@scripts/abi.sh update

api:
	@scripts/api.sh update

api-check:
	@scripts/api.sh check
