// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Port events on their way to a registration's callback.
 *
 * None is lost, yet a callback that is stuck does not make them pile up: an event
 * replaces a waiting one of its kind, and a removal all that waits about that port.
 */
#include <linux/slab.h>

#include "gsi/agent/registration.h"

struct iba_news {
	struct list_head node;
	enum iba_gsi_event event;
	struct iba_gsi_port_info port;
};

/* Returns false if @event is not worth telling, since the port's arrival was never told. */
static bool drop_outdated(struct iba_registration *reg, u64 guid, enum iba_gsi_event event)
{
	struct iba_news *news, *next;
	bool added;

	list_for_each_entry_safe_reverse(news, next, &reg->news, node) {
		if (news->port.guid != guid)
			continue;
		/* What came before is about an earlier port with this GUID. */
		if (news->event == IBA_GSI_EVENT_PORT_REMOVED)
			break;
		if (news->event != event && event != IBA_GSI_EVENT_PORT_REMOVED)
			continue;
		added = news->event == IBA_GSI_EVENT_PORT_ADDED;
		list_del(&news->node);
		kfree(news);
		if (added)
			return false;
	}
	return true;
}

/* Under the registry's mutex. */
void iba_news_add(struct iba_registration *reg, enum iba_gsi_event event,
		  const struct iba_gsi_port_info *port)
{
	struct iba_news *news = kmalloc(sizeof(*news), GFP_KERNEL | __GFP_NOFAIL);

	*news = (struct iba_news){ .event = event, .port = *port };
	mutex_lock(&reg->news_mutex);
	if (drop_outdated(reg, port->guid, event))
		list_add_tail(&news->node, &reg->news);
	else
		kfree(news);
	mutex_unlock(&reg->news_mutex);
	iba_registration_wake(reg);
}

/* In the worker. */
void iba_news_tell(struct iba_registration *reg)
{
	struct iba_news *news;

	while (!list_empty(&reg->news)) {
		mutex_lock(&reg->news_mutex);
		news = list_first_entry_or_null(&reg->news, struct iba_news, node);
		if (news)
			list_del(&news->node);
		mutex_unlock(&reg->news_mutex);

		if (news && !READ_ONCE(reg->leaving))
			reg->attr.port_event(reg->attr.context, news->event, &news->port);
		kfree(news);
		iba_ration_step(&reg->ration, &reg->leaving);
	}
}
