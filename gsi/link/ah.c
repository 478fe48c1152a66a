// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Address handles. Only packets that are on their way out, and handles that are
 * being made, count as users. Both are bounded, so the cache is.
 */
#include "gsi/base/workers.h"
#include "gsi/link/ah.h"
#include "gsi/link/port.h"

#define MAX_AHS		4096
/* On RoCE a handle holds a neighbour's MAC address, which can change with no event. */
#define ROCE_LIFETIME	(30 * HZ)
/* Few, since another registration's new peer waits for the worker behind them. */
#define AT_ONCE		64

/*
 * How many handles one line of sources may have in the making. On RoCE each can
 * sleep for a second, so it takes many for live neighbours to pass absent ones.
 */
u32 iba_ahs_at_once(const struct iba_port *port)
{
	return port->link == IBA_GSI_LINK_ROCE ? IBA_AH_WORKERS / 2 : AT_ONCE;
}

/* Any order will do, so this goes a word at a time, where memcmp() may go by bytes. */
static int ah_compare(const void *key, const struct rb_node *rb)
{
	const union {
		struct iba_route route;
		u64 words[4];
	} *a = key, *b = (const void *)&rb_entry(rb, struct iba_ah, rb)->route;

	return iba_compare(a->words[2], b->words[2]) ?: iba_compare(a->words[1], b->words[1]) ?:
	       iba_compare(a->words[0], b->words[0]) ?: iba_compare(a->words[3], b->words[3]);
}

static bool ah_less(struct rb_node *a, const struct rb_node *b)
{
	return ah_compare(&rb_entry(a, struct iba_ah, rb)->route, b) < 0;
}

static struct rb_root *ah_tree(struct iba_port *port, const struct iba_route *route)
{
	return iba_table_tree(&port->ahs.table, iba_address_hash(route->lid, &route->gid));
}

static bool ah_outdated(const struct iba_ah *ah)
{
	return RB_EMPTY_NODE(&ah->rb) || ah->epoch != ah->port->ahs.epoch;
}

static void ah_unlist(struct iba_ah *ah)
{
	if (RB_EMPTY_NODE(&ah->rb))
		return;
	rb_erase(&ah->rb, ah_tree(ah->port, &ah->route));
	RB_CLEAR_NODE(&ah->rb);
}

void iba_ah_put(struct iba_ah *ah)
{
	lockdep_assert_held(&ah->port->lock);
	if (--ah->users)
		return;
	ah->used = jiffies;
	if (ah_outdated(ah))
		list_add(&ah->node, &ah->port->ahs.idle);
	else
		list_add_tail(&ah->node, &ah->port->ahs.idle);
}

/* Takes the first idle handle out of the cache, if it is due to go. */
static struct iba_ah *ah_evict(struct iba_port *port)
{
	struct iba_ah *ah = list_first_entry_or_null(&port->ahs.idle, struct iba_ah, node);

	lockdep_assert_held(&port->lock);
	if (!ah || (port->ahs.count <= MAX_AHS && !ah_outdated(ah) &&
		    time_before(jiffies, ah->used + IBA_IDLE)))
		return NULL;
	list_del(&ah->node);
	ah_unlist(ah);
	port->ahs.count--;
	return ah;
}

static void ah_destroy(struct iba_ah *ah)
{
	if (ah && ah->ib)
		rdma_destroy_ah(ah->ib, RDMA_DESTROY_AH_SLEEPABLE);
	kfree(ah);
}

/* Destroys the first idle handle if it is due to go, and says whether it was. Sleeps. */
static bool ah_reap(struct iba_port *port)
{
	struct iba_ah *ah;

	iba_port_lock(port);
	ah = ah_evict(port);
	iba_port_unlock(port);
	ah_destroy(ah);
	return ah;
}

void iba_ahs_age(struct iba_port *port)
{
	while (ah_reap(port))
		cond_resched();
}

/* For a wide LID the Omni-Path driver adds a GRH by itself. */
static struct ib_ah *ah_make(struct iba_port *port, const struct iba_route *route)
{
	struct rdma_ah_attr attr = { .type = rdma_ah_find_type(port->device, port->num) };
	union ib_gid gid = route->gid;

	rdma_ah_set_port_num(&attr, port->num);
	rdma_ah_set_dlid(&attr, route->lid);
	rdma_ah_set_sl(&attr, route->sl);
	rdma_ah_set_path_bits(&attr, route->path_bits);
	rdma_ah_set_static_rate(&attr, route->rate);
	if (route->grh)
		rdma_ah_set_grh(&attr, &gid, route->flow_label, route->sgid_index,
				route->hop_limit, route->traffic_class);

	/* Only this variant looks up the neighbour's MAC address. */
	if (port->link == IBA_GSI_LINK_ROCE)
		return rdma_create_user_ah(port->pd, &attr, NULL);
	return rdma_create_ah(port->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
}

static void ah_work(struct work_struct *work)
{
	struct iba_ah *ah = container_of(work, struct iba_ah, work);
	struct iba_port *port = ah->port;
	struct ib_ah *ib;

	/* One goes for each that comes, so a sweep cannot outrun the cache's bound. */
	ah_reap(port);
	ib = READ_ONCE(port->dead) ? ERR_PTR(-ESHUTDOWN) : ah_make(port, &ah->route);

	iba_port_lock(port);
	if (IS_ERR(ib)) {
		ah->err = PTR_ERR(ib) == -ENOMEM ? -ENOMEM : -EHOSTUNREACH;
		ah->failed_serial = port->serial;
	} else {
		ah->ib = ib;
	}
	list_splice_tail_init(&ah->controls, &port->routed);
	port->ops->resume(&ah->sources);
	if (!--port->ahs.making[ah->for_control])
		wake_up(&port->ahs.made);
	iba_ah_put(ah);
	iba_port_send_and_unlock(port);
}

/* Starts to make a handle that iba_ah_find() did not find. Returns it, -ENOMEM or -ENOBUFS. */
struct iba_ah *iba_ah_create(struct iba_port *port, const struct iba_route *route, bool for_control)
{
	struct iba_ahs *ahs = &port->ahs;
	struct iba_ah *ah;

	/* Packets from made-up neighbours must not put every worker to sleep. */
	if (for_control && port->link == IBA_GSI_LINK_ROCE && ahs->making[true] >= AT_ONCE)
		return ERR_PTR(-ENOBUFS);
	ah = kzalloc(sizeof(*ah), GFP_ATOMIC | __GFP_NOWARN);
	if (!ah)
		return ERR_PTR(-ENOMEM);

	ah->port = port;
	ah->route = *route;
	ah->users = 1;
	ah->epoch = ahs->epoch;
	ah->for_control = for_control;
	ah->made = jiffies;
	INIT_LIST_HEAD(&ah->sources);
	INIT_LIST_HEAD(&ah->controls);
	INIT_WORK(&ah->work, ah_work);

	rb_add(&ah->rb, ah_tree(port, route), ah_less);
	ahs->count++;
	ahs->making[for_control]++;
	queue_work(iba_ah_wq, &ah->work);
	return ah;
}

static bool ah_serves(const struct iba_ah *ah, u64 serial)
{
	if (ah_outdated(ah))
		return false;
	if (ah->err)
		return serial <= ah->failed_serial;
	return !ah->ib || ah->port->link != IBA_GSI_LINK_ROCE ||
	       time_before(jiffies, ah->made + ROCE_LIFETIME);
}

/*
 * The handle for a send that was queued at @serial, or NULL. It is ready, being
 * made or failed, and lasts until the lock is dropped.
 */
struct iba_ah *iba_ah_find(struct iba_port *port, const struct iba_route *route, u64 serial)
{
	struct iba_ah *ah;

	lockdep_assert_held(&port->lock);
	ah = rb_entry_safe(rb_find(route, ah_tree(port, route), ah_compare), struct iba_ah, rb);
	if (!ah || ah_serves(ah, serial))
		return ah;
	iba_ah_get(ah);
	ah_unlist(ah);
	iba_ah_put(ah);
	return NULL;
}

/* Drivers resolve LIDs, GIDs and SLs into a handle, so any port event outdates them all. */
void iba_ahs_outdate(struct iba_port *port)
{
	lockdep_assert_held(&port->lock);
	port->ahs.epoch++;
}

void iba_ahs_init(struct iba_port *port)
{
	INIT_LIST_HEAD(&port->ahs.idle);
	init_waitqueue_head(&port->ahs.made);
}

/* The port is dead, so no handle is begun. Returns when no worker will touch it again. */
void iba_ahs_settle(struct iba_port *port)
{
	struct iba_ahs *ahs = &port->ahs;

	spin_lock_irq(&port->lock);
	wait_event_lock_irq(ahs->made, !ahs->making[false] && !ahs->making[true], port->lock);
	spin_unlock_irq(&port->lock);
}

/* No packet is left, so every handle is idle. */
void iba_ahs_exit(struct iba_port *port)
{
	iba_port_lock(port);
	iba_ahs_outdate(port);
	iba_port_unlock(port);
	iba_ahs_age(port);
	WARN_ON_ONCE(port->ahs.count);
}
