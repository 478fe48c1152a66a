// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Blocks of packet buffers, mapped once for as long as they last.
 */
#include <linux/sizes.h>

#include "gsi/link/block.h"
#include "gsi/link/port.h"

/* The most that the page allocator still tries hard to find in one piece. */
#define BLOCK_BYTES	SZ_32K

/* Returns NULL without memory. The items are zeroed, apart from their buffers' addresses. */
struct iba_block *iba_block_create(struct iba_port *port, u32 buffer_size, u32 item_size,
				   enum dma_data_direction direction)
{
	/* The CPU reads one buffer while the device writes the next, so they share no line. */
	u32 stride = ALIGN(buffer_size, max_t(u32, dma_get_cache_alignment(), SMP_CACHE_BYTES));
	u32 count = BLOCK_BYTES / stride, i;
	struct iba_block *block;

	block = kzalloc(struct_size(block, items, count * item_size), GFP_KERNEL);
	if (!block)
		return NULL;
	block->memory = kzalloc(BLOCK_BYTES, GFP_KERNEL | __GFP_NOWARN);
	if (!block->memory)
		goto free_block;
	block->dma = ib_dma_map_single(port->device, block->memory, BLOCK_BYTES, direction);
	if (ib_dma_mapping_error(port->device, block->dma))
		goto free_memory;

	block->direction = direction;
	block->count = count;
	block->item_size = item_size;
	for (i = 0; i < count; i++) {
		struct iba_buffer *buffer = iba_block_item(block, i);

		buffer->data = block->memory + i * stride;
		buffer->dma = block->dma + i * stride;
	}
	return block;

free_memory:
	kfree(block->memory);
free_block:
	kfree(block);
	return NULL;
}

/* Takes it off its list, too. */
void iba_block_destroy(struct iba_port *port, struct iba_block *block)
{
	list_del(&block->node);
	ib_dma_unmap_single(port->device, block->dma, BLOCK_BYTES, block->direction);
	kfree(block->memory);
	kfree(block);
}
