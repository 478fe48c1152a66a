// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Plugging ports in and out, through all the layers.
 */
#include "gsi/agent/deliver.h"
#include "gsi/client/sa_life.h"
#include "gsi/device.h"
#include "gsi/sysfs.h"
#include "gsi/xact/transport.h"

static void port_changed(struct iba_port *port, enum iba_gsi_event event)
{
	if (event == IBA_GSI_EVENT_LID_CHANGE)
		iba_rmpp_lid_changed(&iba_transport(port)->rmpp);
	iba_sa_port_changed(port->guid, event);
	iba_registrations_notify(port, event);
}

static const struct iba_port_user port_user = {
	.receive = iba_sort_arrival,
	.notify = port_changed,
};

static int port_add(struct ib_device *device, u32 num)
{
	struct iba_transport *transport;
	struct ib_port_attr attr;
	int err;

	err = ib_query_port(device, num, &attr);
	if (err)
		return err;
	transport = iba_transport_create(device, num, &port_user);
	if (!transport)
		return -ENOMEM;

	mutex_lock(&iba_registry_mutex);
	err = iba_port_open(&transport->port, &attr);
	if (!err) {
		iba_sa_port_changed(transport->port.guid, IBA_GSI_EVENT_PORT_ADDED);
		iba_registrations_add_port(&transport->port);
	}
	mutex_unlock(&iba_registry_mutex);
	if (err) {
		kfree(transport);
		return err;
	}
	iba_port_events_start(&transport->port);
	iba_sysfs_add_port(&transport->port);
	return 0;
}

/* This waits for the driver and for ib_mad, and never for a consumer. */
static void port_remove(struct iba_port *port)
{
	iba_sysfs_remove_port(port);

	/* Under the mutex, so a registration that leaves either sees the port or is done with. */
	mutex_lock(&iba_registry_mutex);
	iba_port_withdraw(port);
	iba_sa_port_changed(port->guid, IBA_GSI_EVENT_PORT_REMOVED);
	iba_registrations_remove_port(port);
	iba_transport_cancel(iba_transport(port), NULL);
	mutex_unlock(&iba_registry_mutex);

	iba_transport_destroy(iba_transport(port));
}

static int client_add(struct ib_device *device)
{
	const char *why;
	u32 num;
	int err;

	rdma_for_each_port(device, num) {
		why = iba_port_unserved(device, num);
		if (why) {
			pr_info("%s port %u is not served: %s\n", dev_name(&device->dev), num, why);
			continue;
		}
		err = port_add(device, num);
		if (err)
			pr_err("%s port %u cannot be served: %pe\n", dev_name(&device->dev), num,
			       ERR_PTR(err));
	}
	return 0;
}

static struct iba_port *any_port_of(const struct ib_device *device)
{
	struct iba_port *port, *found = NULL;

	mutex_lock(&iba_registry_mutex);
	list_for_each_entry(port, &iba_ports, node)
		if (port->device == device)
			found = port;
	mutex_unlock(&iba_registry_mutex);
	return found;
}

static void client_remove(struct ib_device *device, void *unused)
{
	struct iba_port *port;

	while ((port = any_port_of(device)))
		port_remove(port);
}

static void client_rename(struct ib_device *device, void *unused)
{
	struct iba_port *port;

	mutex_lock(&iba_registry_mutex);
	list_for_each_entry(port, &iba_ports, node)
		if (port->device == device)
			iba_port_note_name(port);
	mutex_unlock(&iba_registry_mutex);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = client_add,
	.remove = client_remove,
	.rename = client_rename,
};

int iba_devices_init(void)
{
	int err = iba_sysfs_init();

	if (err)
		return err;
	err = ib_register_client(&client);
	if (err)
		iba_sysfs_exit();
	return err;
}

void iba_devices_exit(void)
{
	ib_unregister_client(&client);
	iba_sysfs_exit();
}
