/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The General Services Interface, source-compatible with IbAccess.
 *
 * Each function is documented at its definition. One that is given a NULL
 * output pointer, or a handle that is NULL, of the wrong kind or no longer
 * live, returns FINVALID_PARAMETER, or 0 if it returns a count.
 */
#ifndef _IBA_IB_GSI_H
#define _IBA_IB_GSI_H

#include <iba/ib_dgrm.h>
#include <iba/ib_mad.h>
#include <iba/ib_status.h>
#include <iba/ib_types.h>

/* What a registration receives besides the responses to its own requests. */
typedef enum _GSI_REGISTRATION_FLAGS {
	GSI_REGISTER_NONE		= 0,
	GSI_REGISTER_RESPONDER		= 1,	/* all but Traps and Reports */
	GSI_REGISTER_TRAP_PROCESSOR	= 2,
	GSI_REGISTER_REPORT_PROCESSOR	= 4,
} GSI_REGISTRATION_FLAGS;

#define GSI_IS_RESPONDER(flags)		(!!((flags) & GSI_REGISTER_RESPONDER))
#define GSI_IS_TRAP_PROCESSOR(flags)	(!!((flags) & GSI_REGISTER_TRAP_PROCESSOR))
#define GSI_IS_REPORT_PROCESSOR(flags)	(!!((flags) & GSI_REGISTER_REPORT_PROCESSOR))

/**
 * typedef GSI_SEND_COMPLETION_CALLBACK - every element of a post has left or failed
 * @context: as registered
 * @list: the head of the posted list, which is the consumer's again; each
 *	Element.Status tells how that element fared
 *
 * Context: Process context with no lock held. May sleep and may post.
 */
typedef void GSI_SEND_COMPLETION_CALLBACK(void *context, IBT_DGRM_ELEMENT *list);

/**
 * typedef GSI_RECEIVE_CALLBACK - a message has arrived
 * @context: as registered
 * @list: the message: one element, or one for each RMPP segment
 *
 * Context: Process context with no lock held. May sleep and may post.
 * Return: %FPENDING to keep @list until iba_gsi_dgrm_pool_put(); %FREJECT or
 * %FNOT_FOUND to pass a request to the next responder; %FCOMPLETED, or anything
 * else, when done with it.
 */
typedef FSTATUS GSI_RECEIVE_CALLBACK(void *context, IBT_DGRM_ELEMENT *list);

/* These sleep. */
FSTATUS iba_gsi_register_class(uint8 mgmt_class, uint8 class_version,
			       GSI_REGISTRATION_FLAGS flags, boolean sar, void *context,
			       GSI_SEND_COMPLETION_CALLBACK *send_done,
			       GSI_RECEIVE_CALLBACK *receive, IB_HANDLE *service);
FSTATUS iba_gsi_deregister_class(IB_HANDLE service);
FSTATUS iba_gsi_create_dgrm_pool(IB_HANDLE service, uint32 elements,
				 uint32 buffers_per_element, uint32 sizes[],
				 uint32 context_size, IB_HANDLE *pool);
FSTATUS iba_gsi_create_growable_dgrm_pool(IB_HANDLE service, uint32 elements,
					  uint32 buffers_per_element, uint32 sizes[],
					  uint32 context_size, IB_HANDLE *pool);
FSTATUS iba_gsi_destroy_dgrm_pool(IB_HANDLE pool);
FSTATUS iba_gsi_dgrm_pool_grow(IB_HANDLE pool, uint32 elements);

/* These are safe in any context, hard IRQ included. */
FSTATUS iba_gsi_dgrm_pool_get(IB_HANDLE pool, uint32 *count, IBT_DGRM_ELEMENT **list);
FSTATUS iba_gsi_dgrm_pool_put(IBT_DGRM_ELEMENT *list);
uint32 iba_gsi_dgrm_pool_count(IB_HANDLE pool);
uint32 iba_gsi_dgrm_pool_total(IB_HANDLE pool);
void iba_gsi_dgrm_pool_grow_as_needed(IB_HANDLE pool, uint32 low_water, uint32 max,
				      uint32 increment);
FSTATUS iba_gsi_dgrm_pool_set_policy(IB_HANDLE pool, const struct iba_pool_policy *policy);
FSTATUS iba_gsi_post_send(IB_HANDLE service, IBT_DGRM_ELEMENT *list);
uint32 iba_gsi_dgrm_len(IBT_DGRM_ELEMENT *list, uint32 class_header_size);
uint32 iba_gsi_coalesce_dgrm(IBT_DGRM_ELEMENT *list, uint8 **buffer, uint32 class_header_size);

/* This sleeps only with IBA_MEM_FLAG_PREEMPTABLE. */
uint32 iba_gsi_coalesce_dgrm2(IBT_DGRM_ELEMENT *list, uint8 **buffer, uint32 class_header_size,
			      uint32 mem_flags);

/* Function types, for consumers that call through a table. */
typedef typeof(iba_gsi_register_class) GSI_REGISTER_CLASS;
typedef typeof(iba_gsi_deregister_class) GSI_DEREGISTER_CLASS;
typedef typeof(iba_gsi_create_dgrm_pool) GSI_CREATE_DGRM_POOL;
typedef typeof(iba_gsi_create_growable_dgrm_pool) GSI_CREATE_GROWABLE_DGRM_POOL;
typedef typeof(iba_gsi_destroy_dgrm_pool) GSI_DESTROY_DGRM_POOL;
typedef typeof(iba_gsi_dgrm_pool_get) GSI_DGRM_POOL_GET;
typedef typeof(iba_gsi_dgrm_pool_put) GSI_DGRM_POOL_PUT;
typedef typeof(iba_gsi_dgrm_pool_count) GSI_DGRM_POOL_COUNT;
typedef typeof(iba_gsi_dgrm_pool_total) GSI_DGRM_POOL_TOTAL;
typedef typeof(iba_gsi_dgrm_pool_grow) GSI_DGRM_POOL_GROW;
typedef typeof(iba_gsi_dgrm_pool_grow_as_needed) GSI_DGRM_POOL_GROW_AS_NEEDED;
typedef typeof(iba_gsi_post_send) GSI_POST_SEND_DGRM;
typedef typeof(iba_gsi_dgrm_len) GSI_DGRM_LEN;
typedef typeof(iba_gsi_coalesce_dgrm) GSI_COALESCE_DGRM;
typedef typeof(iba_gsi_coalesce_dgrm2) GSI_COALESCE_DGRM2;

#endif /* _IBA_IB_GSI_H */
