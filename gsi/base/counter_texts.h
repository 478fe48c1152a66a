/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The name and meaning of each counter, for stats.c and the tests.
 */
#ifndef _GSI_BASE_COUNTER_TEXTS_H
#define _GSI_BASE_COUNTER_TEXTS_H

#include "gsi/base/stats.h"

static const struct {
	const char *name;
	const char *meaning;
} iba_counter_texts[IBA_NR_COUNTERS] = {
	[IBA_POSTED] = { "posted", "datagrams and queries accepted for sending" },
	[IBA_PACKETS_SENT] = { "packets_sent", "packets handed to a queue pair" },
	[IBA_PACKETS_RECEIVED] = { "packets_received", "packets that reached the module" },
	[IBA_DELIVERED] = { "delivered", "messages given to a consumer" },
	[IBA_RETRANSMITS] = { "retransmits", "RMPP segments sent again" },
	[IBA_OVERDUE] = { "requests_overdue", "requests not answered within their peer's RTO" },
	[IBA_UNANSWERED] = {
		"requests_unanswered", "posted requests that got no response in time" },
	[IBA_QUERY_RETRIES] = { "query_retries", "tries of a query after its first" },
	[IBA_QUERY_REDIRECTS] = { "query_redirects", "redirects that a query followed" },
	[IBA_QUERY_TIMEOUTS] = { "query_timeouts", "queries that ran out of tries" },
	[IBA_ABORTS_SENT] = { "rmpp_aborts_sent", "STOP and ABORT packets sent" },
	[IBA_ABORTS_RECEIVED] = {
		"rmpp_aborts_received", "transfers that a peer stopped or aborted" },
	[IBA_REQUESTS_REPEATED] = {
		"requests_repeated", "repeats that at_most_once kept from a callback" },
	[IBA_QP_RECOVERIES] = {
		"qp_recoveries", "restarts of a queue pair after an error or a P_Key change" },
	[IBA_QP_FALLBACKS] = {
		"qp_fallbacks", "times that no queue pair could be had, and QP1 stood in" },
	[IBA_CAPTURE_LOST] = {
		"capture_lost", "packets left out of the capture because its reader was slow" },
	[IBA_REFUSE_ELEMENT] = {
		"refuse_element", "not out of a consumer's pool, or already posted" },
	[IBA_REFUSE_LENGTH] = { "refuse_length", "too short, too long, or with a bad buffer list" },
	[IBA_REFUSE_HEADER] = { "refuse_header", "wrong class, base version or method" },
	[IBA_REFUSE_ADDRESS] = { "refuse_address", "bad LID, SL, P_Key index, QP or GRH" },
	[IBA_REFUSE_IPV4] = {
		"refuse_ipv4", "a request from QP1 to an IPv4 GID, which ib_mad cannot match" },
	[IBA_REFUSE_PORT] = { "refuse_port", "the port is absent or not active" },
	[IBA_REFUSE_NO_MEMORY] = { "refuse_no_memory", "no memory to queue it" },
	[IBA_DROP_SHORT] = { "drop_short", "shorter than a MAD or its headers, or no MAD at all" },
	[IBA_DROP_NO_REQUEST] = { "drop_no_request", "a late, repeated or unasked response" },
	[IBA_DROP_WRONG_SOURCE] = {
		"drop_wrong_source", "a response from another port than was asked" },
	[IBA_DROP_NO_CONSUMER] = { "drop_no_consumer", "no registration took it" },
	[IBA_DROP_RMPP_INVALID] = { "drop_rmpp_invalid", "a packet that breaks the rules of RMPP" },
	[IBA_DROP_RMPP_STRAY] = { "drop_rmpp_stray", "an RMPP packet of no known transfer" },
	[IBA_DROP_RMPP_DUPLICATE] = { "drop_rmpp_duplicate", "a segment that had already arrived" },
	[IBA_DROP_RMPP_WINDOW] = { "drop_rmpp_window", "a segment beyond the window" },
	[IBA_DROP_RMPP_STALLED] = {
		"drop_rmpp_stalled", "a transfer that made no progress for too long" },
	[IBA_DROP_PEER_SILENT] = {
		"drop_peer_silent", "a queued request whose destination stayed silent" },
	[IBA_DROP_NO_ROUTE] = { "drop_no_route", "a send that had no address handle or P_Key" },
	[IBA_DROP_SEND_ERROR] = { "drop_send_error", "a packet that the driver failed to send" },
	[IBA_DROP_NO_MEMORY] = { "drop_no_memory", "a packet for which there was no memory" },
	[IBA_DROP_QUEUE_FULL] = {
		"drop_queue_full", "its sender has its share of the registration's queue" },
	[IBA_DROP_RECV_BYTES] = {
		"drop_max_recv_bytes", "the registration has reached max_recv_bytes" },
	[IBA_DROP_MESSAGE_BYTES] = {
		"drop_max_message_bytes", "the message passed max_message_bytes" },
	[IBA_DROP_REASSEMBLIES] = {
		"drop_max_reassemblies", "the port or peer has its share of max_reassemblies" },
	[IBA_DROP_REPLY_BYTES] = {
		"drop_max_reply_bytes", "its sender has its share of max_reply_bytes: told Busy" },
	[IBA_DROP_RECORD_BYTES] = {
		"drop_max_record_bytes", "its sender has its share of max_record_bytes" },
	[IBA_DROP_PARTITION] = {
		"drop_partition", "not from its partition, or from no proven full member" },
	[IBA_DROP_CONTROL] = {
		"drop_control", "too many ACKs, aborts and refusals wait to be sent" },
};

#endif /* _GSI_BASE_COUNTER_TEXTS_H */
