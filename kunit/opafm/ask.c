// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The kernel's half of scripts/system/opafm.sh. Its directory in debugfs has:
 *
 * ask      takes "port-GUID class attribute [segment [timeout]]", and asks the
 *          manager for that table, in Omni-Path's format. The fabric loses that
 *          segment of it once. With a timeout, in ms, there is only one try.
 * status   the answer's MAD status, with its text
 * bytes    the answer's data
 * records  a line for each record
 * packets  a line for each packet of the exchange
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "opafm.h"

#define INTEL_OUI	0x00066a

static DEFINE_MUTEX(answer_mutex);
static struct iba_gsi_answer answer;
static struct dentry *dir;

/* The performance administrator has the SA's header, with the OUI where the SM_Key starts. */
static FSTATUS ask_pa(IB_HANDLE service, u64 guid, const struct iba_sa_request *what)
{
	struct ib_sa_mad mad = {};
	struct ib_vendor_mad *vendor = (void *)&mad;
	IBT_BUFFER buffer = { .pData = &mad, .ByteCount = sizeof(mad) };
	IBT_DGRM_ELEMENT request = { .Element.pBufferList = &buffer };
	MAD *head = buffer.pData;

	MAD_SET_VERSION_INFO(head, STL_BASE_VERSION, MCLASS_VFI_PM, STL_SA_CLASS_VERSION);
	MAD_SET_METHOD_TYPE(head, SUBN_ADM_GETTABLE);
	MAD_SET_ATTRIB_ID(head, what->attr_id);
	vendor->oui[1] = INTEL_OUI >> 8;
	vendor->oui[2] = INTEL_OUI & U8_MAX;
	return iba_sa_address(&request, guid) ?:
	       iba_gsi_query_wait(service, &request, what->attr, &answer);
}

/* All else is left at its default, which is what the tests are about. */
static int ask(u64 guid, u8 mgmt_class, u16 attr_id, u32 lost_segment, u32 timeout_ms)
{
	const struct iba_gsi_query_attr once = { sizeof(once), timeout_ms };
	const struct iba_sa_request request = {
		.size = sizeof(request),
		.attr_id = attr_id,
		.attr = timeout_ms ? &once : NULL,
	};
	IB_HANDLE service;
	FSTATUS status;

	iba_gsi_answer_free(&answer);
	if (iba_gsi_register_class(mgmt_class, STL_SA_CLASS_VERSION, GSI_REGISTER_NONE, TRUE, NULL,
				   NULL, NULL, &service) != FSUCCESS)
		return -EINVAL;

	opafm_tap_start(mgmt_class, attr_id, lost_segment);
	if (mgmt_class == MCLASS_SUBN_ADM)
		status = iba_sa_query(service, guid, &request, &answer);
	else
		status = ask_pa(service, guid, &request);
	iba_gsi_deregister_class(service);
	opafm_tap_stop();

	if (status == FSUCCESS)
		return 0;
	pr_err("no answer: %s\n", iba_fstatus_msg(status));
	return status == FTIMEOUT ? -ETIMEDOUT : -EIO;
}

static ssize_t ask_write(struct file *file, const char __user *text, size_t len, loff_t *pos)
{
	u32 mgmt_class, attr_id, segment = 0, timeout = 0;
	char line[64] = {};
	u64 guid;
	int err;

	if (len >= sizeof(line) || copy_from_user(line, text, len) ||
	    sscanf(line, "%llx %x %x %u %u", &guid, &mgmt_class, &attr_id, &segment, &timeout) < 3)
		return -EINVAL;
	mutex_lock(&answer_mutex);
	err = ask(guid, mgmt_class, attr_id, segment, timeout);
	mutex_unlock(&answer_mutex);
	return err ?: len;
}

static const struct file_operations ask_fops = {
	.owner = THIS_MODULE,
	.write = ask_write,
};

static void print_status(struct seq_file *m, const struct iba_gsi_answer *from)
{
	MAD_STATUS status = from->mad->common.u.NS.Status;

	seq_printf(m, "0x%04x %s\n", status.AsReg16, iba_sa_status_msg(status));
}

static void print_bytes(struct seq_file *m, const struct iba_gsi_answer *from)
{
	seq_write(m, (void *)from->mad + IBA_SUBN_ADM_HDRSIZE, from->length - IBA_SUBN_ADM_HDRSIZE);
}

static const struct view {
	const char *name;
	void (*print)(struct seq_file *m, const struct iba_gsi_answer *from);
} views[] = {
	{ "status", print_status },
	{ "bytes", print_bytes },
	{ "records", opafm_print_records },
};

static int view_show(struct seq_file *m, void *unused)
{
	const struct view *view = m->private;
	int err = 0;

	mutex_lock(&answer_mutex);
	if (answer.length >= IBA_SUBN_ADM_HDRSIZE)
		view->print(m, &answer);
	else
		err = -ENODATA;
	mutex_unlock(&answer_mutex);
	return err;
}
DEFINE_SHOW_ATTRIBUTE(view);

static int packets_show(struct seq_file *m, void *unused)
{
	mutex_lock(&answer_mutex);
	opafm_tap_print(m);
	mutex_unlock(&answer_mutex);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(packets);

static int __init opafm_init(void)
{
	unsigned int i;

	if (!iba_softhca_loaded())
		return -ENODEV;
	dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("ask", 0200, dir, NULL, &ask_fops);
	debugfs_create_file("packets", 0400, dir, NULL, &packets_fops);
	for (i = 0; i < ARRAY_SIZE(views); i++)
		debugfs_create_file(views[i].name, 0400, dir, (void *)&views[i], &view_fops);
	return 0;
}
module_init(opafm_init);

static void __exit opafm_exit(void)
{
	debugfs_remove(dir);
	iba_gsi_answer_free(&answer);
}
module_exit(opafm_exit);

MODULE_DESCRIPTION("A consumer of iba_gsi for the system test against opa-fm");
MODULE_LICENSE("Dual BSD/GPL");
