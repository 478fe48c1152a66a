# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The layers, from the top down. docs/architecture.md says what each does.
iba_gsi-y += $(addprefix gsi/,debugfs.o device.o main.o sysfs.o)
iba_gsi-y += $(addprefix gsi/client/,pm.o pm_format.o)
iba_gsi-y += $(addprefix gsi/client/,sa.o)
iba_gsi-y += $(addprefix gsi/client/,sa_keep.o sa_life.o sa_path.o sa_service.o sa_subscribe.o)
iba_gsi-y += $(addprefix gsi/api/,\
	check.o coalesce.o dgrm.o handle.o ports.o post.o query_call.o register.o reply.o status.o)
iba_gsi-y += $(addprefix gsi/agent/,\
	claim.o deliver.o inbox.o news.o once.o ration.o registry.o reply.o sort.o worker.o)
iba_gsi-y += $(addprefix gsi/xact/,\
	engine.o flow.o oneway.o outlet.o posted.o query.o redirect.o sa_time.o xact.o)
iba_gsi-y += $(addprefix gsi/rmpp/,\
	dispatch.o record.o rmpp_rx.o rmpp_tx.o transfer.o transfer_rx.o transfer_tx.o)
iba_gsi-y += $(addprefix gsi/sched/,pace.o turn.o way.o window.o)
iba_gsi-y += $(addprefix gsi/link/,\
	address.o ah.o arrival.o block.o mad.o message.o packet.o peer.o port.o port_event.o \
	qp.o receives.o ring.o send.o setup.o)
iba_gsi-y += $(addprefix gsi/link/,capture.o cq.o digest.o driver.o)
iba_gsi-y += $(addprefix gsi/base/,keys.o pcap.o)
iba_gsi-y += $(addprefix gsi/base/,alarm.o param.o stats.o workers.o)

# Where define_trace.h finds trace.h again.
CFLAGS_gsi/base/stats.o += -I$(src)/gsi/base
