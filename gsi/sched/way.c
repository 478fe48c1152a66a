// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Getting a source its address handle, without holding up any other source.
 */
#include "gsi/sched/way.h"

/*
 * In the turn of @source. Returns a handle that is ready; or NULL, and the source
 * waits for one; or why @send must fail, which has been counted.
 */
struct iba_ah *iba_source_route(struct iba_source *source, struct iba_port *port,
				const struct iba_send *send)
{
	const struct iba_route *route = &send->addr.route;
	struct iba_ah *ah = iba_ah_find(port, route, send->serial);
	int err;

	if (likely(ah && ah->ib))
		return ah;
	if (!ah) {
		if (!iba_source_prepare(source))
			return NULL;
		ah = iba_ah_create(port, route, false);
	}
	err = IS_ERR(ah) ? PTR_ERR(ah) : ah->err;
	if (!err) {
		iba_source_park(source, &ah->sources);
		return NULL;
	}
	/* It is preparing no longer. */
	iba_source_stop(source);
	iba_packet_drop(port, route, &send->head, IBA_DROP_NO_ROUTE);
	return ERR_PTR(err);
}

/* Those that waited for one address handle, and so all go to one peer. The oldest comes first. */
void iba_sources_resume(struct list_head *sources)
{
	while (!list_empty(sources))
		iba_source_resume(list_last_entry(sources, struct iba_source, node));
}
