// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reading a consumer's message, and writing a packet of it.
 */
#include "gsi/link/port.h"
#include "gsi/link/send.h"

/* Copies part of a message as the consumer wrote it. */
void iba_buffers_copy(const IBT_BUFFER *buffer, void *to, u32 offset, u32 length)
{
	u32 step;

	for (; buffer && length; buffer = buffer->pNextBuffer) {
		if (offset >= buffer->ByteCount) {
			offset -= buffer->ByteCount;
			continue;
		}
		step = min(length, buffer->ByteCount - offset);
		memcpy(to, buffer->pData + offset, step);
		to += step;
		length -= step;
		offset = 0;
	}
}

/* Its length on the wire. */
u32 iba_packet_size(const struct iba_packet *packet, const struct iba_port *port)
{
	u32 size = packet->headers + packet->length;

	if (packet->head.mad.base_version != STL_BASE_VERSION)
		return IB_MAD_BLOCK_SIZE;
	/* The header for wide LIDs has no pad count, so hfi1 would cut an odd tail off. */
	if (packet->addr->route.lid >= be16_to_cpu(IB_MULTICAST_LID_BASE) ||
	    READ_ONCE(port->wide_lid))
		return round_up(size, 8);
	return size;
}

/* Writes all @size bytes, so nothing of an earlier packet in @to can leave. */
void iba_packet_write(const struct iba_packet *packet, void *to, u32 size)
{
	const u32 head = sizeof(packet->head);
	u32 end = packet->buffers ? max(head, packet->headers + packet->length) : head;

	*(struct iba_head *)to = packet->head;
	if (packet->headers > head)
		iba_buffers_copy(packet->buffers, to + head, head, packet->headers - head);
	if (packet->length)
		iba_buffers_copy(packet->buffers, to + packet->headers, packet->offset,
				 packet->length);
	if (size > end)
		memset(to + end, 0, size - end);
}

void iba_packet_drop(const struct iba_port *port, const struct iba_route *route,
		     const struct iba_head *head, enum iba_counter reason)
{
	const struct iba_dest dest = iba_route_dest(route);

	iba_drop(reason, port->guid, &dest, iba_head_tid(head));
}
