// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The debugfs file "capture": every MAD that leaves or arrives, as a pcap stream.
 *
 * All ports write into one queue, so the reader sees packets in their order. A
 * packet that does not fit is lost whole. Nothing ever waits for the reader, who
 * holds the lock no longer than a writer does.
 */
#include <linux/capability.h>
#include <linux/kfifo.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sizes.h>
#include <linux/uio.h>
#include <rdma/opa_addr.h>

#include "gsi/base/pcap.h"
#include "gsi/link/arrival.h"
#include "gsi/link/capture.h"

/* About 12,000 InfiniBand packets: three times what a queue pair can receive in one burst. */
#define QUEUE_BYTES	SZ_4M

/**
 * struct capture - the open file
 * @queue: the bytes that have not been read
 * @storage: its memory
 * @lost: packets lost since the last one that was queued
 * @record: where a writer puts a packet together
 * @read_mutex: guards @chunk, and keeps two reads from sharing out the stream
 * @chunk: bytes on their way to the reader, whose memory may fault
 */
struct capture {
	struct kfifo queue;
	void *storage;
	u16 lost;
	u8 record[IBA_PCAP_RECORD_MAX] __aligned(8);
	struct mutex read_mutex; /* see above */
	u8 chunk[SZ_2K];
};

DEFINE_STATIC_KEY_FALSE(iba_capture_key);

/* Guards the pointer, and all of the capture but its chunk. It is taken inside a port's lock. */
static DEFINE_SPINLOCK(capture_lock);
static struct capture *the_capture;
static DECLARE_WAIT_QUEUE_HEAD(readers);

static void capture_add(struct iba_port *port, struct iba_pcap_packet *packet, u16 pkey_index)
{
	u32 size = iba_pcap_record_size(packet);
	struct capture *capture;
	unsigned long flags;

	packet->port_guid = port->guid;
	if (ib_get_cached_pkey(port->device, port->num, pkey_index, &packet->pkey))
		packet->pkey = 0;

	spin_lock_irqsave(&capture_lock, flags);
	capture = the_capture;
	if (capture && kfifo_avail(&capture->queue) >= size) {
		iba_pcap_write_record(capture->record, packet, ktime_get_real(), capture->lost);
		kfifo_in(&capture->queue, capture->record, size);
		capture->lost = 0;
	} else if (capture) {
		capture->lost += capture->lost < U16_MAX;
		iba_count(&port->counters, IBA_CAPTURE_LOST);
	}
	spin_unlock_irqrestore(&capture_lock, flags);

	if (wq_has_sleeper(&readers))
		wake_up_interruptible(&readers);
}

/* A wide LID does not fit in an LRH, so it goes in a GRH that is made up as hfi1 does. */
static void show_wide_lids(struct iba_pcap_packet *packet)
{
	if (packet->has_grh || max(packet->slid, packet->dlid) < be16_to_cpu(IB_MULTICAST_LID_BASE))
		return;
	packet->has_grh = true;
	packet->grh.sgid.global.interface_id = OPA_MAKE_ID(packet->slid);
	packet->grh.dgid.global.interface_id = OPA_MAKE_ID(packet->dlid);
}

/* Under the port's lock, before the packet is posted, so that its answer cannot get ahead. */
void iba_capture_send(const struct iba_ah *ah, u32 from_qp, u32 to_qp, u16 pkey_index,
		      const void *mad, u32 length)
{
	const struct iba_route *route = &ah->route;
	struct iba_pcap_packet packet = {
		.sent = true,
		.slid = ah->port->info.lid | route->path_bits,
		.dlid = route->lid,
		.sl = route->sl,
		.from_qp = from_qp,
		.to_qp = to_qp,
		.mad = mad,
		.length = length,
	};

	lockdep_assert_held(&ah->port->lock);
	if (route->grh) {
		packet.has_grh = true;
		packet.grh.version_tclass_flow =
			cpu_to_be32(route->traffic_class << 20 | route->flow_label);
		packet.grh.hop_limit = route->hop_limit;
		packet.grh.sgid = ah->ib->sgid_attr->gid;
		packet.grh.dgid = route->gid;
	}
	show_wide_lids(&packet);
	capture_add(ah->port, &packet, pkey_index);
}

/* With the port's lock or without. */
void iba_capture_arrival(const struct iba_arrival *arrival, u32 to_qp)
{
	const struct iba_route *route = &arrival->addr.route;
	struct iba_port *port = arrival->port;
	struct iba_pcap_packet packet = {
		.slid = route->lid,
		.sl = route->sl,
		.has_grh = route->grh,
		.from_qp = arrival->addr.qp,
		.to_qp = to_qp,
		.mad = arrival->mad,
		.length = arrival->length,
	};

	/* A LID that is just changing may show as either. */
	packet.dlid = data_race(port->info.lid) | route->path_bits;
	if (route->grh)
		packet.grh = arrival->grh;
	show_wide_lids(&packet);
	capture_add(port, &packet, arrival->addr.pkey_index);
}

static bool capture_has_bytes(struct capture *capture)
{
	bool has;

	spin_lock_irq(&capture_lock);
	has = !kfifo_is_empty(&capture->queue);
	spin_unlock_irq(&capture_lock);
	return has;
}

/* Returns how much it has copied, or -EFAULT. */
static ssize_t capture_copy(struct capture *capture, struct iov_iter *to)
{
	size_t done = 0, size;

	lockdep_assert_held(&capture->read_mutex);
	do {
		size = min(iov_iter_count(to), sizeof(capture->chunk));
		size = kfifo_out_spinlocked(&capture->queue, capture->chunk, size, &capture_lock);
		if (copy_to_iter(capture->chunk, size, to) != size)
			return -EFAULT;
		done += size;
		cond_resched();
	} while (size && done < QUEUE_BYTES);
	return done;
}

static ssize_t capture_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct capture *capture = iocb->ki_filp->private_data;
	ssize_t done;

	for (;;) {
		if (mutex_lock_interruptible(&capture->read_mutex))
			return -ERESTARTSYS;
		done = capture_copy(capture, to);
		mutex_unlock(&capture->read_mutex);

		if (done || !iov_iter_count(to))
			return done;
		if (iocb->ki_filp->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(readers, capture_has_bytes(capture)))
			return -ERESTARTSYS;
	}
}

static __poll_t capture_poll(struct file *file, poll_table *wait)
{
	poll_wait(file, &readers, wait);
	return capture_has_bytes(file->private_data) ? EPOLLIN | EPOLLRDNORM : 0;
}

static void capture_free(struct capture *capture)
{
	kvfree(capture->storage);
	kvfree(capture);
}

static struct capture *capture_create(void)
{
	struct capture *capture = kvzalloc(sizeof(*capture), GFP_KERNEL);

	if (!capture)
		return NULL;
	capture->storage = kvmalloc(QUEUE_BYTES, GFP_KERNEL);
	if (!capture->storage || kfifo_init(&capture->queue, capture->storage, QUEUE_BYTES)) {
		capture_free(capture);
		return NULL;
	}
	mutex_init(&capture->read_mutex);
	kfifo_in(&capture->queue, capture->record, iba_pcap_write_header(capture->record));
	return capture;
}

static int capture_open(struct inode *inode, struct file *file)
{
	struct capture *capture;
	bool busy;

	/* The file's mode alone would also let in whoever may read all files, such as a backup. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	capture = capture_create();
	if (!capture)
		return -ENOMEM;

	spin_lock_irq(&capture_lock);
	busy = the_capture;
	if (!busy)
		the_capture = capture;
	spin_unlock_irq(&capture_lock);
	if (busy) {
		capture_free(capture);
		return -EBUSY;
	}

	file->private_data = capture;
	static_branch_inc(&iba_capture_key);
	return nonseekable_open(inode, file);
}

static int capture_release(struct inode *inode, struct file *file)
{
	static_branch_dec(&iba_capture_key);
	spin_lock_irq(&capture_lock);
	the_capture = NULL;
	spin_unlock_irq(&capture_lock);
	capture_free(file->private_data);
	return 0;
}

const struct file_operations iba_capture_fops = {
	.owner = THIS_MODULE,
	.open = capture_open,
	.read_iter = capture_read,
	.poll = capture_poll,
	.release = capture_release,
};
