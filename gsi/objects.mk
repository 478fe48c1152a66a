# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
iba_gsi-y += $(addprefix gsi/,coalesce.o dgrm.o handle.o main.o param.o status.o)
