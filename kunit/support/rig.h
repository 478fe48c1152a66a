/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A test rig for the GSI: a software fabric, consumers of iba_gsi that record
 * what they get, and peers that use plain ib_mad.
 *
 *	rig = iba_rig_create(test, 2, NULL);
 *	iba_rig_peer(rig, 1, IBA_RIG_PLAIN, .methods = { MMTHD_GET }, .reply = true);
 *	client = iba_rig_consumer(rig, IBA_RIG_PLAIN);
 *	iba_rig_post(client, .dlid = 2, .method = MMTHD_GET, .tid = 7);
 *	response = iba_rig_message(&client->log, 0);
 *
 * All of it is torn down, newest first, when the test ends. Calls that return a
 * pointer abort the test rather than fail, so they are for the test's own thread
 * unless they say otherwise.
 *
 * A registration covers every port, those of the peers included. So give a
 * responder a .port_guid when a peer is to own the same methods.
 *
 * The fabric loses each Get of the SA's ClassPortInfo, which the kernel sends unasked.
 */
#ifndef IBA_KUNIT_RIG_H
#define IBA_KUNIT_RIG_H

#include <linux/sizes.h>

#include "concurrency.h"
#include "consumer.h"
#include "fabric.h"
#include "files.h"
#include "list.h"
#include "message.h"
#include "observe.h"
#include "peer.h"
#include "wait.h"

#endif /* IBA_KUNIT_RIG_H */
