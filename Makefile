# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# docs/guests.md describes the targets that boot a guest, and their variables.

KDIR ?= /lib/modules/$(shell uname -r)/build

KBUILD = $(MAKE) -C $(KDIR) M=$(CURDIR)

.PHONY: modules extras clean test kunit system run demo lint

modules:
	$(KBUILD) modules

extras:
	$(KBUILD) IBA_EXTRAS="softhca samples" modules

clean:
	$(KBUILD) clean

test:
	@scripts/test.sh all

kunit system:
	@scripts/test.sh $@

run:
	@scripts/run.sh $(SCRIPT)

demo:
	@IBA_VERBOSE= scripts/run.sh scripts/demo-guest.sh

lint:
	@scripts/lint.sh $(FILES)
