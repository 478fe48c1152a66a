/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBA_TEST_SYSTEM_H
#define IBA_TEST_SYSTEM_H

#include <linux/printk.h>

#include <iba/gsi.h>

/* Long enough for a loaded machine: a test that passes never waits this long. */
#define SYSTEM_TIMEOUT_MS	30000

/* A command's port, and the numbers that follow it on the line. */
struct system_args {
	struct iba_gsi_port_info port;
	u32 n[3];
};

/* Gives 0, or -EINVAL after a line that says what differed. */
#define system_expect(value, expected) \
	system_compare(#value, value, expected, __func__, __LINE__)

static inline int system_compare(const char *what, s64 value, s64 expected, const char *func,
				 int line)
{
	if (value == expected)
		return 0;
	pr_err("%s:%d: %s is %lld, not %lld\n", func, line, what, value, expected);
	return -EINVAL;
}

/* helpers.c */
int system_queue_events(const struct system_args *args);
int system_subscribe(const struct system_args *args);
int system_publish(const struct system_args *args);
int system_find(const struct system_args *args);
int system_resolve(const struct system_args *args);
int system_leave(const struct system_args *args);
void system_helpers_exit(void);

/* ibaccess.c */
int system_add_services(const struct system_args *args);
int system_read_services(const struct system_args *args);
int system_no_such_node(const struct system_args *args);

/* neighbours.c */
int system_ask_ib_sa(const struct system_args *args);
int system_ask_ib_cm(const struct system_args *args);
int system_register(const struct system_args *args);
void system_register_exit(void);

/* records.c */
int system_check_records(const struct system_args *args);

/* sa.c */
int system_sa_register(const struct system_args *args, GSI_RECEIVE_CALLBACK *responder,
		       IB_HANDLE *service);
void system_sa_mad_init(SA_MAD *mad, u8 method, u16 attr_id);
int system_serve_table(const struct system_args *args);
int system_fetch_table(const struct system_args *args);
int system_fetch_by_gid(const struct system_args *args);
int system_get_own_node(const struct system_args *args);
int system_send_reports(const struct system_args *args);
void system_serve_exit(void);

/* secrets.c */
int system_keyed_opa_services(const struct system_args *args);
int system_keyed_services(const struct system_args *args);

/* traffic.c */
int system_keep_asking(const struct system_args *args);
void system_asking_exit(void);

/* tickets.c */
int system_take_tickets(const struct system_args *args);

/* waiting.c */
int system_start_waiting(const struct system_args *args);
int system_stop_waiting(const struct system_args *args);

#endif /* IBA_TEST_SYSTEM_H */
