// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Each port's directory in /sys/class/iba_gsi.
 */
#include <linux/device.h>

#include "gsi/link/port.h"
#include "gsi/sysfs.h"

static struct class port_class = { .name = KBUILD_MODNAME };

static struct device_attribute counter_attrs[IBA_NR_COUNTERS];
static struct attribute *counter_files[IBA_NR_COUNTERS + 1];

static ssize_t counter_show(struct device *dev, struct device_attribute *attr, char *text)
{
	const struct iba_port *port = dev_get_drvdata(dev);

	return sysfs_emit(text, "%llu\n", iba_counters_read(&port->counters, attr - counter_attrs));
}

static ssize_t port_show(struct device *dev, struct device_attribute *attr, char *text)
{
	const struct iba_port *port = dev_get_drvdata(dev);

	return sysfs_emit(text, "%u\n", port->num);
}
static DEVICE_ATTR_RO(port);

static struct attribute *port_files[] = { &dev_attr_port.attr, NULL };

static const struct attribute_group port_group = { .attrs = port_files };
static const struct attribute_group counter_group = { .name = "counters", .attrs = counter_files };
static const struct attribute_group *groups[] = { &port_group, &counter_group, NULL };

/* The port is served even if this fails. The link "device" comes with having a parent. */
void iba_sysfs_add_port(struct iba_port *port)
{
	port->sysfs = device_create_with_groups(&port_class, &port->device->dev, 0, port, groups,
						"%016llx", port->guid);
	if (IS_ERR(port->sysfs))
		pr_warn("port %016llx has no directory in sysfs: %pe\n", port->guid, port->sysfs);
}

/* Waits for readers. Call it while the port still has its GUID, which another may take next. */
void iba_sysfs_remove_port(struct iba_port *port)
{
	if (!IS_ERR(port->sysfs))
		device_unregister(port->sysfs);
}

int iba_sysfs_init(void)
{
	int i;

	for (i = 0; i < IBA_NR_COUNTERS; i++) {
		struct device_attribute *attr = &counter_attrs[i];

		sysfs_attr_init(&attr->attr);
		attr->attr.name = iba_counter_name(i);
		attr->attr.mode = 0444;
		attr->show = counter_show;
		counter_files[i] = &attr->attr;
	}
	return class_register(&port_class);
}

void iba_sysfs_exit(void)
{
	class_unregister(&port_class);
}
