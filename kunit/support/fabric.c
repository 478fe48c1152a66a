// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The rig's fabric, and a tap on its wire.
 */
#include <linux/export.h>

#include "internal.h"

/*
 * A second after any port event the kernel's ib_sa asks the SA for its
 * ClassPortInfo. That would show in the tap, and in the log, of a slow test.
 */
static enum iba_softhca_verdict silence_ib_sa(void *unused, struct iba_softhca_packet *wire)
{
	const struct ib_mad_hdr *hdr = wire->data;

	if (hdr->mgmt_class == MCLASS_SUBN_ADM && hdr->method == MMTHD_GET &&
	    hdr->attr_id == cpu_to_be16(MCLASS_ATTRIB_ID_CLASS_PORT_INFO))
		return IBA_SOFTHCA_DROP;
	return IBA_SOFTHCA_PASS;
}

static void rig_destroy(void *arg)
{
	struct iba_rig *rig = arg;
	unsigned int i;

	if (rig->fabric)
		iba_softhca_destroy(rig->fabric);
	for (i = 0; i < IBA_RIG_KEPT; i++)
		kfree(rig->packets[i]);
}

struct iba_rig *iba_rig_create(struct kunit *test, unsigned int nodes,
			       const struct iba_softhca_node_config *configs)
{
	struct iba_rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	struct iba_softhca_fabric *fabric;
	unsigned int node, port;

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->test = test;
	iba_rig_observe(rig);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, rig_destroy, rig), 0);
	if (!nodes)
		return rig;

	fabric = iba_softhca_create(nodes, configs);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, fabric);
	rig->fabric = fabric;
	iba_softhca_set_hook(fabric, silence_ib_sa, NULL);
	iba_softhca_bring_up(fabric);
	for (node = 0; node < nodes; node++)
		for (port = 1; port == 1 || (configs && port <= configs[node].ports); port++)
			iba_rig_wait_port(rig, iba_softhca_port(fabric, node, port), true);
	return rig;
}
EXPORT_SYMBOL_GPL(iba_rig_create);

struct iba_softhca_port *iba_rig_port(struct iba_rig *rig, unsigned int node)
{
	return iba_softhca_port(rig->fabric, node, 1);
}
EXPORT_SYMBOL_GPL(iba_rig_port);

u64 iba_rig_guid(struct iba_rig *rig, unsigned int node)
{
	return iba_softhca_port_guid(iba_rig_port(rig, node));
}
EXPORT_SYMBOL_GPL(iba_rig_guid);

static u32 port_lid(struct iba_softhca_port *port)
{
	struct iba_softhca_port_config config;

	iba_softhca_get_config(port, &config);
	return config.lid;
}

u32 iba_rig_lid(struct iba_rig *rig, unsigned int node)
{
	return port_lid(iba_rig_port(rig, node));
}
EXPORT_SYMBOL_GPL(iba_rig_lid);

static bool seen_as(struct iba_softhca_port *port, bool active)
{
	struct iba_gsi_port_info info;

	if (iba_gsi_query_port(iba_softhca_port_guid(port), &info, sizeof(info)) != FSUCCESS ||
	    info.state != IBA_GSI_PORT_ACTIVE)
		return !active;
	return active && info.lid == port_lid(port);
}

void iba_rig_wait_port(struct iba_rig *rig, struct iba_softhca_port *port, bool active)
{
	KUNIT_ASSERT_TRUE_MSG(rig->test, iba_test_wait(seen_as(port, active)),
			      "port %llx never went %s", iba_softhca_port_guid(port),
			      active ? "up" : "down");
}
EXPORT_SYMBOL_GPL(iba_rig_wait_port);

void iba_set_lid(struct iba_rig *rig, unsigned int node, u32 lid, u8 lmc)
{
	struct iba_softhca_port *port = iba_rig_port(rig, node);
	struct iba_softhca_port_config config;

	iba_softhca_get_config(port, &config);
	config.lid = lid;
	config.lmc = lmc;
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_set_config(port, &config), 0);
	iba_rig_wait_port(rig, port, true);
}
EXPORT_SYMBOL_GPL(iba_set_lid);

void iba_set_pkey(struct iba_rig *rig, unsigned int node, unsigned int index, u16 pkey)
{
	struct iba_softhca_port_config config;

	iba_softhca_get_config(iba_rig_port(rig, node), &config);
	config.pkeys[index] = pkey;
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_set_config(iba_rig_port(rig, node), &config), 0);
}
EXPORT_SYMBOL_GPL(iba_set_pkey);

struct iba_softhca_counters iba_wire_counters(struct iba_rig *rig)
{
	struct iba_softhca_counters counters;

	iba_softhca_fabric_counters(rig->fabric, &counters);
	return counters;
}
EXPORT_SYMBOL_GPL(iba_wire_counters);

static struct iba_rig_packet *packet_copy(const struct iba_softhca_packet *wire)
{
	struct iba_rig_packet *packet = kzalloc(struct_size(packet, bytes, wire->len), GFP_ATOMIC);

	if (!packet)
		return NULL;
	packet->wire = *wire;
	packet->wire.data = memcpy(packet->bytes, wire->data, wire->len);
	memcpy(&packet->common, wire->data, min_t(size_t, wire->len, sizeof(packet->common)));
	BSWAP_MAD_HEADER((MAD *)&packet->common);
	return packet;
}

static enum iba_softhca_verdict tap_hook(void *context, struct iba_softhca_packet *wire)
{
	struct iba_rig *rig = context;
	unsigned int index = atomic_read(&rig->tapped);
	enum iba_softhca_verdict verdict = silence_ib_sa(NULL, wire);

	if (verdict != IBA_SOFTHCA_PASS)
		return verdict;
	if (index < IBA_RIG_KEPT)
		rig->packets[index] = packet_copy(wire);
	if (rig->hook)
		verdict = rig->hook(rig->hook_context, wire);
	atomic_inc_return_release(&rig->tapped);
	return verdict;
}

void iba_rig_tap(struct iba_rig *rig, iba_softhca_hook_fn hook, void *context)
{
	iba_softhca_set_hook(rig->fabric, silence_ib_sa, NULL);
	rig->hook = hook;
	rig->hook_context = context;
	iba_softhca_set_hook(rig->fabric, tap_hook, rig);
}
EXPORT_SYMBOL_GPL(iba_rig_tap);

struct iba_rig *iba_rig_create_tapped(struct kunit *test, unsigned int nodes)
{
	struct iba_rig *rig = iba_rig_create(test, nodes, NULL);

	iba_rig_tap(rig, NULL, NULL);
	return rig;
}
EXPORT_SYMBOL_GPL(iba_rig_create_tapped);

const struct iba_rig_packet *iba_rig_packet(struct iba_rig *rig, unsigned int index)
{
	KUNIT_ASSERT_LT(rig->test, index, IBA_RIG_KEPT);
	KUNIT_ASSERT_TRUE_MSG(rig->test, iba_test_wait(atomic_read_acquire(&rig->tapped) > index),
			      "packet %u was never sent", index);
	KUNIT_ASSERT_NOT_NULL(rig->test, rig->packets[index]);
	return rig->packets[index];
}
EXPORT_SYMBOL_GPL(iba_rig_packet);

int iba_rig_inject(struct iba_rig *rig, unsigned int node, u32 slid,
		   const struct iba_rig_class *class, const struct iba_rig_mad *mad)
{
	struct iba_softhca_packet packet = {
		.slid = slid,
		.dest_qp = mad->dest_qp,
		.sl = mad->sl,
		.len = iba_rig_mad_length(class, mad),
	};
	int err;

	packet.data = kmalloc(packet.len, GFP_ATOMIC);
	if (!packet.data)
		return -ENOMEM;
	iba_rig_mad_write(packet.data, class, mad);
	BSWAP_MAD_HEADER(packet.data);
	err = iba_softhca_inject(iba_rig_port(rig, node), &packet);
	kfree(packet.data);
	return err;
}
EXPORT_SYMBOL_GPL(iba_rig_inject);

void iba_rig_response_init(struct iba_rig_response *response,
			   const struct iba_softhca_packet *request, u16 status)
{
	struct ib_mad_hdr *hdr = (struct ib_mad_hdr *)response->bytes;

	response->wire = *request;
	swap(response->wire.slid, response->wire.dlid);
	swap(response->wire.src_qp, response->wire.dest_qp);
	swap(response->wire.grh.sgid, response->wire.grh.dgid);
	response->wire.data = response->bytes;
	response->wire.len = sizeof(response->bytes);
	memcpy_and_pad(response->bytes, sizeof(response->bytes), request->data, request->len, 0);
	hdr->method = iba_rig_response_method(hdr->method);
	hdr->status = cpu_to_be16(status);
}
EXPORT_SYMBOL_GPL(iba_rig_response_init);

int iba_rig_answer(const struct iba_softhca_packet *request, u16 status)
{
	struct iba_rig_response response;

	iba_rig_response_init(&response, request, status);
	return iba_softhca_inject(request->from, &response.wire);
}
EXPORT_SYMBOL_GPL(iba_rig_answer);
