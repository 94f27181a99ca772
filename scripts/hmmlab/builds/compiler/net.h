/* SPDX-License-Identifier: GPL-2.0 */
/* What most of the network and RDMA code includes. */
#include <linux/module.h>
#include <linux/netdevice.h>
#include <net/ip.h>
#include <net/sock.h>
