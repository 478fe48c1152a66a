/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The memory of a queue pair's packets.
 */
#ifndef _GSI_LINK_BLOCK_H
#define _GSI_LINK_BLOCK_H

#include <rdma/ib_verbs.h>

struct iba_port;

/**
 * struct iba_buffer - room for one packet, mapped for the device
 * @cqe: for its completions
 * @data: for the CPU
 * @dma: for the device
 */
struct iba_buffer {
	struct ib_cqe cqe;
	void *data;
	u64 dma;
};

/**
 * struct iba_block - buffers that share one allocation and one mapping
 * @node: in its queue pair's list
 * @memory: the allocation
 * @dma: the mapping
 * @direction: of that
 * @count: of the buffers
 * @item_size: of each of @items
 * @items: for each buffer, a struct that starts with its &struct iba_buffer
 */
struct iba_block {
	struct list_head node;
	void *memory;
	u64 dma;
	enum dma_data_direction direction;
	u32 count;
	u32 item_size;
	u8 items[] __aligned(8);
};

/* These sleep. */
struct iba_block *iba_block_create(struct iba_port *port, u32 buffer_size, u32 item_size,
				   enum dma_data_direction direction);
void iba_block_destroy(struct iba_port *port, struct iba_block *block);

static inline void *iba_block_item(struct iba_block *block, u32 index)
{
	return block->items + index * block->item_size;
}

#endif /* _GSI_LINK_BLOCK_H */
