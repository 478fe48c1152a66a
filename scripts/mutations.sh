#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Show that the suites notice broken code. Each mutation is made in a copy of the
# checkout, where its suite must still build, and then fail. FILTER is a glob of
# their names. That the same suites pass without it is shown by "make kunit".

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/expect.sh"

# mutation NAME SUITE FILE SED_SCRIPT
mutation() {
	local cause

	# shellcheck disable=SC2053
	[[ $1 = ${FILTER:-*} ]] || return 0
	sed "$4" "$TOP/$3" >"$3"
	! cmp -s "$TOP/$3" "$3" || die "the mutation '$1' no longer changes $3"
	expect "$1" failure "^FAIL [^ ]+ ($2_test|shutdown)" make kunit FILTER="$2" TIMEOUT=90
	cause=$(grep -m 1 ^FAIL <<<"$OUTPUT") && echo "     ${cause#FAIL * }"
	cp "$TOP/$3" "$3"
}

copy=$(checkout_cache)/mutations
rm -rf "$copy"
copy_sources "$copy"
cd "$copy"
# An earlier run may have been stopped with a mutation built.
touch {gsi,gsi/*,pool,wheel,fifo}/*.[ch]

mutation "lock: a pool's get takes none" pool_random pool/freelist.c \
	'/^int iba_pool_get/,/^}/{/spin_/d; /unsigned long flags/d}'
mutation "lock: cancelling a timer takes none" wheel wheel/wheel.c \
	'/^bool iba_timer_cancel(/,/^}/{/spin_/d; /unsigned long flags/d}'
mutation "lock: a keyed event's callback lacks its owner's" complib wheel/keyed.c \
	'/spin_\(un\)\?lock(owner_lock)/d'

mutation "bound: one segment past the window is taken" rmpp_fuzz gsi/rmpp/rmpp_rx.c \
	's/segment > rx->window_last)/segment > rx->window_last + 1)/'
mutation "bound: a segment may be shorter than it says" protocol gsi/rmpp/transfer_rx.c \
	's/arrival->length < RMPP_GS_HDRSIZE + payload/false/'
mutation "bound: a message may end at another length than announced" protocol gsi/rmpp/transfer_rx.c \
	's/if (!rx->announced)/if (true)/'
mutation "bound: a last segment may lack its class header" coalesce gsi/api/coalesce.c \
	's/last_share < class_header/false/'
mutation "bound: any source may answer" request gsi/xact/xact.c \
	's/!iba_dest_answers(.*from)/false/'

mutation "reference: a registration drops one too many on its queue" event gsi/agent/registry.c \
	's/iba_eq_get(attr->eq);/{}/'
mutation "reference: a sent packet keeps its address handle" received gsi/link/mad.c \
	'/^static void mad_sent/,/^}/{/iba_ah_put/d}'
mutation "reference: a reassembly keeps its peer" rmpp_recv gsi/rmpp/transfer_rx.c \
	'/iba_peer_put(&rx->peer->peer)/d'

mutation "flow: no credit is kept in reserve" sched_rules gsi/sched/turn.c \
	's|limit / RESERVE + ||'
mutation "flow: a lender is not charged" sched_rules gsi/sched/turn.c \
	'/lender->used\[resource\] += amount/s/amount/0/'
mutation "flow: a loss leaves the window as it is" sched_load gsi/sched/pace.c \
	's/iba_window_lose(.*);//'
mutation "flow: probes do not back off" sched_rules gsi/sched/rtt.h \
	's/return backoff + .*/return backoff;/'
mutation "flow: no read overtakes" sched_load gsi/sched/pace.c \
	's/queue->overtake = .*/queue->overtake = false;/'
mutation "flow: queued retries keep their places" sched_load gsi/sched/pace.c \
	's/< client->held\[IBA_PLACES\]/< 1/'
mutation "flow: a stopped request wakes no queue" sched_mix gsi/sched/pace.c \
	'/^void iba_request_stop/,/^}/{/pace_wake/d}'
mutation "flow: patience runs out without silence" sched_rules gsi/sched/pace.c \
	's/left = request_patience_left(request);/left = 0;/'
mutation "flow: a try times out behind requests that are answered" sched_rules gsi/sched/pace.c \
	's/pace->answered_seq < request->seq/false/'

mutation "transport: a Set gets a new TID too" xact gsi/xact/xact.c \
	's/xact->spent && xact->request.read/xact->spent/'
mutation "transport: a broken response leaves its TID in use" xact gsi/xact/xact.c \
	'/xact->spent |= !!err;/d'
mutation "transport: a post's data is no part of its identity" xact gsi/xact/posted.c \
	's/siphash(bytes, length/siphash(bytes, min(length, 16U)/'
mutation "transport: a flushed send fails" qp_recovery gsi/link/ring.c \
	's/wc->status == IB_WC_WR_FLUSH_ERR && !slot->suspect/false/'
mutation "transport: a refused send succeeds" qp_recovery gsi/link/ring.c \
	's/^\tslot_finish(qp, slot, -EIO);/\tslot_finish(qp, slot, 0);/'
mutation "transport: a broken queue pair is replaced, not reset" qp_recovery gsi/link/qp.c \
	's/qp_move(qp, IB_QPS_RESET, 0)/-EIO/'

mutation "serving: a request expires while its repeat waits" once gsi/agent/once.c \
	's/if (waiting && /if (false \&\& /'
mutation "serving: Busy leaves a transfer's record in force" once gsi/rmpp/record.c \
	's/record->refused = true/record->refused = false/'
mutation "serving: any entry proves full membership" serve gsi/link/address.c \
	's/if (pkey & IBA_PKEY_FULL || /if (false \&\& /; s/ || best != pkey//'
mutation "serving: a caller keeps its turn" serve gsi/agent/inbox.c \
	's/list_move_tail(&caller->turn/list_move(\&caller->turn/'
mutation "serving: callbacks never rest" citizen gsi/agent/ration.c \
	's/rest_until(ration->paid_at/rest_until(0/'

mutation "byte order: the window of an ACK" rmpp_send gsi/rmpp/transfer_tx.c \
	's/be32_to_cpu(head->rmpp.paylen_newwin)/(__force u32)head->rmpp.paylen_newwin/'
mutation "byte order: the Q_Key of a redirect" query gsi/xact/redirect.c \
	's/be32_to_cpu(info.redirect_qkey)/(__force u32)info.redirect_qkey/'
mutation "byte order: the SM_Key of a query" sa_helpers gsi/client/sa.c \
	's/cpu_to_be64(request->sm_key)/(__force __be64)request->sm_key/'
expect_summary
