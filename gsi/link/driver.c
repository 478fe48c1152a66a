// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What a port's driver keeps from us.
 *
 * No call tells this, so it is taken from the drivers' source.
 */
#include "gsi/link/driver.h"
#include "gsi/link/port.h"

#define MLX4_CONNECTX2_VF	0x1002
#define MLX4_CONNECTX3_VF	0x1004
#define MELLANOX_CLASS_1	0x09
#define MELLANOX_CLASS_2	0x0a

/* By its PCI ID, since in a virtual machine it does not look like a virtual function. */
static bool is_mlx4_vf(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_MLX4 &&
	       (device->attrs.vendor_part_id == MLX4_CONNECTX2_VF ||
		device->attrs.vendor_part_id == MLX4_CONNECTX3_VF);
}

/* Whether process_mad(), which ib_mad calls ahead of any agent, answers a Get or Set. */
static bool answers_itself(const struct iba_port *port, u8 mgmt_class)
{
	bool vendor = mgmt_class == MELLANOX_CLASS_1 || mgmt_class == MELLANOX_CLASS_2;
	bool performance = mgmt_class == IB_MGMT_CLASS_PERF_MGMT;
	bool congestion = mgmt_class == IB_MGMT_CLASS_CONG_MGMT;

	/* bnxt_re and rxe have one only in newer kernels. */
	if (!port->device->ops.process_mad)
		return false;

	switch (port->device->ops.driver_id) {
	case RDMA_DRIVER_MLX4:
		return performance || (port->link != IBA_GSI_LINK_ROCE && (vendor || congestion));
	case RDMA_DRIVER_MLX5:
		return performance || vendor || congestion;
	case RDMA_DRIVER_MTHCA:
		return performance || vendor;
	case RDMA_DRIVER_BNXT_RE:
	case RDMA_DRIVER_HFI1:
	case RDMA_DRIVER_OCRDMA:
	case RDMA_DRIVER_QIB:
	case RDMA_DRIVER_RXE:
		return performance;
	default:
		return false;
	}
}

/* Why unsolicited MADs of this class and method do not reach an agent. */
const char *iba_driver_withholds(const struct iba_port *port, u8 mgmt_class, u8 method)
{
	if (is_mlx4_vf(port->device) && mgmt_class != IB_MGMT_CLASS_CM &&
	    (mgmt_class != IB_MGMT_CLASS_SUBN_ADM || port->link == IBA_GSI_LINK_ROCE))
		return "mlx4 does not pass that class on to a virtual function";
	if ((method == IB_MGMT_METHOD_GET || method == IB_MGMT_METHOD_SET) &&
	    answers_itself(port, mgmt_class))
		return "the port's driver answers it itself";
	return NULL;
}

/* Why some of our traffic fails on this port, whoever sends it. */
const char *iba_driver_shortcoming(const struct iba_port *port)
{
	/* As with qedr, vmw_pvrdma and mana. ib_mad needs it to match a response to its request. */
	if (!port->device->ops.query_ah)
		return "its driver cannot query an address handle, so QP1 gets no plain response";
	if (is_mlx4_vf(port->device))
		return "on a virtual function of mlx4, QP1 carries only CM, and SA on InfiniBand";
	return NULL;
}

/* Its query_ah() leaves them out, so ib_mad takes a response only at the port's base LID. */
bool iba_driver_hides_path_bits(const struct iba_port *port)
{
	return port->device->ops.driver_id == RDMA_DRIVER_MLX5;
}
