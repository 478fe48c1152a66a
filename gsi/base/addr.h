/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The core's own form of an address.
 */
#ifndef _GSI_BASE_ADDR_H
#define _GSI_BASE_ADDR_H

#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include <iba/ib_dgrm.h>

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

/**
 * struct iba_addr - where a packet goes
 * @route: the way to its port
 * @qp: the queue pair there
 * @pkey_index: where @pkey was last seen in the local table
 * @pkey: its partition; 0 takes whichever is at @pkey_index
 */
struct iba_addr {
	struct iba_route route;
	u32 qp;
	u16 pkey_index;
	u16 pkey;
};

#define IBA_PKEY_FULL	0x8000

/* A P_Key without its membership bit. */
static inline u16 iba_partition(u16 pkey)
{
	return pkey & ~IBA_PKEY_FULL;
}

static inline struct iba_dest iba_route_dest(const struct iba_route *route)
{
	return (struct iba_dest){ .gid = route->gid, .lid = route->grh ? 0 : route->lid };
}

static inline bool iba_route_is_ipv4(const struct iba_route *route)
{
	return route->grh && ipv6_addr_v4mapped((const struct in6_addr *)&route->gid);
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

/*
 * Eight addresses in a row get one value, so that a sweep finds most of its trees in the
 * cache. The higher bits count too, since an LMC sets the lower ones aside.
 */
static inline u32 iba_address_hash(u32 lid, const union ib_gid *gid)
{
	u32 bits = lid ^ lower_32_bits(be64_to_cpu(gid->global.interface_id));

	return bits >> 3 ^ bits >> 11;
}

static inline bool iba_gid_is_sa(const union ib_gid *gid)
{
	return gid->global.interface_id == cpu_to_be64(IB_SA_WELL_KNOWN_GUID);
}

/* Whoever is the SA answers for its well-known GID, with a GID of its own. */
static inline bool iba_dest_answers(const struct iba_dest *asked, const struct iba_dest *from)
{
	return !iba_dest_compare(asked, from) || iba_gid_is_sa(&asked->gid);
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

static inline const char *iba_dest_text(const struct iba_dest *dest, char *text)
{
	if (rdma_is_zero_gid(&dest->gid))
		snprintf(text, IBA_DEST_TEXT, "lid:%u", dest->lid);
	else
		snprintf(text, IBA_DEST_TEXT, "gid:%pI6c", dest->gid.raw);
	return text;
}

#endif /* _GSI_BASE_ADDR_H */
