/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Reading a port's counters from its performance management agent.
 */
#ifndef _IBA_GSI_PM_H
#define _IBA_GSI_PM_H

#include <linux/bits.h>

#include <iba/gsi_query.h>

/* The class version to register. It serves Omni-Path ports too. */
#define IBA_PM_CLASS_VERSION	1

/**
 * enum iba_pm_counter - the counters of a port; no port has them all
 * @IBA_PM_XMIT_DATA: data sent, in the unit that &struct iba_pm_read gives
 * @IBA_PM_RCV_DATA: data received, in the same
 * @IBA_PM_XMIT_PKTS: packets sent
 * @IBA_PM_RCV_PKTS: packets received
 * @IBA_PM_UNICAST_XMIT_PKTS: unicast packets sent; InfiniBand only
 * @IBA_PM_UNICAST_RCV_PKTS: unicast packets received; InfiniBand only
 * @IBA_PM_MULTICAST_XMIT_PKTS: multicast packets sent
 * @IBA_PM_MULTICAST_RCV_PKTS: multicast packets received
 * @IBA_PM_SYMBOL_ERRORS: minor errors on the lanes; InfiniBand only
 * @IBA_PM_LINK_ERROR_RECOVERY: times that the link recovered from an error
 * @IBA_PM_LINK_DOWNED: times that it did not, and went down
 * @IBA_PM_RCV_ERRORS: packets that arrived with an error
 * @IBA_PM_RCV_REMOTE_PHYSICAL_ERRORS: packets that arrived marked as bad
 * @IBA_PM_RCV_SWITCH_RELAY_ERRORS: packets that a switch could not forward
 * @IBA_PM_XMIT_DISCARDS: packets not sent because the port was down or congested
 * @IBA_PM_XMIT_CONSTRAINT_ERRORS: packets not sent because of a filter, such as the partition
 * @IBA_PM_RCV_CONSTRAINT_ERRORS: packets discarded on arrival for such a reason
 * @IBA_PM_LOCAL_LINK_INTEGRITY_ERRORS: times that physical errors passed their threshold;
 *	on Omni-Path, retries on the link
 * @IBA_PM_EXCESSIVE_BUFFER_OVERRUNS: overruns of the link's receive buffer
 * @IBA_PM_VL15_DROPPED: subnet management packets dropped; InfiniBand only
 * @IBA_PM_XMIT_WAIT: ticks in which the port had data and could not send it
 * @IBA_PM_QP1_DROPPED: packets for QP1 dropped; InfiniBand only
 * @IBA_PM_CONGESTION_DISCARDS: packets that a switch discarded for congestion. This
 *	and the rest are Omni-Path's.
 * @IBA_PM_RCV_FECN: packets received with a forward congestion notice
 * @IBA_PM_RCV_BECN: packets received with a backward one
 * @IBA_PM_XMIT_TIME_CONG: time that the port was congested
 * @IBA_PM_XMIT_WASTED_BW: flit times lost while a packet could not be sent
 * @IBA_PM_XMIT_WAIT_DATA: flit times spent waiting for the rest of a packet
 * @IBA_PM_RCV_BUBBLE: flit times in which idle flits arrived inside a packet
 * @IBA_PM_MARK_FECN: packets that the port marked with a forward congestion notice
 * @IBA_PM_FM_CONFIG_ERRORS: inconsistent settings at the two ends of the link
 * @IBA_PM_UNCORRECTABLE_ERRORS: errors inside the device
 * @IBA_PM_COUNTERS: the number of the above
 */
enum iba_pm_counter {
	IBA_PM_XMIT_DATA,
	IBA_PM_RCV_DATA,
	IBA_PM_XMIT_PKTS,
	IBA_PM_RCV_PKTS,
	IBA_PM_UNICAST_XMIT_PKTS,
	IBA_PM_UNICAST_RCV_PKTS,
	IBA_PM_MULTICAST_XMIT_PKTS,
	IBA_PM_MULTICAST_RCV_PKTS,
	IBA_PM_SYMBOL_ERRORS,
	IBA_PM_LINK_ERROR_RECOVERY,
	IBA_PM_LINK_DOWNED,
	IBA_PM_RCV_ERRORS,
	IBA_PM_RCV_REMOTE_PHYSICAL_ERRORS,
	IBA_PM_RCV_SWITCH_RELAY_ERRORS,
	IBA_PM_XMIT_DISCARDS,
	IBA_PM_XMIT_CONSTRAINT_ERRORS,
	IBA_PM_RCV_CONSTRAINT_ERRORS,
	IBA_PM_LOCAL_LINK_INTEGRITY_ERRORS,
	IBA_PM_EXCESSIVE_BUFFER_OVERRUNS,
	IBA_PM_VL15_DROPPED,
	IBA_PM_XMIT_WAIT,
	IBA_PM_QP1_DROPPED,
	IBA_PM_CONGESTION_DISCARDS,
	IBA_PM_RCV_FECN,
	IBA_PM_RCV_BECN,
	IBA_PM_XMIT_TIME_CONG,
	IBA_PM_XMIT_WASTED_BW,
	IBA_PM_XMIT_WAIT_DATA,
	IBA_PM_RCV_BUBBLE,
	IBA_PM_MARK_FECN,
	IBA_PM_FM_CONFIG_ERRORS,
	IBA_PM_UNCORRECTABLE_ERRORS,
	IBA_PM_COUNTERS,
};

/**
 * typedef iba_pm_read_fn - gets the outcome of iba_pm_read_start()
 * @context: as given there
 * @status: as from iba_pm_read_wait()
 *
 * The &struct iba_pm_read is the caller's again, to free or to start anew.
 *
 * Context: Process context, in turn with the registration's other callbacks.
 */
typedef void iba_pm_read_fn(void *context, FSTATUS status);

/**
 * struct iba_pm_read - which port to read, and its counters. All is in host order.
 * @lid: the adapter's port, or the switch
 * @port_guid: the local port to ask from
 * @attr: timeout and retries for each request, or NULL for the defaults
 * @port_num: the number of the port on that adapter or switch
 * @sl: the service level; on Omni-Path 0 stands for the subnet manager's. The caller
 *	fills in the fields up to here.
 * @data_unit: the bytes that the two data counters count in: 4, or 8 on Omni-Path
 * @extended: the data and packet counters have 64 bits, not 32
 * @mad_status: why the agent refused, if the outcome is %FERROR
 * @valid: has BIT_ULL() of each &enum iba_pm_counter that the port keeps; 0 after a failure
 * @saturated: the same for those that are at their highest value, and so have stopped
 * @value: by &enum iba_pm_counter; 0 where it is not valid
 */
struct iba_pm_read {
	u32 lid;
	u64 port_guid;
	const struct iba_gsi_query_attr *attr;
	u8 port_num;
	u8 sl;

	u8 data_unit;
	bool extended;
	MAD_STATUS mad_status;
	/* private: how far the read has got */
	u8 step;
	u8 features;
	IB_HANDLE service;
	iba_pm_read_fn *done;
	void *context;
	/* public: */
	u64 valid;
	u64 saturated;
	u64 value[IBA_PM_COUNTERS];
};

FSTATUS iba_pm_read_wait(IB_HANDLE service, struct iba_pm_read *read);
FSTATUS iba_pm_read_start(IB_HANDLE service, struct iba_pm_read *read, iba_pm_read_fn *done,
			  void *context);
const char *iba_pm_counter_name(enum iba_pm_counter counter);

#endif /* _IBA_GSI_PM_H */
