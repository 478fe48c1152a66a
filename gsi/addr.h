/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Addresses: a consumer's, the wire's, and the core's own form of both.
 */
#ifndef _GSI_ADDR_H
#define _GSI_ADDR_H

#include <rdma/ib_verbs.h>

#include <iba/ib_dgrm.h>

struct iba_port;

/**
 * struct iba_dest - who a peer is
 * @gid: if its packets have a GRH, else zero
 * @lid: if they have none, else zero
 */
struct iba_dest {
	union ib_gid gid;
	u32 lid;
};

/**
 * struct iba_route - all that an address handle is made from
 * @gid: zero without @grh, like the other fields of the GRH
 * @lid: 32 bits wide; the GRH that Omni-Path makes up for it is not seen here
 * @flow_label: for the GRH
 * @sl: the service level
 * @path_bits: within the port's LMC
 * @rate: an enum ib_rate
 * @sgid_index: for the GRH
 * @hop_limit: for the GRH
 * @traffic_class: for the GRH
 * @grh: whether there is one
 * @zero: leaves no padding, so that routes compare as bytes
 */
struct iba_route {
	union ib_gid gid;
	u32 lid;
	u32 flow_label;
	u8 sl;
	u8 path_bits;
	u8 rate;
	u8 sgid_index;
	u8 hop_limit;
	u8 traffic_class;
	bool grh;
	u8 zero;
};

static_assert(sizeof(struct iba_route) == 32);

struct iba_addr {
	struct iba_route route;
	u32 qp;
	u16 pkey_index;
};

static inline struct iba_dest iba_addr_dest(const struct iba_addr *addr)
{
	return (struct iba_dest){
		.gid = addr->route.gid,
		.lid = addr->route.grh ? 0 : addr->route.lid,
	};
}

static inline int iba_compare(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static inline int iba_dest_compare(const struct iba_dest *a, const struct iba_dest *b)
{
	if (a->lid | b->lid)
		return iba_compare(a->lid, b->lid);
	return memcmp(&a->gid, &b->gid, sizeof(a->gid));
}

static inline bool iba_gid_is_sa(const union ib_gid *gid)
{
	return gid->global.interface_id == cpu_to_be64(IB_SA_WELL_KNOWN_GUID);
}

/* Whoever is the SA answers for its well-known GID, with a GID of its own. */
static inline bool iba_dest_answers(const struct iba_dest *asked, const struct iba_dest *source)
{
	return !iba_dest_compare(asked, source) || iba_gid_is_sa(&asked->gid);
}

static inline IB_GID iba_gid_to_host(const union ib_gid *gid)
{
	return (IB_GID){ .AsReg64s = {
		.H = be64_to_cpu(gid->global.subnet_prefix),
		.L = be64_to_cpu(gid->global.interface_id),
	} };
}

static inline union ib_gid iba_gid_to_wire(const IB_GID *gid)
{
	return (union ib_gid){ .global = {
		.subnet_prefix = cpu_to_be64(gid->AsReg64s.H),
		.interface_id = cpu_to_be64(gid->AsReg64s.L),
	} };
}

/* Room for the longest result of iba_dest_text(). */
#define IBA_DEST_TEXT	48

const char *iba_dest_text(const struct iba_dest *dest, char *text);
const char *iba_addr_from_element(struct iba_addr *addr, struct iba_port *port,
				  const IBT_DGRM_ELEMENT *element);
void iba_addr_from_wc(struct iba_addr *addr, struct iba_port *port, const struct ib_wc *wc,
		      struct ib_grh *grh);
void iba_addr_to_element(const struct iba_addr *addr, const struct iba_port *port,
			 IBT_DGRM_ELEMENT *element);
bool iba_addr_is_ipv4(const struct iba_addr *addr);

#endif /* _GSI_ADDR_H */
