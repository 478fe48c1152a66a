// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keeping a record at the SA: storing it, storing it again before its lease ends and
 * after each event of its port, and removing it when its last holder has left.
 *
 * Whoever changes something queues the record's work, which compares what is wanted
 * with what the SA may have. A record has one query at a time, so a removal cannot
 * overtake the store of a later holder. It belongs to the module and is freed by its
 * own work, so a consumer that leaves need not outwait a dead SA, and flushes nothing.
 *
 * Lock order: join_mutex, the registry's mutex, kept_mutex.
 */
#include <linux/hashtable.h>
#include <linux/random.h>
#include <linux/wait_bit.h>

#include "gsi/base/wait.h"
#include "gsi/base/workers.h"
#include "gsi/client/sa_keep.h"

/* A port's events come in bunches, and one store will do for all. */
#define SETTLE_MS	200U
/* After a failure. It doubles, up to 32 times this. */
#define RETRY_MS	1000U
/* Removals of a record that nobody holds any more. They take about three minutes. */
#define MAX_REMOVALS	8
/* How long leaving waits for the removal: enough for a lost packet or two. */
#define LEAVE_MS	3000U

/**
 * struct iba_kept - a record
 * @node: in records; empty once it is only waiting to be freed
 * @hash: in records_by_id
 * @name: which
 * @holders: those who want it
 * @leavers: those who wait for its removal
 * @work: takes its next step
 * @due: when it may ask next, in jiffies
 * @query: the one under way, or 0
 * @removing: that is a removal
 * @outdated: something has changed since it began, so its outcome no longer counts
 * @wanted: it has a holder and no cover, as of its last step
 * @held: the SA may have it
 * @gid: under this GID of the port
 * @accepted: the SA's last word on it was yes
 * @status: the outcome of the last store, or FPENDING if a new one is needed
 * @failures: in a row
 */
struct iba_kept {
	struct list_head node;
	struct hlist_node hash;
	struct iba_kept_name name;
	struct list_head holders;
	struct list_head leavers;
	struct delayed_work work;
	u64 due;
	u32 query;
	bool removing;
	bool outdated;
	bool wanted;
	bool held;
	IB_GID gid;
	bool accepted;
	FSTATUS status;
	u32 failures;
};

/* A status on its way to a consumer. It does not point at the holder, which may go first. */
struct kept_news {
	struct iba_upcall upcall;
	iba_sa_kept_fn *tell;
	struct iba_kept_name name;
	FSTATUS status;
};

/* Held to add or take away holders. A registration that has been attached cannot end under it. */
static DEFINE_MUTEX(join_mutex);
/* Guards the records, and the holders that are linked to them. */
static DEFINE_MUTEX(kept_mutex);
static LIST_HEAD(records);
static DEFINE_HASHTABLE(records_by_id, 8);
static unsigned int holder_count;

static struct iba_kept *kept_find(const struct iba_kept_name *name)
{
	struct iba_kept *kept;

	lockdep_assert_held(&kept_mutex);
	hash_for_each_possible(records_by_id, kept, hash, name->id)
		if (kept->name.id == name->id && kept->name.port_guid == name->port_guid &&
		    kept->name.kind == name->kind && kept->name.pkey == name->pkey)
			return kept;
	return NULL;
}

/* Its work then frees it. */
static void kept_unlink(struct iba_kept *kept)
{
	list_del_init(&kept->node);
	hash_del(&kept->hash);
}

static void kept_wake(struct iba_kept *kept)
{
	mod_delayed_work(iba_core_wq, &kept->work, 0);
}

static bool are_siblings(const struct iba_kept *a, const struct iba_kept *b)
{
	return a != b && a->name.kind == b->name.kind && a->name.port_guid == b->name.port_guid;
}

static struct iba_kept *kept_find_all(const struct iba_kept *kept)
{
	struct iba_kept_name name = kept->name;

	name.id = IBA_SA_TRAP_ALL;
	return kept_find(&name);
}

/* The subscription to all traps and the port's others depend on each other. */
static void kept_wake_siblings(const struct iba_kept *kept)
{
	struct iba_kept *other;

	if (!kept->name.kind->shared)
		return;
	if (kept->name.id != IBA_SA_TRAP_ALL) {
		other = kept_find_all(kept);
		if (other)
			kept_wake(other);
		return;
	}
	list_for_each_entry(other, &records, node)
		if (are_siblings(kept, other))
			kept_wake(other);
}

/*
 * The SA sends one Report for each subscription that matches, and nothing in them shows
 * that they are of one event. So while a port is subscribed to all traps, that *covers*
 * its other subscriptions, and the SA has none of them.
 */
static struct iba_kept *kept_cover(const struct iba_kept *kept)
{
	struct iba_kept *all;

	if (!kept->name.kind->shared || kept->name.id == IBA_SA_TRAP_ALL)
		return NULL;
	all = kept_find_all(kept);
	return all && all->wanted && all->accepted ? all : NULL;
}

/* A cover stays until those that it covered have been stored, so that no notice is lost. */
static bool kept_is_handing_over(const struct iba_kept *kept)
{
	const struct iba_kept *other;

	if (!kept->name.kind->shared || kept->name.id != IBA_SA_TRAP_ALL)
		return false;
	list_for_each_entry(other, &records, node)
		if (are_siblings(kept, other) && !list_empty(&other->holders) &&
		    !other->accepted && other->status != FREJECT)
			return true;
	return false;
}

/* In two thirds to all of @ms, so that nodes which began together drift apart. */
static void kept_postpone(struct iba_kept *kept, u32 ms)
{
	ms -= reciprocal_scale(get_random_u32(), ms / 3);
	kept->due = get_jiffies_64() + msecs_to_jiffies(ms);
}

static void kept_outdate(struct iba_kept *kept, u32 delay_ms)
{
	kept->status = FPENDING;
	kept->failures = 0;
	kept->outdated = true;
	kept_postpone(kept, delay_ms);
}

static void kept_note(struct iba_kept *kept, FSTATUS status)
{
	const struct iba_holder *holder;
	u32 ms = IBA_KEPT_REFRESH_MS;

	list_for_each_entry(holder, &kept->holders, node)
		ms = min(ms, holder->refresh_ms);
	if (status == FSUCCESS)
		kept->failures = 0;
	else
		ms = min(ms, RETRY_MS << min(kept->failures++, 5U));
	kept_postpone(kept, ms);
	kept->status = status;
	kept_wake(kept);
	kept_wake_siblings(kept);
}

static void kept_answered(void *context, FSTATUS status, MAD_STATUS mad_status,
			  const struct iba_sa_table *table)
{
	struct iba_kept *kept = context;

	/* opa-fm refuses to store a record by saying that it has none. */
	if (status == FNOT_FOUND)
		status = FREJECT;

	mutex_lock(&kept_mutex);
	kept->query = 0;
	if (kept->removing && status != FSUCCESS && status != FREJECT &&
	    (kept->failures < MAX_REMOVALS || !list_empty(&kept->holders))) {
		kept->held = true;
		if (kept->outdated)
			kept_wake(kept);
		else
			kept_note(kept, status);
	} else if (kept->removing || kept->outdated) {
		kept_wake(kept);
	} else {
		if (status == FREJECT && kept->status != FREJECT)
			pr_warn_ratelimited("port %016llx: the SA refuses the %s %#llx: %s\n",
					    kept->name.port_guid, kept->name.kind->noun,
					    kept->name.id, iba_sa_status_msg(mad_status));
		if (status == FSUCCESS || status == FREJECT)
			kept->accepted = status == FSUCCESS;
		kept_note(kept, status);
	}
	mutex_unlock(&kept_mutex);
}

/* Stores the record for @holder, or with NULL removes it. */
static FSTATUS kept_ask(struct iba_kept *kept, struct iba_gsi_port_info *port,
			const struct iba_holder *holder)
{
	struct iba_kept_request request = {
		.sa = { .record = &request.record },
	};
	FSTATUS status;

	if (!holder)
		port->gid = kept->gid;
	memset(&request.record, 0, sizeof(request.record));
	kept->name.kind->write(&request, &kept->name, port, holder);
	status = iba_sa_own_start(IBA_SA_KEEPING, request.version, kept->name.port_guid,
				  &request.sa, 0, kept_answered, kept, &kept->query);
	if (status != FSUCCESS)
		return status;
	/* A store may take effect without an answer. */
	kept->held = holder;
	kept->gid = port->gid;
	kept->removing = !holder;
	kept->outdated = false;
	return FSUCCESS;
}

static void news_deliver(struct iba_owner *owner, struct iba_upcall *upcall)
{
	struct kept_news *news = container_of(upcall, struct kept_news, upcall);
	const struct iba_registration *reg = iba_registration_of(owner);

	if (!READ_ONCE(reg->orphaned))
		news->tell(reg->attr.context, news->name.port_guid, news->name.id, news->status);
	kfree(news);
}

/* Without memory, the next step tries again. */
static void kept_tell(struct iba_kept *kept, FSTATUS status)
{
	struct iba_holder *holder;
	struct kept_news *news;

	list_for_each_entry(holder, &kept->holders, node) {
		if (!holder->tell || status == FPENDING || status == holder->told)
			continue;
		news = kmalloc(sizeof(*news), GFP_KERNEL);
		if (!news)
			return;
		news->tell = holder->tell;
		news->name = kept->name;
		news->status = status;
		holder->told = status;
		iba_registration_upcall(holder->reg, &news->upcall, news_deliver);
	}
}

static void kept_release_leavers(struct iba_kept *kept)
{
	struct iba_holder *holder, *next;

	list_for_each_entry_safe(holder, next, &kept->leavers, node) {
		list_del_init(&holder->node);
		complete(&holder->released);
	}
}

static void kept_step(struct iba_kept *kept)
{
	struct iba_holder *holder = list_first_entry_or_null(&kept->holders, typeof(*holder), node);
	const struct iba_kept *cover = kept_cover(kept);
	struct iba_gsi_port_info port = {};
	bool present, stale;
	FSTATUS status;
	s64 wait;

	if (kept->wanted != (holder && !cover)) {
		kept->wanted = !kept->wanted;
		kept->accepted = false;
		kept_outdate(kept, 0);
		kept_wake_siblings(kept);
	}
	kept_tell(kept, (cover ?: kept)->status);
	if (holder)
		kept_release_leavers(kept);
	if (kept->query || (!kept->wanted && kept->held && kept_is_handing_over(kept)))
		return;

	present = iba_gsi_query_port(kept->name.port_guid, &port, sizeof(port)) == FSUCCESS;
	if (!kept->wanted && !(kept->held && present)) {
		kept_release_leavers(kept);
		if (!holder) {
			kept_wake_siblings(kept);
			kept_unlink(kept);
		}
		return;
	}
	wait = kept->due - get_jiffies_64();
	if (wait > 0) {
		queue_delayed_work(iba_core_wq, &kept->work, wait);
		return;
	}

	/* The GID is part of a service's name, so one under an old GID would stay for ever. */
	stale = kept->held && memcmp(&kept->gid, &port.gid, sizeof(port.gid));
	status = kept_ask(kept, &port, kept->wanted && !stale ? holder : NULL);
	if (status == FSUCCESS)
		return;
	/* A port that is down removes the record when it comes back, and nobody waits for that. */
	kept_release_leavers(kept);
	kept_note(kept, status);
}

static void kept_work(struct work_struct *work)
{
	struct iba_kept *kept = container_of(work, struct iba_kept, work.work);
	bool gone;

	mutex_lock(&kept_mutex);
	if (!list_empty(&kept->node))
		kept_step(kept);
	gone = list_empty(&kept->node);
	mutex_unlock(&kept_mutex);
	if (gone) {
		/* Nothing can find it to queue this again, but something may have done so. */
		cancel_delayed_work(&kept->work);
		kfree(kept);
	}
}

static struct iba_holder *holder_find(struct iba_kept *kept, const struct iba_registration *reg)
{
	struct iba_holder *holder;

	if (kept)
		list_for_each_entry(holder, &kept->holders, node)
			if (holder->reg == reg)
				return holder;
	return NULL;
}

static struct iba_registration *attach(IB_HANDLE service)
{
	struct iba_registration *reg;

	lockdep_assert_held(&join_mutex);
	rcu_read_lock();
	reg = iba_registration_lookup(service);
	if (reg)
		WRITE_ONCE(reg->attached, true);
	rcu_read_unlock();
	return reg;
}

/* Under join_mutex, so the answer stays true. */
static FSTATUS holder_check(const struct iba_holder *holder)
{
	struct iba_kept *kept;
	bool others, own;

	mutex_lock(&kept_mutex);
	kept = kept_find(&holder->name);
	own = holder_find(kept, holder->reg);
	others = kept && !own && !list_empty(&kept->holders);
	mutex_unlock(&kept_mutex);

	if (holder->name.kind->shared ? own : others)
		return FDUPLICATE;
	if (own || holder_count < IBA_SA_MAX_KEPT)
		return FSUCCESS;
	pr_warn_ratelimited("%s: a %s is refused, since IBA_SA_MAX_KEPT (%u) are kept\n",
			    holder->reg->owner.name, holder->name.kind->noun, IBA_SA_MAX_KEPT);
	return FINSUFFICIENT_RESOURCES;
}

/* Takes @spare over. A registration's new holder of a record replaces its old one. */
static void holder_link(struct iba_holder *holder, struct iba_kept *spare)
{
	struct iba_holder *old;
	struct iba_kept *kept;

	mutex_lock(&kept_mutex);
	kept = kept_find(&holder->name);
	if (kept) {
		kfree(spare);
	} else {
		kept = spare;
		kept->name = holder->name;
		kept->status = FPENDING;
		INIT_LIST_HEAD(&kept->holders);
		INIT_LIST_HEAD(&kept->leavers);
		INIT_DELAYED_WORK(&kept->work, kept_work);
		list_add_tail(&kept->node, &records);
		hash_add(records_by_id, &kept->hash, kept->name.id);
	}
	old = holder_find(kept, holder->reg);
	if (old) {
		list_del(&old->node);
		kvfree(old);
	} else {
		holder_count++;
	}
	if (!holder->name.kind->shared)
		kept_outdate(kept, 0);
	holder->told = FPENDING;
	list_add_tail(&holder->node, &kept->holders);
	kept_wake(kept);
	mutex_unlock(&kept_mutex);
}

static FSTATUS holder_start(IB_HANDLE service, struct iba_holder *holder)
{
	const struct iba_kept_kind *kind = holder->name.kind;
	struct iba_gsi_port_info port;
	struct iba_kept *spare;
	FSTATUS status;

	holder->reg = attach(service);
	if (!holder->reg)
		return FINVALID_PARAMETER;
	holder->context = holder->reg->attr.context;
	if (iba_gsi_query_port(holder->name.port_guid, &port, sizeof(port)) != FSUCCESS)
		return FNOT_FOUND;
	if (port.link == IBA_GSI_LINK_ROCE)
		return FINVALID_OPERATION;
	status = holder_check(holder) ?: iba_sa_own_open();
	if (status != FSUCCESS)
		return status;

	/* Closing cannot be done in a callback, so nothing may fail after opening. */
	spare = kzalloc(sizeof(*spare), GFP_KERNEL);
	if (!spare)
		return FINSUFFICIENT_RESOURCES;
	status = kind->open ? kind->open(holder, &port) : FSUCCESS;
	if (status == FSUCCESS)
		holder_link(holder, spare);
	else
		kfree(spare);
	return status;
}

/* Takes over a holder whose name, refresh_ms and tell are set, even if it fails. Sleeps. */
FSTATUS iba_kept_join(IB_HANDLE service, struct iba_holder *holder)
{
	FSTATUS status;

	mutex_lock(&join_mutex);
	status = holder_start(service, holder);
	mutex_unlock(&join_mutex);
	if (status != FSUCCESS)
		kvfree(holder);
	return status;
}

static void holder_give_up(struct iba_timer *timer)
{
	complete(&container_of(timer, struct iba_holder, patience)->released);
}

static void holder_unlink(struct iba_holder *holder, struct iba_kept *kept,
			  struct list_head *leaving)
{
	lockdep_assert_held(&join_mutex);
	lockdep_assert_held(&kept_mutex);
	holder_count--;
	init_completion(&holder->released);
	iba_timer_init(&holder->patience, iba_gsi_wheel, holder_give_up);
	iba_timer_arm(&holder->patience, iba_wheel_now() + LEAVE_MS * USEC_PER_MSEC);
	list_move_tail(&holder->node, &kept->leavers);
	list_add_tail(&holder->leaving, leaving);
	kept_wake(kept);
}

/* With no lock held, since closing waits for a consumer. */
static void holders_end(struct list_head *leaving)
{
	struct iba_holder *holder, *next;

	list_for_each_entry_safe(holder, next, leaving, leaving) {
		if (holder->name.kind->close)
			holder->name.kind->close(holder);
		iba_wait(&holder->released);
		iba_timer_cancel_sync(&holder->patience);
		mutex_lock(&kept_mutex);
		list_del(&holder->node);
		mutex_unlock(&kept_mutex);
		kvfree(holder);
	}
}

FSTATUS iba_kept_leave_one(IB_HANDLE service, const struct iba_kept_name *name)
{
	struct iba_registration *reg;
	struct iba_holder *holder;
	struct iba_kept *kept;
	LIST_HEAD(leaving);

	mutex_lock(&join_mutex);
	reg = attach(service);
	mutex_lock(&kept_mutex);
	kept = kept_find(name);
	holder = holder_find(kept, reg);
	if (holder) {
		holder_unlink(holder, kept, &leaving);
		atomic_inc(&reg->detaching);
	}
	mutex_unlock(&kept_mutex);
	mutex_unlock(&join_mutex);

	if (!holder)
		return reg ? FNOT_FOUND : FINVALID_PARAMETER;
	holders_end(&leaving);
	/* The registration may be gone at once, but waking uses only the address. */
	if (atomic_dec_and_test(&reg->detaching))
		wake_up_var(&reg->detaching);
	return FSUCCESS;
}

/* Ends all that @reg holds, which can join no more. NULL stands for every registration. */
void iba_kept_leave(struct iba_registration *reg)
{
	struct iba_holder *holder, *next;
	struct iba_kept *kept;
	LIST_HEAD(leaving);

	mutex_lock(&join_mutex);
	mutex_lock(&kept_mutex);
	list_for_each_entry(kept, &records, node)
		list_for_each_entry_safe(holder, next, &kept->holders, node)
			if (!reg || holder->reg == reg)
				holder_unlink(holder, kept, &leaving);
	mutex_unlock(&kept_mutex);
	mutex_unlock(&join_mutex);
	holders_end(&leaving);
	/* One that another task is ending may still be in its callback. */
	if (reg)
		wait_var_event(&reg->detaching, !atomic_read(&reg->detaching));
}

/* After any event, the SA may be another one, or may have dropped what the port had stored. */
void iba_kept_port_changed(u64 port_guid, enum iba_gsi_event event)
{
	struct iba_holder *holder;
	struct iba_kept *kept;

	mutex_lock(&kept_mutex);
	list_for_each_entry(kept, &records, node) {
		if (kept->name.port_guid != port_guid)
			continue;
		list_for_each_entry(holder, &kept->holders, node) {
			holder->told = FPENDING;
			if (event == IBA_GSI_EVENT_REREGISTER)
				WRITE_ONCE(holder->restarts, holder->restarts + 1);
		}
		/* It may be in a long wait for an SA that has gone. */
		if (kept->query && !kept->removing)
			iba_sa_own_cancel(IBA_SA_KEEPING, kept->query);
		kept_outdate(kept, SETTLE_MS);
		kept_wake(kept);
	}
	mutex_unlock(&kept_mutex);
}

/* No holder and no query is left. Destroying the workqueue waits for the records to be freed. */
void iba_kept_exit(void)
{
	struct iba_kept *kept, *next;

	mutex_lock(&kept_mutex);
	list_for_each_entry_safe(kept, next, &records, node) {
		kept_unlink(kept);
		kept_wake(kept);
	}
	mutex_unlock(&kept_mutex);
}
