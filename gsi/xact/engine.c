// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Putting a port's layers together, and keeping them running.
 *
 * Whoever gives the port something to do sends a batch before it unlocks, so a
 * lone request leaves inside its post. The rest, and every alarm, is the job of a
 * worker of ordinary priority. Sending to dead peers therefore takes no more of a
 * CPU than any other task gets, and on a busy host answers are handled before the
 * alarms that would give them up.
 */
#include <linux/random.h>

#include "gsi/base/workers.h"
#include "gsi/link/packet.h"
#include "gsi/xact/query.h"

static void transport_send(struct iba_port *port, unsigned int turns)
{
	struct iba_transport *transport = iba_transport(port);
	bool more;
	u64 next;

	lockdep_assert_held(&port->lock);
	if (unlikely(port->dead))
		return;
	more = iba_outlets_serve(transport, turns);
	more |= iba_packets_flush(port);

	next = iba_alarms_next(&transport->sched.alarms);
	if (next < transport->timer_at) {
		if (next > iba_port_now(port)) {
			transport->timer_at = next;
			iba_timer_arm(&transport->timer, next);
		} else {
			more = true;
		}
	}
	if (more)
		queue_work(iba_core_wq, &transport->work);
}

static void transport_work(struct work_struct *work)
{
	struct iba_transport *transport = container_of(work, struct iba_transport, work);
	struct iba_sched *sched = &transport->sched;
	struct iba_port *port = &transport->port;
	unsigned int steps = IBA_BATCH;

	iba_port_lock(port);
	if (iba_port_now(port) >= transport->timer_at)
		transport->timer_at = IBA_NEVER;
	while (steps-- && !port->dead && iba_alarms_ring(&sched->alarms, iba_port_now(port)))
		;
	iba_count_many(&port->counters, IBA_OVERDUE, sched->overdue);
	sched->overdue = 0;
	iba_port_send_and_unlock(port);
}

static void transport_timer(struct iba_timer *timer)
{
	queue_work(iba_core_wq, &container_of(timer, struct iba_transport, timer)->work);
}

static struct iba_peer *transport_peer_create(struct iba_port *port)
{
	struct iba_transport_peer *peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);

	if (!peer)
		return NULL;
	iba_rmpp_peer_init(&peer->rmpp);
	iba_pace_init(&peer->pace, &iba_transport(port)->sched);
	return &peer->rmpp.peer;
}

static void transport_peer_free(struct iba_peer *link_peer)
{
	struct iba_transport_peer *peer = iba_transport_peer(link_peer);

	iba_flows_free(peer);
	iba_pace_exit(&peer->pace);
	kfree(peer);
}

static const struct iba_port_ops transport_ops = {
	.send = transport_send,
	.answer = iba_xact_receive,
	.resume = iba_sources_resume,
	.peer_create = transport_peer_create,
	.peer_free = transport_peer_free,
};

/* Returns NULL without memory. Until its port is open, kfree() is all that it needs. */
struct iba_transport *iba_transport_create(struct ib_device *device, u32 num,
					   const struct iba_port_user *user)
{
	struct iba_transport *transport = kzalloc(sizeof(*transport), GFP_KERNEL);

	if (!transport)
		return NULL;
	iba_port_init(&transport->port, device, num, &transport_ops, user);
	iba_alarms_init(&transport->sched.alarms);
	transport->sched.expire = iba_xact_expire;
	transport->sched.unplace = iba_xact_unplace;
	iba_rmpp_init(&transport->rmpp, &transport->port, &transport->sched.alarms);
	iba_outlets_init(transport);
	iba_flows_init(transport);
	/* A Linux peer ignores a TID that it saw in the last 10 s, as after a reload. */
	transport->next_id = get_random_u32();
	iba_timer_init(&transport->timer, iba_gsi_wheel, transport_timer);
	transport->timer_at = IBA_NEVER;
	INIT_WORK(&transport->work, transport_work);
	return transport;
}

/*
 * Ends all that @owner has under way, once it can add nothing. If @owner is NULL the
 * port has been withdrawn, and everything ends. Every outcome has then been passed up.
 */
void iba_transport_cancel(struct iba_transport *transport, const struct iba_owner *owner)
{
	lockdep_assert_held(&iba_registry_mutex);
	iba_port_lock(&transport->port);
	iba_flows_cancel(transport, owner, owner ? -ECANCELED : -ESHUTDOWN);
	iba_rx_cancel(&transport->rmpp, owner);
	iba_port_send_and_unlock(&transport->port);
}

/* The port has been withdrawn and cancelled, so nothing sets the timer or queues the work. */
void iba_transport_destroy(struct iba_transport *transport)
{
	iba_timer_cancel_sync(&transport->timer);
	cancel_work_sync(&transport->work);
	iba_port_close(&transport->port);
	iba_outlets_exit(transport);
	iba_sa_time_free(transport->sa_time);
	/* A query that has just ended can still be found, and its cancel takes the lock. */
	kfree_rcu(transport, rcu);
}
