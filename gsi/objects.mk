# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
iba_gsi-y += $(addprefix gsi/,\
	addr.o alarm.o claim.o coalesce.o debugfs.o deliver.o dgrm.o flow.o handle.o \
	ibaccess.o main.o message.o packet.o param.o path.o peer.o port.o port_event.o \
	post.o query.o query_call.o recv.o redirect.o reply.o request.o rmpp_rx.o rmpp_tx.o \
	sa.o sched.o send.o service.o stats.o status.o transfer.o transfer_rx.o \
	transfer_tx.o xact.o)
