// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Resolving a GID or a LID to an address, and remembering the answer.
 *
 * A path is one question. It is either being asked, with lookups waiting for it,
 * or answered and ageing. One mutex guards all of them. The two things that cannot
 * take it, an asynchronous lookup and a path's ageing, hand over to a work item.
 *
 * Lock order: the registry's mutex, paths_mutex, aged_lock.
 */
#include <linux/export.h>
#include <linux/random.h>
#include <linux/rbtree.h>
#include <rdma/opa_addr.h>

#include <iba/gsi_port.h>

#include "gsi/base/param.h"
#include "gsi/base/wait.h"
#include "gsi/base/workers.h"
#include "gsi/client/sa_path.h"

/* Long enough to shield the SA from a loop of retries, and short enough to see a peer come up. */
#define REFUSAL_MS	1000U

/* Compared as bytes, so it has no padding, and the paths of a port or a peer are neighbours. */
struct path_key {
	u64 port_guid;
	union ib_gid gid;
	u32 lid;
	u32 pkey;
	u64 service_id;
};

/**
 * struct sa_path - a question, and its answer
 * @rb: in paths
 * @key: the question
 * @node: in asked or in answered
 * @lookups: those that wait, while it is asked
 * @status: FPENDING while it is asked
 * @outdated: the answer that is on its way may be from before a change
 * @repeated: it has been asked again at a consumer's word, which is done only once
 * @query: the one that asks
 * @address: the answer
 * @serial: its key in ages
 * @aged_node: in aged, once its time is up
 */
struct sa_path {
	struct rb_node rb;
	struct path_key key;
	struct list_head node;
	struct list_head lookups;
	FSTATUS status;
	bool outdated;
	bool repeated;
	u32 query;
	IBT_DGRM_ELEMENT address;
	u64 serial;
	struct list_head aged_node;
};

/**
 * struct sa_lookup - one caller's wish for an address
 * @key: the question
 * @node: in accepted or in a path's list; empty once it has its outcome
 * @status: the outcome
 * @address: the rest of it
 * @finished: where a blocking call waits
 * @reg: of an asynchronous one, else NULL. It is alive until iba_paths_cancel().
 * @upcall: its place in the inbox, and later its way to @reg's worker
 * @done: the consumer's callback
 * @context: its argument
 */
struct sa_lookup {
	struct path_key key;
	struct list_head node;
	FSTATUS status;
	IBT_DGRM_ELEMENT address;
	struct completion finished;
	struct iba_registration *reg;
	struct iba_upcall upcall;
	iba_sa_resolve_fn *done;
	void *context;
};

static DEFINE_MUTEX(paths_mutex);
static struct rb_root paths;
static unsigned int path_count;
static LIST_HEAD(asked);
static LIST_HEAD(answered);		/* the least recently used first */
static struct iba_keyed *ages;		/* made for the first answer */

static LLIST_HEAD(inbox);		/* new asynchronous lookups, the newest first */
static LIST_HEAD(accepted);		/* the same in order, under the mutex */
static DEFINE_SPINLOCK(aged_lock);	/* the owner's lock of ages, and guards aged */
static LIST_HEAD(aged);

static void paths_work_fn(struct work_struct *work);
static DECLARE_WORK(paths_work, paths_work_fn);

static bool path_key_init(struct path_key *key, u64 port_guid, const struct iba_sa_peer *peer)
{
	if (!peer)
		return false;
	*key = (struct path_key){
		.port_guid = port_guid,
		.gid = peer->gid,
		.service_id = peer->service_id,
		.lid = peer->lid,
		.pkey = peer->pkey,
	};
	if (rdma_is_zero_gid(&peer->gid))
		return peer->lid && peer->lid <= LID_UCAST_END;
	return !peer->lid && peer->gid.raw[0] != 0xff;
}

static int path_compare(const void *key, const struct rb_node *rb)
{
	return memcmp(key, &rb_entry(rb, struct sa_path, rb)->key, sizeof(struct path_key));
}

static bool path_less(struct rb_node *a, const struct rb_node *b)
{
	return path_compare(&rb_entry(a, struct sa_path, rb)->key, b) < 0;
}

static struct sa_path *path_find(const struct path_key *key)
{
	struct rb_node *rb = rb_find(key, &paths, path_compare);

	return rb ? rb_entry(rb, struct sa_path, rb) : NULL;
}

static void path_drop(struct sa_path *path)
{
	lockdep_assert_held(&paths_mutex);
	if (path->serial) {
		spin_lock_bh(&aged_lock);
		iba_keyed_unregister(ages, path->serial);
		list_del(&path->aged_node);
		spin_unlock_bh(&aged_lock);
	}
	rb_erase(&path->rb, &paths);
	list_del(&path->node);
	path_count--;
	kfree(path);
}

static u64 path_aged(u64 serial, u32 count, void *context)
{
	struct sa_path *path = context;

	lockdep_assert_held(&aged_lock);
	list_add_tail(&path->aged_node, &aged);
	queue_work(iba_core_wq, &paths_work);
	return 0;
}

/* For three quarters to all of @ms, so that what was asked together is not asked together again. */
static bool path_keep(struct sa_path *path, u32 ms)
{
	static u64 last_serial;

	if (!ages)
		ages = iba_keyed_create(KBUILD_MODNAME "_paths", &aged_lock);
	if (!ages)
		return false;
	ms -= reciprocal_scale(get_random_u32(), ms / 4);
	path->serial = ++last_serial;
	list_move_tail(&path->node, &answered);
	return !iba_keyed_register(ages, path->serial, iba_wheel_now() + (u64)ms * USEC_PER_MSEC,
				   path_aged, path);
}

static void lookup_deliver(struct iba_owner *owner, struct iba_upcall *upcall)
{
	struct sa_lookup *lookup = container_of(upcall, struct sa_lookup, upcall);

	if (!READ_ONCE(lookup->reg->orphaned))
		lookup->done(lookup->context, lookup->status,
			     lookup->status == FSUCCESS ? &lookup->address : NULL);
	kfree(lookup);
}

static void lookup_finish(struct sa_lookup *lookup, FSTATUS status, const struct sa_path *path)
{
	lockdep_assert_held(&paths_mutex);
	list_del_init(&lookup->node);
	lookup->status = status;
	if (status == FSUCCESS)
		GsiDgrmAddrCopy(&lookup->address, &path->address);
	if (lookup->reg)
		iba_registration_upcall(lookup->reg, &lookup->upcall, lookup_deliver);
	else
		complete(&lookup->finished);
}

static void path_finish(struct sa_path *path, FSTATUS status)
{
	u32 ms = READ_ONCE(iba_path_cache_ms.value);
	struct sa_lookup *lookup, *next;

	path->status = status;
	list_for_each_entry_safe(lookup, next, &path->lookups, node)
		lookup_finish(lookup, status, path);

	/* Only the SA's own word is worth remembering. */
	if (status == FNOT_FOUND || status == FREJECT)
		ms = min(ms, REFUSAL_MS);
	else if (status != FSUCCESS)
		ms = 0;
	if (!ms || path->outdated || !path_keep(path, ms))
		path_drop(path);
}

static FSTATUS path_read(struct sa_path *path, const struct iba_sa_path_rec *rec)
{
	u32 flow_hop = be32_to_cpu(rec->raw_flow_hop);
	u8 rate = FIELD_GET(IBA_SA_VALUE, rec->rate);
	IBT_DGRM_ELEMENT *address = &path->address;
	struct iba_gsi_port_info port;
	FSTATUS status;

	/* A port that needs a GRH to reach the SA needs one to reach anyone. */
	status = iba_sa_address(address, path->key.port_guid);
	if (status != FSUCCESS || iba_gsi_query_port(path->key.port_guid, &port, sizeof(port)))
		return FINVALID_STATE;
	if (iba_gsi_pkey_index(port.guid, be16_to_cpu(rec->pkey), &address->PkeyIndex))
		return FERROR;

	address->RemoteLID = be16_to_cpu(rec->dlid);
	address->ServiceLevel = FIELD_GET(IBA_SA_PATH_SL, be16_to_cpu(rec->qos_sl));
	address->PathBits = be16_to_cpu(rec->slid) & (BIT(port.lmc) - 1);
	/* A rate that the kernel does not know is faster than any that it does. */
	address->StaticRate = ib_rate_to_mbps(rate) > 0 ? rate : IB_STATIC_RATE_DONTCARE;

	/* If either LID is too wide for the record, opa-fm puts both in GIDs. */
	if (port.link == IBA_GSI_LINK_OMNI_PATH && ib_is_opa_gid(&rec->dgid)) {
		address->RemoteLID = opa_get_lid_from_gid(&rec->dgid);
		return FSUCCESS;
	}
	if (!address->RemoteLID || address->RemoteLID > LID_UCAST_END)
		return FERROR;

	address->GlobalRoute |= !!FIELD_GET(IBA_SA_PATH_HOP_LIMIT, flow_hop);
	if (address->GlobalRoute)
		address->GRHInfo = (IB_GLOBAL_ROUTE_INFO){
			.DestGID = iba_gid_to_host(&rec->dgid),
			.FlowLabel = FIELD_GET(IBA_SA_PATH_FLOW_LABEL, flow_hop),
			.HopLimit = FIELD_GET(IBA_SA_PATH_HOP_LIMIT, flow_hop),
			.TrafficClass = rec->traffic_class,
		};
	return FSUCCESS;
}

static iba_sa_query_fn path_answered;

static void path_ask(struct sa_path *path)
{
	const struct path_key *key = &path->key;
	struct iba_sa_path_rec rec = {
		.service_id = cpu_to_be64(key->service_id),
		.dgid = key->gid,
		.dlid = cpu_to_be16(key->lid),
		.reversible_paths = IBA_SA_PATH_REVERSIBLE | 1,
		.pkey = cpu_to_be16(key->pkey),
	};
	/* A response comes back the way that its request went, so the path must be reversible. */
	struct iba_sa_request request = {
		.method = SUBN_ADM_GET,
		.attr_id = IB_SA_ATTR_PATH_REC,
		.record = &rec,
		.record_size = sizeof(rec),
		.comp_mask = IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_REVERSIBLE |
			     IB_SA_PATH_REC_NUMB_PATH |
			     (key->lid ? IB_SA_PATH_REC_DLID : IB_SA_PATH_REC_DGID),
	};
	struct iba_gsi_port_info port = {};
	FSTATUS status;

	if (key->service_id)
		request.comp_mask |= IB_SA_PATH_REC_SERVICE_ID;
	if (key->pkey)
		request.comp_mask |= IB_SA_PATH_REC_PKEY;
	/* If the port is absent, the query says so. */
	iba_gsi_query_port(key->port_guid, &port, sizeof(port));
	rec.sgid = iba_gid_to_wire(&port.gid);

	path->outdated = false;
	status = iba_sa_own_start(IBA_SA_ASKING, IB_SUBN_ADM_CLASS_VERSION, key->port_guid,
				  &request, sizeof(rec), path_answered, path, &path->query);
	if (status != FSUCCESS)
		path_finish(path, status);
}

static void path_answered(void *context, FSTATUS status, MAD_STATUS mad_status,
			  const struct iba_sa_table *table)
{
	struct sa_path *path = context;

	/* That is what OpenSM calls a GID that no port has. */
	if (mad_status.AsReg16 == MAD_STATUS_SA_REQ_INVALID_GID)
		status = FNOT_FOUND;

	mutex_lock(&paths_mutex);
	if (path->outdated && list_empty(&path->lookups)) {
		path_drop(path);
	} else if (path->outdated && status != FTIMEOUT && !path->repeated) {
		path->repeated = status != FCANCELED;
		path_ask(path);
	} else if (status != FSUCCESS) {
		path_finish(path, status);
	} else {
		path_finish(path, table->count ? path_read(path, table->records) : FERROR);
	}
	mutex_unlock(&paths_mutex);
}

/* Makes room, if need be, at the cost of the answers that have gone unused for longest. */
static struct sa_path *path_create(const struct path_key *key)
{
	unsigned int max = READ_ONCE(iba_max_paths.value);
	struct sa_path *path;

	while (path_count >= max && !list_empty(&answered))
		path_drop(list_first_entry(&answered, struct sa_path, node));
	if (path_count >= max) {
		pr_warn_ratelimited("cannot resolve an address: max_paths (%u) are being resolved\n",
				    max);
		return NULL;
	}
	path = kzalloc(sizeof(*path), GFP_KERNEL);
	if (!path)
		return NULL;
	path->key = *key;
	path->status = FPENDING;
	INIT_LIST_HEAD(&path->lookups);
	INIT_LIST_HEAD(&path->aged_node);
	rb_add(&path->rb, &paths, path_less);
	list_add_tail(&path->node, &asked);
	path_count++;
	return path;
}

static void lookup_begin(struct sa_lookup *lookup)
{
	struct sa_path *path = path_find(&lookup->key);

	lockdep_assert_held(&paths_mutex);
	if (!path) {
		path = path_create(&lookup->key);
		if (!path) {
			lookup_finish(lookup, FINSUFFICIENT_RESOURCES, NULL);
			return;
		}
		list_move_tail(&lookup->node, &path->lookups);
		path_ask(path);
	} else if (path->status == FPENDING) {
		list_move_tail(&lookup->node, &path->lookups);
	} else {
		list_move_tail(&path->node, &answered);
		lookup_finish(lookup, path->status, path);
	}
}

static void inbox_accept(void)
{
	struct llist_node *oldest = llist_reverse_order(llist_del_all(&inbox));
	struct sa_lookup *lookup;

	lockdep_assert_held(&paths_mutex);
	llist_for_each_entry(lookup, oldest, upcall.node)
		list_add_tail(&lookup->node, &accepted);
}

static struct sa_path *first_aged(void)
{
	struct sa_path *path;

	spin_lock_bh(&aged_lock);
	path = list_first_entry_or_null(&aged, struct sa_path, aged_node);
	spin_unlock_bh(&aged_lock);
	return path;
}

static void paths_work_fn(struct work_struct *work)
{
	FSTATUS status = iba_sa_own_open();
	struct sa_lookup *lookup, *next;
	struct sa_path *path;

	mutex_lock(&paths_mutex);
	while ((path = first_aged())) {
		path_drop(path);
		cond_resched();
	}
	inbox_accept();
	list_for_each_entry_safe(lookup, next, &accepted, node) {
		if (status == FSUCCESS)
			lookup_begin(lookup);
		else
			lookup_finish(lookup, status, NULL);
		cond_resched();
	}
	mutex_unlock(&paths_mutex);
}

/**
 * iba_sa_resolve() - address a datagram to a GID or a LID, by the path that the SA gives
 * @port_guid: the local port
 * @peer: the destination
 * @dgrm: gets every address field, for the peer's QP1; unchanged after a failure
 *
 * All consumers share one cache, and equal questions under way share one query.
 * An answer lasts until the parameter path_cache_ms, any event of the port, or
 * iba_sa_forget(). A refusal lasts for a second. So call this before each use
 * rather than keep the address.
 *
 * Context: Sleeps. A GSI callback may call it. A fatal signal ends it with %FCANCELED.
 * Return: %FSUCCESS; %FNOT_FOUND if there is no such peer or no path to it; %FREJECT
 * if the SA refused otherwise; %FERROR if its path cannot be used; %FINVALID_STATE as
 * from iba_sa_address(); %FINVALID_PARAMETER; or an outcome as for &iba_gsi_query_fn.
 */
FSTATUS iba_sa_resolve(u64 port_guid, const struct iba_sa_peer *peer, IBT_DGRM_ELEMENT *dgrm)
{
	struct sa_lookup lookup = { .node = LIST_HEAD_INIT(lookup.node), .status = FCANCELED };
	FSTATUS status;

	might_sleep();
	if (!dgrm || !path_key_init(&lookup.key, port_guid, peer))
		return FINVALID_PARAMETER;
	status = iba_sa_own_open();
	if (status != FSUCCESS)
		return status;
	init_completion(&lookup.finished);

	mutex_lock(&paths_mutex);
	lookup_begin(&lookup);
	mutex_unlock(&paths_mutex);
	if (iba_wait_killable(&lookup.finished)) {
		mutex_lock(&paths_mutex);
		list_del(&lookup.node);
		mutex_unlock(&paths_mutex);
	}
	if (lookup.status == FSUCCESS)
		GsiDgrmAddrCopy(dgrm, &lookup.address);
	return lookup.status;
}
EXPORT_SYMBOL(iba_sa_resolve);

/**
 * iba_sa_resolve_start() - iba_sa_resolve() that does not wait
 * @service: a registration of any class. Deregistering it cancels the lookup.
 * @port_guid: the local port
 * @peer: the destination; copied
 * @done: gets the outcome, never from inside this call
 * @context: its first argument
 *
 * Context: Any.
 * Return: %FSUCCESS, after which @done runs once; or %FINVALID_PARAMETER or
 * %FINSUFFICIENT_RESOURCES, after which it does not.
 */
FSTATUS iba_sa_resolve_start(IB_HANDLE service, u64 port_guid, const struct iba_sa_peer *peer,
			     iba_sa_resolve_fn *done, void *context)
{
	struct iba_registration *reg;
	struct sa_lookup *lookup;
	struct path_key key;

	if (!done || !path_key_init(&key, port_guid, peer))
		return FINVALID_PARAMETER;
	lookup = kzalloc(sizeof(*lookup), GFP_ATOMIC | __GFP_NOWARN);
	if (!lookup)
		return FINSUFFICIENT_RESOURCES;
	lookup->key = key;
	lookup->done = done;
	lookup->context = context;

	rcu_read_lock();
	reg = iba_registration_lookup(service);
	if (reg) {
		WRITE_ONCE(reg->attached, true);
		lookup->reg = reg;
		if (llist_add(&lookup->upcall.node, &inbox))
			queue_work(iba_core_wq, &paths_work);
	}
	rcu_read_unlock();
	if (reg)
		return FSUCCESS;
	kfree(lookup);
	return FINVALID_PARAMETER;
}
EXPORT_SYMBOL(iba_sa_resolve_start);

/* Ends its query, which is begun anew if any lookup waits by then. */
static void path_cancel(struct sa_path *path)
{
	path->outdated = true;
	path->repeated = false;
	iba_sa_own_cancel(IBA_SA_ASKING, path->query);
}

/* Stands for every key that begins with the first @size bytes of @key. */
struct key_prefix {
	struct path_key key;
	size_t size;
};

static int prefix_compare(const void *arg, const struct rb_node *rb)
{
	const struct key_prefix *prefix = arg;

	return memcmp(&prefix->key, &rb_entry(rb, struct sa_path, rb)->key, prefix->size);
}

static void paths_forget(const struct key_prefix *prefix, bool cancel)
{
	struct rb_node *rb, *next;
	struct sa_path *path;

	mutex_lock(&paths_mutex);
	for (rb = rb_find_first(prefix, &paths, prefix_compare); rb; rb = next) {
		path = rb_entry(rb, struct sa_path, rb);
		next = rb_next(rb);
		if (next && prefix_compare(prefix, next))
			next = NULL;
		if (path->status != FPENDING)
			path_drop(path);
		else if (cancel)
			path_cancel(path);
		else
			path->outdated = true;
		cond_resched();
	}
	mutex_unlock(&paths_mutex);
}

/* A query may be waiting for an SA that has gone. */
void iba_paths_port_changed(u64 port_guid)
{
	paths_forget(&(struct key_prefix){ .key.port_guid = port_guid, .size = sizeof(port_guid) },
		     true);
}

/**
 * iba_sa_forget() - have the next resolution of a peer ask the SA again
 * @port_guid: the local port
 * @peer: by its GID or its LID, as it was resolved, in every partition and for every
 *	service; or NULL for all peers of the port
 *
 * Call it when a peer stops answering, since it may have a new LID. An answer that
 * is on its way is not cached either, and is asked for again, once.
 *
 * Context: Sleeps.
 */
void iba_sa_forget(u64 port_guid, const struct iba_sa_peer *peer)
{
	struct key_prefix prefix = {
		.key.port_guid = port_guid,
		.size = peer ? offsetofend(struct path_key, lid) : sizeof(port_guid),
	};

	might_sleep();
	if (!peer || path_key_init(&prefix.key, port_guid, peer))
		paths_forget(&prefix, false);
}
EXPORT_SYMBOL(iba_sa_forget);

static void lookups_cancel(struct list_head *lookups, const struct iba_registration *reg)
{
	struct sa_lookup *lookup, *next;

	list_for_each_entry_safe(lookup, next, lookups, node) {
		if (!reg) {
			list_del(&lookup->node);
			kfree(lookup);
		} else if (lookup->reg == reg) {
			lookup_finish(lookup, FCANCELED, NULL);
		}
	}
}

/* @reg can start no more. NULL stands for all, whose consumers are gone and get no callback. */
void iba_paths_cancel(struct iba_registration *reg)
{
	struct sa_path *path;

	/* That may be making the module's registration, which is about to be ended. */
	if (!reg)
		flush_work(&paths_work);
	mutex_lock(&paths_mutex);
	inbox_accept();
	lookups_cancel(&accepted, reg);
	/* Another's may want a question that is under way, and so has a registration to ask on. */
	while (!list_empty(&accepted) && !list_empty(&asked))
		lookup_begin(list_first_entry(&accepted, struct sa_lookup, node));
	list_for_each_entry(path, &asked, node) {
		lookups_cancel(&path->lookups, reg);
		if (list_empty(&path->lookups))
			path_cancel(path);
	}
	mutex_unlock(&paths_mutex);
}

/* No query is left, so every path is answered. */
void iba_paths_exit(void)
{
	mutex_lock(&paths_mutex);
	while (!list_empty(&answered))
		path_drop(list_first_entry(&answered, struct sa_path, node));
	mutex_unlock(&paths_mutex);
	iba_keyed_destroy(ages);
	flush_work(&paths_work);
}
