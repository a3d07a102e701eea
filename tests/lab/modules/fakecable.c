// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * fakecable: a netdev, cable0, whose module EEPROM is a parameter.
 *
 *   modprobe fakecable eeprom=17,8,6,...
 *
 * The bytes are laid out as `ethtool -m DEV raw on` dumps them. With none, the cage is empty.
 * `flag_reads` counts the reads that touch the latched flags of SFF-8636.
 */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>

static u8 eeprom[1024];
static int eeprom_len;
module_param_array(eeprom, byte, &eeprom_len, 0444);
static int flag_reads;
module_param(flag_reads, int, 0444);

static struct net_device *netdev;

static int read_page(struct net_device *dev, const struct ethtool_module_eeprom *page,
		     struct netlink_ext_ack *extack)
{
	u32 start = page->offset + (page->i2c_address == 0x51 ? 256 : 128 * page->page);

	if (!eeprom_len)
		return -EIO;
	if (start <= 21 && start + page->length > 3)
		flag_reads++;
	if (start + page->length > eeprom_len)
		return -EINVAL;
	memcpy(page->data, eeprom + start, page->length);
	return page->length;
}

static netdev_tx_t discard(struct sk_buff *skb, struct net_device *dev)
{
	dev_kfree_skb(skb);
	return NETDEV_TX_OK;
}

static const struct ethtool_ops ethtool_ops = { .get_module_eeprom_by_page = read_page };
static const struct net_device_ops netdev_ops = { .ndo_start_xmit = discard };

static int __init fakecable_init(void)
{
	int err;

	netdev = alloc_netdev(0, "cable%d", NET_NAME_ENUM, ether_setup);
	if (!netdev)
		return -ENOMEM;
	netdev->netdev_ops = &netdev_ops;
	netdev->ethtool_ops = &ethtool_ops;
	eth_hw_addr_random(netdev);
	err = register_netdev(netdev);
	if (err)
		free_netdev(netdev);
	return err;
}
module_init(fakecable_init);

static void __exit fakecable_exit(void)
{
	unregister_netdev(netdev);
	free_netdev(netdev);
}
module_exit(fakecable_exit);

MODULE_DESCRIPTION("A netdev with a given module EEPROM, for testing monitors");
MODULE_LICENSE("Dual MIT/GPL");
