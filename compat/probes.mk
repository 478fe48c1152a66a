# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# If probes/name.c compiles against the target kernel, probes.h defines
# HAVE_NAME. The compiler's reasons are kept in probes/name.log.

iba-probes := $(patsubst $(src)/%.c,%.have,$(sort $(wildcard $(src)/compat/probes/*.c)))

targets += $(iba-probes) compat/probes.h
clean-files += $(iba-probes:.have=.log)

# The release is part of the command so that another kernel probes afresh.
quiet_cmd_iba_probe = PROBE   $*
      cmd_iba_probe = \
	if LC_ALL=C $(CC) $(filter-out -Wp$(comma)-M% -Werror,$(c_flags)) -DIBA_PROBING='"$(KERNELRELEASE)"' \
		-fsyntax-only $< 2>$(@:.have=.log); then \
		echo "HAVE_$* 1" | tr a-z A-Z | sed 's/^/$(pound)define /'; \
	fi >$@

$(obj)/compat/probes/%.have: $(src)/compat/probes/%.c $(objtree)/include/config/auto.conf \
		$(obj)/compat/ofa_dir $(wildcard $(iba-ofa)/Module.symvers) FORCE
	$(call if_changed,iba_probe)

# Prints the comments of the lines of fit.c that did not compile.
iba-lacks = awk -F : 'NR == FNR { if ($$1 ~ /fit\.c$$/ && / error: |in expansion/) failed[$$2]; next } \
	FNR in failed { gsub(/.*\/\* | \*\/$$/, ""); printf "%s%s", count++ ? ", " : "", $$0 } \
	END { if (!count) print "what $(obj)/compat/probes/fit.log shows" }' \
	$(obj)/compat/probes/fit.log $(src)/compat/probes/fit.c

# Were the compiler unusable, every probe would fail and look like an old kernel.
define filechk_iba_probes
	if [ ! -s $(obj)/compat/probes/control.have ]; then \
		cat $(obj)/compat/probes/control.log >&2; \
		rm -f $(addprefix $(obj)/,$(iba-probes)); \
		echo "iba_gsi: the control probe does not compile against $(KERNELRELEASE)" >&2; \
		exit 1; \
	fi; \
	if [ ! -s $(obj)/compat/probes/fit.have ]; then \
		echo "iba_gsi: Linux $(KERNELRELEASE) is too old: it lacks $$($(iba-lacks))" >&2; \
		exit 1; \
	fi; \
	cat $(addprefix $(obj)/,$(iba-probes))
endef

$(obj)/compat/probes.h: $(addprefix $(obj)/,$(iba-probes)) FORCE
	$(call filechk,iba_probes)
