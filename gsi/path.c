// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Paths.
 *
 * Only packets in ib_mad and paths being made count as users. Both are bounded,
 * to less than MAX_PATHS in all, so a full cache always has an idle path to give.
 */
#include "main.h"
#include "packet.h"
#include "path.h"
#include "port.h"

#define MAX_PATHS		4096
/* Of an idle path. On RoCE of any path, since a neighbour's MAC address can change. */
#define LIFETIME		(30 * HZ)

/*
 * Paths being made for consumers' sends. The scheduler pauses at this many, or a
 * burst to new peers would push its own paths out of the cache before using them.
 * On RoCE each can wait a second for its neighbour, which is too long for a pause.
 * There only the sends that need yet another path wait.
 */
#define MAX_RESOLVING		64
#define MAX_RESOLVING_ROCE	(IBA_PATH_WORKERS - MAX_CONTROL_ROCE)
#define MAX_CONTROL_ROCE	64

/* The LID nearly always decides, and the bytes before it are mostly zero. */
static int path_compare(const void *key, const struct rb_node *rb)
{
	const struct iba_route *a = key, *b = &rb_entry(rb, struct iba_path, rb)->route;

	return iba_compare(a->lid, b->lid) ?: memcmp(a, b, sizeof(*a));
}

static bool path_less(struct rb_node *a, const struct rb_node *b)
{
	return path_compare(&rb_entry(a, struct iba_path, rb)->route, b) < 0;
}

/* Makes a path unfindable. It is destroyed once it has no users. */
static void path_retire(struct iba_path *path)
{
	struct iba_paths *paths = &path->port->paths;

	iba_path_get(path);
	rb_erase(&path->rb, &paths->tree);
	RB_CLEAR_NODE(&path->rb);
	paths->cached--;
	iba_path_put(path);
}

void iba_path_put(struct iba_path *path)
{
	struct iba_paths *paths = &path->port->paths;

	lockdep_assert_held(&path->port->lock);
	if (--path->users)
		return;
	if (RB_EMPTY_NODE(&path->rb)) {
		list_add_tail(&path->node, &paths->dying);
		queue_work(iba_core_wq, &paths->reaper);
	} else {
		path->used = jiffies;
		list_add_tail(&path->node, &paths->idle);
	}
}

static void paths_reap(struct work_struct *work)
{
	struct iba_port *port = container_of(work, struct iba_port, paths.reaper);
	struct iba_path *path, *next;
	LIST_HEAD(dying);
	u32 count = 0;

	iba_port_lock(port);
	list_splice_init(&port->paths.dying, &dying);
	iba_port_unlock(port);

	list_for_each_entry_safe(path, next, &dying, node) {
		if (path->ah)
			rdma_destroy_ah(path->ah, RDMA_DESTROY_AH_SLEEPABLE);
		kfree(path);
		count++;
		cond_resched();
	}

	iba_port_lock(port);
	port->paths.count -= count;
	if (!port->paths.count)
		wake_up(&port->paths.gone);
	iba_port_unlock(port);
}

static void paths_age(struct iba_alarm *alarm, u64 now)
{
	struct iba_paths *paths = container_of(alarm, struct iba_paths, alarm);
	struct iba_path *path;

	while ((path = list_first_entry_or_null(&paths->idle, struct iba_path, node)) &&
	       time_after_eq(jiffies, path->used + LIFETIME - LIFETIME / 8))
		path_retire(path);
	if (paths->cached)
		iba_alarm_by(alarm, now + jiffies_to_usecs(LIFETIME / 8));
}

/* For a wide LID the Omni-Path driver adds a GRH by itself. */
static struct ib_ah *path_create_ah(const struct iba_path *path)
{
	const struct iba_route *route = &path->route;
	struct iba_port *port = path->port;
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

/* Some of those resumed may need no path after all, so the last to finish resumes all. */
static void paths_resume_waiting(struct iba_paths *paths)
{
	u32 room = paths->resolving[true] ? MAX_RESOLVING_ROCE - paths->resolving[true] : U32_MAX;

	while (room-- && !list_empty(&paths->waiting))
		iba_sched_resume(list_first_entry(&paths->waiting, struct iba_source, node));
}

static void path_resolve(struct work_struct *work)
{
	struct iba_path *path = container_of(work, struct iba_path, work);
	struct iba_port *port = path->port;
	struct ib_ah *ah;

	ah = READ_ONCE(port->dead) ? ERR_PTR(-ESHUTDOWN) : path_create_ah(path);

	iba_port_lock(port);
	port->paths.resolving[path->for_source]--;
	if (IS_ERR(ah)) {
		path->err = PTR_ERR(ah) == -ENOMEM ? -ENOMEM : -EHOSTUNREACH;
		path->failed_serial = port->serial;
	} else {
		path->ah = ah;
	}
	iba_packets_release(path);
	paths_resume_waiting(&port->paths);
	iba_sched_resume_all(&path->sources);
	iba_path_put(path);
	iba_port_unlock(port);
}

static struct iba_path *path_create(struct iba_port *port, const struct iba_route *route,
				    bool for_source)
{
	struct iba_paths *paths = &port->paths;
	struct iba_path *path = kzalloc(sizeof(*path), GFP_ATOMIC | __GFP_NOWARN);

	if (!path)
		return ERR_PTR(-ENOMEM);
	if (paths->cached >= MAX_PATHS && !list_empty(&paths->idle))
		path_retire(list_first_entry(&paths->idle, struct iba_path, node));

	path->port = port;
	path->route = *route;
	path->users = 1;
	path->for_source = for_source;
	path->made = jiffies;
	INIT_LIST_HEAD(&path->sources);
	INIT_WORK(&path->work, path_resolve);

	rb_add(&path->rb, &paths->tree, path_less);
	paths->cached++;
	paths->count++;
	paths->resolving[for_source]++;
	iba_alarm_by(&paths->alarm, iba_port_now(port) + jiffies_to_usecs(LIFETIME / 8));
	queue_work(iba_path_wq, &path->work);
	return path;
}

static bool path_expired(const struct iba_path *path, u64 serial)
{
	if (path->err)
		return serial > path->failed_serial;
	return path->ah && path->port->link == IBA_GSI_LINK_ROCE &&
	       time_after(jiffies, path->made + LIFETIME);
}

static struct iba_path *path_find(struct iba_port *port, const struct iba_route *route, u64 serial)
{
	struct iba_path *path;

	lockdep_assert_held(&port->lock);
	path = rb_entry_safe(rb_find(route, &port->paths.tree, path_compare), struct iba_path, rb);
	if (!path || !path_expired(path, serial))
		return path;
	path_retire(path);
	return NULL;
}

/*
 * Returns a path that is ready, and stays so until the next lookup or unlock.
 * Or -EINPROGRESS with @source parked, or why the send with @serial must fail.
 */
struct iba_path *iba_path_for_source(struct iba_port *port, const struct iba_route *route,
				     u64 serial, struct iba_source *source)
{
	struct iba_path *path = path_find(port, route, serial);

	if (!path && port->paths.resolving[true] >= MAX_RESOLVING_ROCE) {
		iba_sched_park(source, &port->paths.waiting);
		return ERR_PTR(-EINPROGRESS);
	}
	path = path ?: path_create(port, route, true);
	if (IS_ERR(path) || likely(path->ah))
		return path;
	if (path->err)
		return ERR_PTR(path->err);
	iba_sched_park(source, &path->sources);
	return ERR_PTR(-EINPROGRESS);
}

/* Returns a path that is ready or being made, -ENOMEM or -ENOBUFS. */
struct iba_path *iba_path_for_control(struct iba_port *port, const struct iba_route *route)
{
	struct iba_path *path = path_find(port, route, U64_MAX);

	if (path)
		return path;
	if (port->link == IBA_GSI_LINK_ROCE && port->paths.resolving[false] >= MAX_CONTROL_ROCE)
		return ERR_PTR(-ENOBUFS);
	return path_create(port, route, false);
}

bool iba_paths_busy(const struct iba_port *port)
{
	return port->link != IBA_GSI_LINK_ROCE && port->paths.resolving[true] >= MAX_RESOLVING;
}

/* Drivers resolve LIDs, GIDs and SLs into a handle, so any port event outdates them all. */
void iba_paths_flush(struct iba_port *port)
{
	struct rb_node *rb;

	lockdep_assert_held(&port->lock);
	while ((rb = rb_first(&port->paths.tree)))
		path_retire(rb_entry(rb, struct iba_path, rb));
}

void iba_paths_init(struct iba_port *port)
{
	struct iba_paths *paths = &port->paths;

	INIT_LIST_HEAD(&paths->idle);
	INIT_LIST_HEAD(&paths->dying);
	INIT_LIST_HEAD(&paths->waiting);
	iba_alarm_init(&paths->alarm, port, paths_age);
	INIT_WORK(&paths->reaper, paths_reap);
	init_waitqueue_head(&paths->gone);
}

/* Returns when the last address handle has been destroyed. */
void iba_paths_exit(struct iba_port *port)
{
	struct iba_paths *paths = &port->paths;

	spin_lock_irq(&port->lock);
	iba_alarm_stop(&paths->alarm);
	iba_paths_flush(port);
	wait_event_lock_irq(paths->gone, !paths->count, port->lock);
	spin_unlock_irq(&port->lock);
	cancel_work_sync(&paths->reaper);
}
