// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The rig's messages: building them, checking them and keeping them.
 */
#include <linux/export.h>
#include <linux/hash.h>

#include "internal.h"

/* No two words of a message are equal, so a misplaced piece shows. */
static u64 pattern_word(size_t offset, u32 seed)
{
	u64 word = ((u64)seed << 32 | (offset + 1)) * GOLDEN_RATIO_64;

	return word ^ word >> 32;
}

void iba_rig_fill(void *data, size_t length, u32 seed)
{
	size_t offset;

	for (offset = 0; offset < length; offset += sizeof(u64)) {
		u64 word = pattern_word(offset, seed);

		memcpy(data + offset, &word, min(length - offset, sizeof(word)));
	}
}
EXPORT_SYMBOL_GPL(iba_rig_fill);

bool iba_rig_matches(const void *data, size_t length, u32 seed)
{
	size_t offset;

	for (offset = 0; offset < length; offset += sizeof(u64)) {
		u64 word = pattern_word(offset, seed), found = word;

		memcpy(&found, data + offset, min(length - offset, sizeof(word)));
		if (found != word)
			return false;
	}
	return true;
}
EXPORT_SYMBOL_GPL(iba_rig_matches);

struct iba_rig_class iba_rig_class(u8 mgmt_class, u8 version, u32 oui)
{
	bool vendor = mgmt_class >= IB_MGMT_CLASS_VENDOR_RANGE2_START &&
		      mgmt_class <= IB_MGMT_CLASS_VENDOR_RANGE2_END;
	bool pa = mgmt_class == MCLASS_VFI_PM && (oui ?: IBA_RIG_OUI) == IBA_RIG_OUI;

	return (struct iba_rig_class){
		.mgmt_class = mgmt_class,
		.version = version ?: 1,
		.oui = vendor ? oui ?: IBA_RIG_OUI : 0,
		.data_offset = pa ? IB_MGMT_SA_HDR : ib_get_mad_data_offset(mgmt_class),
	};
}
EXPORT_SYMBOL_GPL(iba_rig_class);

u32 iba_rig_mad_length(const struct iba_rig_class *class, const struct iba_rig_mad *mad)
{
	return mad->rmpp || mad->length ? class->data_offset + mad->length : IB_MAD_BLOCK_SIZE;
}
EXPORT_SYMBOL_GPL(iba_rig_mad_length);

void iba_rig_mad_write(void *buffer, const struct iba_rig_class *class,
		       const struct iba_rig_mad *mad)
{
	struct ib_vendor_mad *vendor = buffer;
	MAD_RMPP *out = buffer;

	memset(buffer, 0, class->data_offset);
	MAD_SET_VERSION_INFO(out, mad->opa ? STL_BASE_VERSION : IB_BASE_VERSION,
			     class->mgmt_class, class->version);
	out->common.mr.AsReg8 = mad->method;
	out->common.u.NS.Status.AsReg16 = mad->status;
	out->common.TransactionID = mad->tid;
	out->common.AttributeID = mad->attr_id;
	out->common.AttributeModifier = mad->seed;
	if (mad->rmpp)
		out->RmppHdr.RmppFlags.s.Active = 1;
	if (mad->segment) {
		out->RmppHdr = *mad->segment;
		BSWAP_RMPP_HEADER(&out->RmppHdr);
	}
	if (class->oui) {
		vendor->oui[0] = class->oui >> 16;
		vendor->oui[1] = class->oui >> 8;
		vendor->oui[2] = class->oui;
	}
	iba_rig_fill(buffer + class->data_offset,
		     iba_rig_mad_length(class, mad) - class->data_offset, mad->seed);
}
EXPORT_SYMBOL_GPL(iba_rig_mad_write);

u8 iba_rig_response_method(u8 method)
{
	if (method == MMTHD_SET)
		return MMTHD_GET_RESP;
	return method == MMTHD_TRAP ? MMTHD_TRAP_REPRESS : method | IB_MGMT_METHOD_RESP;
}

struct iba_rig_mad iba_rig_reply_to(const struct iba_rig_message *request, bool rmpp, u32 length)
{
	const MAD_COMMON *hdr = &request->common;

	return (struct iba_rig_mad){
		.tid = hdr->TransactionID,
		.dlid = request->element.RemoteLID,
		.method = iba_rig_response_method(hdr->mr.AsReg8),
		.attr_id = hdr->AttributeID,
		.seed = hdr->AttributeModifier,
		.length = length,
		.rmpp = rmpp,
		.opa = hdr->BaseVersion == STL_BASE_VERSION,
	};
}

/* The tests of failed allocations are about iba_gsi, not about its observers. */
struct iba_rig_message *iba_rig_message_alloc(u32 length)
{
	struct iba_rig_message *message;

	do {
		message = kvzalloc(struct_size(message, mad, length), GFP_KERNEL | __GFP_NOWARN);
	} while (!message);
	message->length = length;
	return message;
}

void iba_rig_message_check(struct iba_rig_message *message, const struct iba_rig_class *class)
{
	if (message->length < class->data_offset)
		return;
	message->data_length = message->length - class->data_offset;
	message->intact = iba_rig_matches(message->mad + class->data_offset, message->data_length,
					  message->common.AttributeModifier);
}

static void hold(struct iba_rig_log *log, IBT_DGRM_ELEMENT *list)
{
	IBT_ELEMENT *last = &list->Element;

	while (last->pNextElement)
		last = last->pNextElement;
	last->pNextElement = (IBT_ELEMENT *)log->held;
	log->held = list;
}

/* One log's callers are serial. Takes @message over. */
void iba_rig_log_add(struct iba_rig_log *log, struct iba_rig_message *message)
{
	unsigned int index = atomic_read(&log->count);

	if (!message->intact)
		atomic_inc(&log->corrupt);
	if (index < IBA_RIG_KEPT) {
		log->messages[index] = message;
	} else {
		if (message->held)
			hold(log, message->held);
		kvfree(message);
	}
	atomic_inc_return_release(&log->count);
}

static void put_held(struct kunit *test, IBT_DGRM_ELEMENT **held)
{
	if (*held)
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(*held), FSUCCESS);
	*held = NULL;
}

void iba_rig_put_held(struct iba_rig_log *log)
{
	unsigned int i;

	for (i = 0; i < IBA_RIG_KEPT && log->messages[i]; i++)
		put_held(log->test, &log->messages[i]->held);
	put_held(log->test, &log->held);
}
EXPORT_SYMBOL_GPL(iba_rig_put_held);

void iba_rig_log_free(struct iba_rig_log *log)
{
	unsigned int i;

	iba_rig_put_held(log);
	for (i = 0; i < IBA_RIG_KEPT; i++)
		kvfree(log->messages[i]);
}

struct iba_rig_message *iba_rig_message(struct iba_rig_log *log, unsigned int index)
{
	KUNIT_ASSERT_LT(log->test, index, IBA_RIG_KEPT);
	KUNIT_ASSERT_TRUE_MSG(log->test, iba_test_wait(atomic_read_acquire(&log->count) > index),
			      "message %u never came", index);
	return log->messages[index];
}
EXPORT_SYMBOL_GPL(iba_rig_message);

void iba_expect_data(struct kunit *test, const struct iba_rig_message *message,
		     u32 seed, u32 length)
{
	KUNIT_EXPECT_EQ(test, message->common.AttributeModifier, seed);
	KUNIT_EXPECT_EQ(test, message->common.u.NS.Status.AsReg16, 0);
	KUNIT_EXPECT_EQ(test, message->data_length, length);
	KUNIT_EXPECT_TRUE_MSG(test, message->intact, "%u bytes", length);
}
EXPORT_SYMBOL_GPL(iba_expect_data);

IB_GID iba_host_gid(const union ib_gid *gid)
{
	IB_GID host;

	memcpy(&host, gid, sizeof(host));
	BSWAP_IB_GID(&host);
	return host;
}
EXPORT_SYMBOL_GPL(iba_host_gid);
