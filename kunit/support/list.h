/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Lists of datagrams.
 */
#ifndef IBA_KUNIT_LIST_H
#define IBA_KUNIT_LIST_H

#include <iba/ib_dgrm.h>

static inline IBT_DGRM_ELEMENT *next_of(const IBT_DGRM_ELEMENT *element)
{
	return (IBT_DGRM_ELEMENT *)element->Element.pNextElement;
}

static inline void link_to(IBT_DGRM_ELEMENT *from, IBT_DGRM_ELEMENT *to)
{
	from->Element.pNextElement = (IBT_ELEMENT *)to;
}

static inline u32 list_length(const IBT_DGRM_ELEMENT *list)
{
	u32 length;

	for (length = 0; list; list = next_of(list))
		length++;
	return length;
}

#endif /* IBA_KUNIT_LIST_H */
