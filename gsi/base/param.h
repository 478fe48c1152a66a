/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Module parameters. The limits can change at any time, so use READ_ONCE().
 */
#ifndef _GSI_BASE_PARAM_H
#define _GSI_BASE_PARAM_H

#include <linux/time64.h>
#include <linux/types.h>

#include "pool/size_param.h"

/**
 * struct iba_count_param - a parameter that is a number within bounds
 * @value: the setting
 * @min: the least that is accepted
 * @max: the most that is accepted
 */
struct iba_count_param {
	unsigned int value;
	unsigned int min;
	unsigned int max;
};

extern bool iba_roce;
extern bool iba_own_qp;
extern u32 iba_default_oui;
extern struct iba_size_param iba_max_message_bytes;
extern struct iba_size_param iba_max_recv_bytes;
extern struct iba_size_param iba_max_reply_bytes;
extern struct iba_size_param iba_max_record_bytes;
extern struct iba_count_param iba_max_reassemblies;
extern struct iba_count_param iba_response_timeout_ms;
extern struct iba_count_param iba_path_cache_ms;
extern struct iba_count_param iba_max_paths;

static inline u32 iba_response_timeout_us(void)
{
	return READ_ONCE(iba_response_timeout_ms.value) * USEC_PER_MSEC;
}

#endif /* _GSI_BASE_PARAM_H */
