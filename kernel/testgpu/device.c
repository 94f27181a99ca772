// SPDX-License-Identifier: GPL-2.0
/* Binding to the PCI device, and unbinding while it is in use. */
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/idr.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "testgpu.h"

#define TESTGPU_MAX_DEVICES	16
#define PCI_DEVICE_ID_IVSHMEM	0x1110

static unsigned int window_percent[TESTGPU_MAX_DEVICES] = {
	[0 ... TESTGPU_MAX_DEVICES - 1] = 100
};
module_param_array(window_percent, uint, NULL, 0644);
MODULE_PARM_DESC(window_percent,
		 "Share of VRAM that peers reach, by instance, read at probe (default: 100)");

static DEFINE_IDA(testgpu_instances);

static void testgpu_detach(void *data)
{
	struct testgpu *gpu = data;

	if (gpu->instance >= 0)
		ida_free(&testgpu_instances, gpu->instance);
	testgpu_put(gpu);
}

static int testgpu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	struct testgpu *gpu;
	unsigned int percent;
	int ret;

	/* driver_override offers any device, whatever the ID table says. */
	if (!pci_match_id(to_pci_driver(dev->driver)->id_table, pdev))
		return dev_err_probe(dev, -EINVAL, "not an ivshmem device\n");

	gpu = kzalloc_obj(*gpu);
	if (!gpu)
		return -ENOMEM;

	kref_init(&gpu->kref);
	gpu->pdev = pci_dev_get(pdev);
	init_rwsem(&gpu->ioctl_lock);
	mutex_init(&gpu->contexts_lock);
	INIT_LIST_HEAD(&gpu->contexts);
	mutex_init(&gpu->dmabufs_lock);
	INIT_LIST_HEAD(&gpu->dmabufs);
	gpu->instance = ida_alloc_max(&testgpu_instances,
				      TESTGPU_MAX_DEVICES - 1, GFP_KERNEL);

	ret = devm_add_action_or_reset(dev, testgpu_detach, gpu);
	if (ret)
		return ret;
	if (gpu->instance < 0)
		return dev_err_probe(dev, gpu->instance, "no instance number\n");

	percent = READ_ONCE(window_percent[gpu->instance]);
	if (percent > 100)
		return dev_err_probe(dev, -EINVAL,
				     "window_percent is %u, above 100\n", percent);

	ret = pcim_enable_device(pdev);
	if (ret)
		return ret;

	ret = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	if (ret)
		return ret;

	ret = testgpu_bar_init(gpu, percent) ?: testgpu_pagemap_init(gpu);
	if (ret)
		return ret;

	snprintf(gpu->name, sizeof(gpu->name), "testgpu%d", gpu->instance);
	gpu->misc.minor = MISC_DYNAMIC_MINOR;
	gpu->misc.name = gpu->name;
	gpu->misc.fops = &testgpu_fops;
	gpu->misc.parent = dev;
	pci_set_drvdata(pdev, gpu);

	ret = misc_register(&gpu->misc);
	if (ret)
		return ret;

	dev_info(dev, "%s: %lu KiB of VRAM, %lu KiB in the window\n", gpu->name,
		 gpu->vram.nr_pages * (PAGE_SIZE / SZ_1K),
		 gpu->vram.window_pages * (PAGE_SIZE / SZ_1K));
	return 0;
}

static void testgpu_remove(struct pci_dev *pdev)
{
	struct testgpu *gpu = pci_get_drvdata(pdev);
	struct testgpu_vram *vram = &gpu->vram;
	struct testgpu_context *ctx;

	misc_deregister(&gpu->misc);

	/* Once the last ioctl has left, nothing allocates VRAM. */
	WRITE_ONCE(gpu->unbound, true);
	down_write(&gpu->ioctl_lock);
	up_write(&gpu->ioctl_lock);

	scoped_guard(mutex, &gpu->contexts_lock)
		list_for_each_entry(ctx, &gpu->contexts, link)
			testgpu_import_release(ctx);

	testgpu_dmabuf_revoke_all(gpu);
	testgpu_pagemap_unplug(gpu);

	/*
	 * Eviction skips a folio that is locked or finds no RAM, and
	 * memunmap_pages() would wait for it until its process exits.
	 */
	while (testgpu_migrate_evict(gpu, 0, vram->nr_pages))
		msleep(20);
}

static const struct pci_device_id testgpu_ids[] = {
	{ PCI_DEVICE_DRIVER_OVERRIDE(PCI_VENDOR_ID_REDHAT_QUMRANET,
				     PCI_DEVICE_ID_IVSHMEM, 1) },
	{ }
};

static struct pci_driver testgpu_driver = {
	.name = "testgpu",
	.id_table = testgpu_ids,
	.probe = testgpu_probe,
	.remove = testgpu_remove,
};
module_pci_driver(testgpu_driver);

MODULE_DESCRIPTION("Test GPU with device-private memory in a PCI BAR");
MODULE_IMPORT_NS("DMA_BUF");
MODULE_LICENSE("GPL");
