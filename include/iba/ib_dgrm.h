/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Datagrams: a list of buffers with an address.
 */
#ifndef _IBA_IB_DGRM_H
#define _IBA_IB_DGRM_H

#include <iba/ib_mad.h>
#include <iba/ib_status.h>
#include <iba/ib_types.h>

/**
 * struct _IBT_BUFFER - one piece of a datagram (IBT_BUFFER)
 * @pNextBuffer: the next piece, or NULL
 * @pData: the bytes; a consumer may point this at its own memory
 * @ByteCount: bytes to send, or bytes received
 */
struct _IBT_BUFFER {
	struct _IBT_BUFFER *pNextBuffer;
	void *pData;
	uint32 ByteCount;
};

typedef struct _IBT_BUFFER IBT_BUFFER, *PIBT_BUFFER;

/**
 * struct _IBT_ELEMENT - a datagram without its address (IBT_ELEMENT)
 * @pNextElement: the next datagram of a list, or NULL
 * @pBufferList: the first buffer
 * @pContext: the consumer's; starts out pointing at the pool's context bytes
 * @RecvByteCount: bytes received, GRH included
 * @Status: how sending ended
 */
struct _IBT_ELEMENT {
	struct _IBT_ELEMENT *pNextElement;
	IBT_BUFFER *pBufferList;
	void *pContext;
	uint32 RecvByteCount;
	FSTATUS Status;
};

typedef struct _IBT_ELEMENT IBT_ELEMENT, *PIBT_ELEMENT;
typedef struct _IBT_ELEMENT IBT_MSG_ELEMENT, *PIBT_MSG_ELEMENT;

/**
 * struct _IBT_DGRM_ELEMENT - a datagram (IBT_DGRM_ELEMENT)
 * @Element: link, buffers and status; cast its link to reach the next datagram
 * @RemoteQP: the remote queue pair; 0 means 1
 * @RemoteQKey: ignored when sending: Linux always uses the well-known key
 * @PortGuid: the local port
 * @RemoteLID: the remote port; 32 bits wide, for Omni-Path
 * @ServiceLevel: 0 to 15, or to 31 on Omni-Path
 * @PathBits: the low bits of the local LID
 * @StaticRate: an IB_STATIC_RATE
 * @PkeyIndex: index in the local port's P_Key table
 * @GlobalRoute: there is a GRH, described by @GRHInfo
 * @TotalRecvSize: on the first received element, the sum of the list's RecvByteCount
 * @Allocated: it is out of its pool
 * @OnRecvQ: it is being received
 * @OnSendQ: it is being sent
 * @reserved: unused
 * @GRHInfo: the global route
 *
 * The address is in host order. On a received datagram it is that of the reply.
 * The three state bits are for display: the module never acts on them.
 */
struct _IBT_DGRM_ELEMENT {
	IBT_ELEMENT Element;
	uint32 RemoteQP;
	uint32 RemoteQKey;
	uint64 PortGuid;
	STL_LID RemoteLID;
	uint8 ServiceLevel;
	uint8 PathBits;
	uint8 StaticRate;
	uint16 PkeyIndex;
	boolean GlobalRoute;
	uint32 TotalRecvSize;
	uint8 Allocated:1;
	uint8 OnRecvQ:1;
	uint8 OnSendQ:1;
	uint8 reserved:5;
	IB_GLOBAL_ROUTE_INFO GRHInfo;
};

typedef struct _IBT_DGRM_ELEMENT IBT_DGRM_ELEMENT;

static_assert(offsetof(IBT_DGRM_ELEMENT, Element) == 0);

/**
 * struct iba_pool_policy - how a growable pool manages itself
 * @low_water: grow whenever fewer elements than this are free
 * @max: never grow past this total
 * @increment: elements to add at a time
 * @idle_ms: give back growth that went unused for this long; 0 keeps it
 */
struct iba_pool_policy {
	u32 low_water;
	u32 max;
	u32 increment;
	u32 idle_ms;
};

/**
 * GsiDgrmAddrCopy() - give a datagram the address of another
 * @to: the datagram to address
 * @from: the one to copy; if it was received, @to becomes a reply to it
 */
static inline void GsiDgrmAddrCopy(IBT_DGRM_ELEMENT *to, const IBT_DGRM_ELEMENT *from)
{
	to->RemoteQP = from->RemoteQP;
	to->RemoteQKey = from->RemoteQKey;
	to->PortGuid = from->PortGuid;
	to->RemoteLID = from->RemoteLID;
	to->ServiceLevel = from->ServiceLevel;
	to->PathBits = from->PathBits;
	to->StaticRate = from->StaticRate;
	to->PkeyIndex = from->PkeyIndex;
	to->GlobalRoute = from->GlobalRoute;
	to->GRHInfo = from->GRHInfo;
}

/**
 * GsiDgrmGetSendMad() - find the MAD in a datagram to be sent
 * @dgrm: an element of a consumer's pool
 *
 * Return: Its first buffer.
 */
static inline MAD *GsiDgrmGetSendMad(const IBT_DGRM_ELEMENT *dgrm)
{
	return dgrm->Element.pBufferList->pData;
}

/**
 * GsiDgrmGetRecvGrh() - find the GRH in a received datagram
 * @dgrm: a received element
 *
 * Return: Its first buffer: in host order with GlobalRoute, zero without.
 */
static inline IB_GRH *GsiDgrmGetRecvGrh(const IBT_DGRM_ELEMENT *dgrm)
{
	return dgrm->Element.pBufferList->pData;
}

/**
 * GsiDgrmGetRecvMad() - find the MAD in a received datagram
 * @dgrm: a received element
 *
 * Return: Its second buffer.
 */
static inline MAD *GsiDgrmGetRecvMad(const IBT_DGRM_ELEMENT *dgrm)
{
	return dgrm->Element.pBufferList->pNextBuffer->pData;
}

/**
 * GsiDgrmGetRecvMadByteCount() - measure the MAD in a received datagram
 * @dgrm: a received element
 *
 * Return: 256 on InfiniBand, the received length on Omni-Path.
 */
static inline uint32 GsiDgrmGetRecvMadByteCount(const IBT_DGRM_ELEMENT *dgrm)
{
	return dgrm->Element.pBufferList->pNextBuffer->ByteCount;
}

#endif /* _IBA_IB_DGRM_H */
