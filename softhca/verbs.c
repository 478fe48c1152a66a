// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ib_device of a node: its queries and its address handles. */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/opa_addr.h>

#include "internal.h"

#define OPA_SLS		32

static int softhca_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
				struct ib_udata *udata)
{
	*attr = (struct ib_device_attr) {
		.sys_image_guid = ibdev->node_guid,
		.device_cap_flags = IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_PORT_ACTIVE_EVENT,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_qp = IB_QPN_MASK,
		.max_qp_wr = SOFTHCA_MAX_WR,
		.max_send_sge = SOFTHCA_MAX_SGE,
		.max_recv_sge = 1,
		.max_cq = INT_MAX,
		.max_cqe = 4 * SOFTHCA_MAX_WR,
		.max_pd = INT_MAX,
		.max_ah = INT_MAX,
		.max_pkeys = IBA_SOFTHCA_PKEYS,
	};
	return 0;
}

static int softhca_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify)
{
	struct softhca_node *node = softhca_node_of(ibdev);
	struct iba_softhca_fabric *fabric = node->fabric;

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	spin_lock_irq(&fabric->lock);
	memcpy(ibdev->node_desc, modify->node_desc, sizeof(ibdev->node_desc));
	if (node->hfi1)
		softhca_opa_description_changed(node->ports);
	spin_unlock_irq(&fabric->lock);
	return 0;
}

static int softhca_get_port_immutable(struct ib_device *ibdev, u32 port_num,
				      struct ib_port_immutable *immutable)
{
	bool opa = softhca_node_of(ibdev)->opa;

	immutable->pkey_tbl_len = IBA_SOFTHCA_PKEYS;
	immutable->gid_tbl_len = SOFTHCA_GIDS;
	immutable->core_cap_flags = opa ? RDMA_CORE_PORT_INTEL_OPA | RDMA_CORE_CAP_OPA_AH :
					  RDMA_CORE_PORT_IBA_IB;
	if (!softhca_node_of(ibdev)->ib_sa)
		immutable->core_cap_flags &= ~RDMA_CORE_CAP_IB_SA;
	immutable->max_mad_size = opa ? OPA_MGMT_MAD_SIZE : IB_MGMT_MAD_SIZE;
	return 0;
}

static int softhca_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr)
{
	struct iba_softhca_port *port = softhca_port_of(ibdev, port_num);
	const struct softhca_end *end = &port->end;
	unsigned long flags;
	bool fails;

	spin_lock_irqsave(&port->fabric->lock, flags);
	fails = softhca_port_verb_fails(port, IBA_SOFTHCA_QUERY_PORT);
	*attr = (struct ib_port_attr) {
		.subnet_prefix = end->config.subnet_prefix,
		.state = end->state,
		.phys_state = end->state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING :
							   IB_PORT_PHYS_STATE_LINK_UP,
		.port_cap_flags = end->cap_mask,
		.lid = end->config.lid,
		.lmc = end->config.lmc,
		.sm_lid = end->config.sm_lid,
		.sm_sl = end->config.sm_sl,
		.subnet_timeout = end->config.subnet_timeout,
		.gid_tbl_len = SOFTHCA_GIDS,
		.pkey_tbl_len = IBA_SOFTHCA_PKEYS,
		.max_mtu = IB_MTU_2048,
		.active_mtu = IB_MTU_2048,
		.max_msg_sz = IBA_SOFTHCA_MTU,
		.max_vl_num = 1,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_SDR,
	};
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	return fails ? -EIO : 0;
}

static int softhca_modify_port(struct ib_device *ibdev, u32 port_num, int mask,
			       struct ib_port_modify *modify)
{
	struct iba_softhca_port *port = softhca_port_of(ibdev, port_num);

	if (mask)
		return -EOPNOTSUPP;
	spin_lock_irq(&port->fabric->lock);
	port->end.cap_mask |= modify->set_port_cap_mask;
	port->end.cap_mask &= ~modify->clr_port_cap_mask;
	spin_unlock_irq(&port->fabric->lock);
	return 0;
}

static int softhca_query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid)
{
	struct iba_softhca_port *port = softhca_port_of(ibdev, port_num);
	unsigned long flags;

	if (index < 0 || index >= SOFTHCA_GIDS)
		return -EINVAL;
	spin_lock_irqsave(&port->fabric->lock, flags);
	softhca_port_gid(port, index, gid);
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	return 0;
}

static int softhca_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey)
{
	struct iba_softhca_port_config config;

	if (index >= IBA_SOFTHCA_PKEYS)
		return -EINVAL;
	iba_softhca_get_config(softhca_port_of(ibdev, port_num), &config);
	*pkey = config.pkeys[index];
	return 0;
}

/*
 * What hfi1 does to an address. If either LID is extended and the caller gave
 * no GRH, it adds one whose DGID holds the LID. Such a DGID then overrides the
 * DLID. With any other DGID, an extended DLID is taken for a multicast one.
 */
static int softhca_ah_make_opa(const struct iba_softhca_port *port, struct rdma_ah_attr *attr)
{
	const struct iba_softhca_port_config *config = &port->end.config;
	u32 multicast = opa_get_mcast_base(OPA_MCAST_NR);
	u32 dlid = rdma_ah_get_dlid(attr);
	bool global = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;
	bool permissive = dlid == SOFTHCA_LID_PERMISSIVE || dlid == U32_MAX;
	u8 rate = rdma_ah_get_static_rate(attr);

	if (rdma_ah_get_sl(attr) >= OPA_SLS || (dlid >= multicast && !permissive && !global) ||
	    (rate != IB_RATE_PORT_CURRENT && ib_rate_to_mbps(rate) < 0))
		return -EINVAL;

	if (rdma_ah_get_make_grd(attr) ||
	    (max(dlid, config->lid) >= SOFTHCA_LID_LIMIT && !permissive && !global)) {
		rdma_ah_set_ah_flags(attr, IB_AH_GRH);
		rdma_ah_set_interface_id(attr, OPA_MAKE_ID(dlid));
		rdma_ah_set_subnet_prefix(attr, cpu_to_be64(config->subnet_prefix));
	}

	if (ib_is_opa_gid(&attr->grh.dgid))
		dlid = opa_get_lid_from_gid(&attr->grh.dgid);
	else if (permissive)
		dlid = U32_MAX;
	else if (dlid >= SOFTHCA_LID_LIMIT)
		dlid += multicast - SOFTHCA_LID_LIMIT;
	rdma_ah_set_dlid(attr, dlid);
	return 0;
}

static int softhca_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			     struct ib_udata *udata)
{
	struct iba_softhca_port *port = softhca_port_of(ibah->device, init->ah_attr->port_num);
	struct softhca_ah *ah = softhca_ah_of(ibah);
	u32 cost_ms = READ_ONCE(port->ah_cost_ms);
	unsigned long flags;
	int err = 0;

	if (cost_ms && init->flags & RDMA_CREATE_AH_SLEEPABLE)
		msleep(cost_ms);

	ah->port = port;
	ah->attr = *init->ah_attr;
	/* ib_core holds the GID's reference for the handle, and a query must not hand it out. */
	ah->attr.grh.sgid_attr = NULL;

	spin_lock_irqsave(&port->fabric->lock, flags);
	if (softhca_port_verb_fails(port, IBA_SOFTHCA_CREATE_AH))
		err = -ENOMEM;
	else if (port->node->opa)
		err = softhca_ah_make_opa(port, &ah->attr);
	else
		ah->attr.sl &= 0xf;
	if (!err)
		port->counters.address_handles++;
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	return err;
}

/**
 * iba_softhca_set_ah_cost() - make a port slow to create address handles
 * @port: the port
 * @ms: the time that each takes; 0 for none
 *
 * Only a call that is allowed to sleep takes this time, as when RoCE resolves
 * a neighbour. Calls do not wait for each other.
 *
 * Context: Any context.
 */
void iba_softhca_set_ah_cost(struct iba_softhca_port *port, u32 ms)
{
	WRITE_ONCE(port->ah_cost_ms, ms);
}
EXPORT_SYMBOL(iba_softhca_set_ah_cost);

static int softhca_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = softhca_ah_of(ibah)->attr;
	return 0;
}

/* rdma_destroy_ah() turns the refusal into a kernel warning, with the culprit's stack. */
static int softhca_destroy_ah(struct ib_ah *ibah, u32 destroy_flags)
{
	struct softhca_ah *ah = softhca_ah_of(ibah);
	struct iba_softhca_port *port = ah->port;
	unsigned long flags;
	u32 sends;

	spin_lock_irqsave(&port->fabric->lock, flags);
	sends = ah->sends;
	if (!sends)
		port->counters.address_handles--;
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	if (!sends)
		return 0;

	dev_err_ratelimited(&ibah->device->dev,
			    "cannot destroy an address handle that %u sends still use\n", sends);
	return -EBUSY;
}

/* There is nothing to protect, so a protection domain has no state. */
static int softhca_change_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* ib_core gives a device to its clients only if it has these; datagrams need no regions. */
static struct ib_mr *softhca_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *softhca_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address,
					 int access, IBA_COMPAT_DMAH struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int softhca_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static const struct ib_device_ops softhca_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,

	.alloc_pd = softhca_change_pd,
	.create_ah = softhca_create_ah,
	.create_user_ah = softhca_create_ah,
	.dealloc_pd = softhca_change_pd,
	.dereg_mr = softhca_dereg_mr,
	.destroy_ah = softhca_destroy_ah,
	.get_dma_mr = softhca_get_dma_mr,
	.get_port_immutable = softhca_get_port_immutable,
	.modify_device = softhca_modify_device,
	.modify_port = softhca_modify_port,
	.process_mad = softhca_process_mad,
	.query_ah = softhca_query_ah,
	.query_device = softhca_query_device,
	.query_gid = softhca_query_gid,
	.query_pkey = softhca_query_pkey,
	.query_port = softhca_query_port,
	.reg_user_mr = softhca_reg_user_mr,

	INIT_RDMA_OBJ_SIZE(ib_ah, softhca_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_pd, softhca_pd, ibpd),
};

struct ib_device *softhca_device_register(struct softhca_node *node)
{
	struct softhca_device *device = ib_alloc_device(softhca_device, ibdev);
	char name[IB_DEVICE_NAME_MAX];
	struct ib_device *ibdev;
	int err;

	if (!device)
		return ERR_PTR(-ENOMEM);
	device->node = node;
	ibdev = &device->ibdev;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = cpu_to_be64(node->guid);
	ibdev->phys_port_cnt = node->nports;
	ibdev->num_comp_vectors = 1;
	ibdev->local_dma_lkey = SOFTHCA_LKEY;
	snprintf(name, sizeof(name), "%s%d", softhca_node_stem(node), node->id);
	strscpy(ibdev->node_desc, name, sizeof(ibdev->node_desc));
	ib_set_device_ops(ibdev, &softhca_device_ops);
	ib_set_device_ops(ibdev, &softhca_cq_ops);
	ib_set_device_ops(ibdev, &softhca_qp_ops);
	if (node->hfi1)
		ib_set_device_ops(ibdev, &softhca_hfi1_ops);

	err = ib_register_device(ibdev, name, NULL);
	if (err) {
		ib_dealloc_device(ibdev);
		return ERR_PTR(err);
	}
	return ibdev;
}
