/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Managed queries: one request, retried as needed, and exactly one outcome.
 */
#ifndef _IBA_GSI_QUERY_H
#define _IBA_GSI_QUERY_H

#include <iba/ib_gsi.h>

/* What a NULL struct iba_gsi_query_attr stands for. A try to the SA may be given longer. */
#define IBA_GSI_QUERY_TIMEOUT_MS	1000
#define IBA_GSI_QUERY_RETRIES		4

#define IBA_GSI_QUERY_MAX_TIMEOUT_MS	600000
#define IBA_GSI_QUERY_MAX_RETRIES	1000
#define IBA_GSI_QUERY_MAX_REDIRECTS	4
/* The longest request that iba_gsi_query_start() copies. */
#define IBA_GSI_QUERY_MAX_COPY		65536

/**
 * struct iba_gsi_query_attr - how patient a query is
 * @size: not read, and need not be set
 * @timeout_ms: how long each try waits for its response; at least 1
 * @retries: how many tries may follow the first
 *
 * Before a retry the query pauses, still listening, for between half and all
 * of a time that starts at an eighth of @timeout_ms and doubles up to
 * @timeout_ms. A Busy status uses up a try; a redirect does not.
 */
struct iba_gsi_query_attr {
	u32 size;
	u32 timeout_ms;
	u32 retries;
};

/**
 * typedef iba_gsi_query_fn - gets the outcome of iba_gsi_query_start()
 * @context: as given there
 * @status: FSUCCESS, with a response whatever its MAD status; FTIMEOUT;
 *	FCANCELED; FDISCONNECT if the port was unplugged; FREJECT if the peer
 *	stopped or aborted a segmented request; FOVERRUN if the response passed
 *	a limit; FINSUFFICIENT_RESOURCES
 * @response: as a receive callback would get it, or NULL
 *
 * Context: Process context, in turn with the registration's other callbacks.
 * Return: FPENDING to keep @response and put it later; else the module puts it.
 */
typedef FSTATUS iba_gsi_query_fn(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response);

/**
 * struct iba_gsi_answer - the response to a blocking query, in one piece
 * @grh: the start of the memory; zero if the response had no GRH
 * @mad: the first segment's headers, then all the data
 * @length: the bytes at @mad, which may be fewer or more than sizeof(MAD)
 *
 * The byte order is that of a received datagram.
 */
struct iba_gsi_answer {
	IB_GRH *grh;
	MAD *mad;
	u32 length;
};

FSTATUS iba_gsi_query_start(IB_HANDLE service, const IBT_DGRM_ELEMENT *request,
			    const struct iba_gsi_query_attr *attr, iba_gsi_query_fn *done,
			    void *context, u32 *id);
FSTATUS iba_gsi_query_cancel(IB_HANDLE service, u32 id);
FSTATUS iba_gsi_query_wait(IB_HANDLE service, const IBT_DGRM_ELEMENT *request,
			   const struct iba_gsi_query_attr *attr, struct iba_gsi_answer *answer);

/**
 * iba_gsi_answer_free() - free what a blocking query returned
 * @answer: the answer; one from a query that failed is empty, and may be freed
 *
 * Context: Process context. May sleep.
 */
static inline void iba_gsi_answer_free(struct iba_gsi_answer *answer)
{
	MemoryDeallocate(answer->grh);
	*answer = (struct iba_gsi_answer){};
}

#endif /* _IBA_GSI_QUERY_H */
