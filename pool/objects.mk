# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
iba_gsi-y += pool/element.o pool/freelist.o pool/growth.o pool/pool.o pool/size_param.o
