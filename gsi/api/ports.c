// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls that describe ports and read counters.
 */
#include <linux/export.h>
#include <linux/rculist.h>

#include "gsi/api/status.h"
#include "gsi/base/stats.h"
#include "gsi/link/port.h"

/**
 * iba_gsi_query_ports() - list the ports that the module serves
 * @ports: receives them, oldest first; may be NULL if @count points at 0
 * @entry_size: sizeof(struct iba_gsi_port_info)
 * @count: the room at @ports; set to the number of ports, even if that is more
 *
 * Context: Any.
 * Return: %FSUCCESS, %FOVERRUN if only the first ones fitted, or %FINVALID_PARAMETER.
 */
FSTATUS iba_gsi_query_ports(struct iba_gsi_port_info *ports, size_t entry_size, u32 *count)
{
	struct iba_port *port;
	u32 room, n = 0;

	if (!count || (*count && !ports) || entry_size != sizeof(*ports))
		return FINVALID_PARAMETER;
	room = *count;

	rcu_read_lock();
	list_for_each_entry_rcu(port, &iba_ports, node) {
		if (n < room)
			iba_port_read_info(port, &ports[n]);
		n++;
	}
	rcu_read_unlock();
	*count = n;
	return n > room ? FOVERRUN : FSUCCESS;
}
EXPORT_SYMBOL(iba_gsi_query_ports);

/**
 * iba_gsi_query_port() - describe one port
 * @guid: the port
 * @info: receives the description
 * @size: sizeof(struct iba_gsi_port_info)
 *
 * Context: Any.
 * Return: %FSUCCESS, %FNOT_FOUND or %FINVALID_PARAMETER.
 */
FSTATUS iba_gsi_query_port(u64 guid, struct iba_gsi_port_info *info, size_t size)
{
	struct iba_port *port;

	if (!info || size != sizeof(*info))
		return FINVALID_PARAMETER;

	rcu_read_lock();
	port = iba_port_find(guid);
	if (port)
		iba_port_read_info(port, info);
	rcu_read_unlock();
	return port ? FSUCCESS : FNOT_FOUND;
}
EXPORT_SYMBOL(iba_gsi_query_port);

/**
 * iba_gsi_pkey_index() - find a partition in a port's P_Key table
 * @port_guid: the port
 * @pkey: the partition's P_Key, with or without the membership bit
 * @index: receives the PkeyIndex of its full membership, or else of its limited one
 *
 * The subnet manager can move a P_Key, which gives %IBA_GSI_EVENT_PKEY_CHANGE.
 *
 * Context: Any.
 * Return: %FSUCCESS; %FNOT_FOUND if there is no such port, or it is not in the
 * partition; or %FINVALID_PARAMETER.
 */
FSTATUS iba_gsi_pkey_index(u64 port_guid, u16 pkey, u16 *index)
{
	struct iba_port *port;
	bool found;

	if (!index || !iba_partition(pkey))
		return FINVALID_PARAMETER;

	rcu_read_lock();
	port = iba_port_find(port_guid);
	found = port && !ib_find_cached_pkey(port->device, port->num, pkey, index);
	rcu_read_unlock();
	return found ? FSUCCESS : FNOT_FOUND;
}
EXPORT_SYMBOL(iba_gsi_pkey_index);

/**
 * iba_gsi_pkey_at() - read an entry of a port's P_Key table
 * @port_guid: the port
 * @index: such as the PkeyIndex of a received datagram
 * @pkey: receives the P_Key. Its membership bit is this port's, not a sender's.
 *
 * Context: Any.
 * Return: %FSUCCESS; %FNOT_FOUND if there is no such port, or the entry is empty or
 * past the table's end; or %FINVALID_PARAMETER.
 */
FSTATUS iba_gsi_pkey_at(u64 port_guid, u16 index, u16 *pkey)
{
	struct iba_port *port;
	u16 entry = 0;

	if (!pkey)
		return FINVALID_PARAMETER;

	rcu_read_lock();
	port = iba_port_find(port_guid);
	if (port)
		ib_get_cached_pkey(port->device, port->num, index, &entry);
	rcu_read_unlock();
	if (!iba_partition(entry))
		return FNOT_FOUND;
	*pkey = entry;
	return FSUCCESS;
}
EXPORT_SYMBOL(iba_gsi_pkey_at);

/**
 * iba_gsi_read_counter() - read one of the module's counters
 * @name: as the debugfs file "counters" lists it, such as "drop_queue_full"
 * @value: receives the total of all ports since the module was loaded
 *
 * Context: Any.
 * Return: %FSUCCESS, %FNOT_FOUND or %FINVALID_PARAMETER.
 */
FSTATUS iba_gsi_read_counter(const char *name, u64 *value)
{
	if (!name || !value)
		return FINVALID_PARAMETER;
	return iba_fstatus_from_errno(iba_counter_read(name, value));
}
EXPORT_SYMBOL(iba_gsi_read_counter);
