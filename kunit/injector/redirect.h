/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Included before each file of the iba_gsi.ko that "make faults" builds. It makes
 * a site of every call that can fail, and lists the sites in a section.
 *
 * scripts/guest/faults.sh fails if the module imports such a function in another way.
 */
#if !defined(IBA_KUNIT_REDIRECT_H) && !defined(IBA_PROBING)
#define IBA_KUNIT_REDIRECT_H

#include <linux/debugfs.h>
#include <linux/rhashtable.h>
#include <linux/seq_file.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "injector.h"

#define IBA_FAILS(name) ({						\
	static const char __site[] __section(".iba_fault_sites") =	\
		__FILE_NAME__ ":" __stringify(__LINE__) ":" name;	\
	iba_fault(__site);						\
})

#define IBA_OR_NULL(name, call)		(IBA_FAILS(name) ? NULL : (call))
#define IBA_OR_ERR(err, fn, ...)	(IBA_FAILS(#fn) ? (err) : fn(__VA_ARGS__))

#undef kmalloc
#undef kzalloc
#undef kvmalloc
#undef kvzalloc
#undef kvmalloc_array
#undef kmem_cache_alloc
#undef kmem_cache_zalloc
#undef kmem_cache_create
#undef rhashtable_init
#undef alloc_percpu

#define kmalloc(size, gfp) ({									\
	gfp_t __gfp = (gfp);									\
	IBA_FAILS("kmalloc") && !(__gfp & __GFP_NOFAIL) ? NULL : iba_real_kmalloc(size, __gfp);	\
})
#define kzalloc(size, gfp)	IBA_OR_NULL("kzalloc", iba_real_kmalloc(size, (gfp) | __GFP_ZERO))
#define kvmalloc(size, gfp)	IBA_OR_NULL("kvmalloc", iba_real_kvmalloc(size, gfp))
#define kvzalloc(size, gfp)	IBA_OR_NULL("kvzalloc", iba_real_kvmalloc(size, (gfp) | __GFP_ZERO))
#define kvmalloc_array(n, size, gfp) \
	IBA_OR_NULL("kvmalloc_array", iba_real_kvmalloc(array_size(n, size), gfp))
#define kmem_cache_alloc(cache, gfp) \
	IBA_OR_NULL("kmem_cache_alloc", iba_real_cache_take(cache, gfp))
#define kmem_cache_zalloc(cache, gfp) \
	IBA_OR_NULL("kmem_cache_zalloc", iba_real_cache_take(cache, (gfp) | __GFP_ZERO))
#define kmem_cache_create(...)	IBA_OR_NULL("kmem_cache_create", iba_real_cache_make(__VA_ARGS__))
#define alloc_percpu(type) \
	IBA_OR_NULL("alloc_percpu", iba_real_percpu(sizeof(type), __alignof__(type)))
#define rhashtable_init(...) \
	(IBA_FAILS("rhashtable_init") ? -ENOMEM : iba_real_rhashtable_init(__VA_ARGS__))

#define alloc_workqueue(...)	    IBA_OR_ERR(NULL, alloc_workqueue, __VA_ARGS__)
#define class_register(...)	    IBA_OR_ERR(-ENOMEM, class_register, __VA_ARGS__)
#define debugfs_create_dir(...)	    IBA_OR_ERR(ERR_PTR(-ENOMEM), debugfs_create_dir, __VA_ARGS__)
#define debugfs_create_file(...)    IBA_OR_ERR(ERR_PTR(-ENOMEM), debugfs_create_file, __VA_ARGS__)
#define debugfs_create_file_unsafe(...) \
	IBA_OR_ERR(ERR_PTR(-ENOMEM), debugfs_create_file_unsafe, __VA_ARGS__)
#define device_create_with_groups(...) \
	IBA_OR_ERR(ERR_PTR(-ENOMEM), device_create_with_groups, __VA_ARGS__)
#define rhashtable_insert_fast(...) IBA_OR_ERR(-ENOMEM, rhashtable_insert_fast, __VA_ARGS__)
#define single_open(...)	    IBA_OR_ERR(-ENOMEM, single_open, __VA_ARGS__)
#define xa_alloc_cyclic(...)	    IBA_OR_ERR(-ENOMEM, xa_alloc_cyclic, __VA_ARGS__)
#define __xa_alloc_cyclic(...)	    IBA_OR_ERR(-ENOMEM, __xa_alloc_cyclic, __VA_ARGS__)

#define __ib_create_cq(...)	    IBA_OR_ERR(ERR_PTR(-ENOMEM), __ib_create_cq, __VA_ARGS__)
#define ib_create_qp(...)	    IBA_OR_ERR(ERR_PTR(-ENOMEM), ib_create_qp, __VA_ARGS__)
#define ib_create_send_mad(...)	    IBA_OR_ERR(ERR_PTR(-ENOMEM), ib_create_send_mad, __VA_ARGS__)
#define ib_dma_map_single(...)	    IBA_OR_ERR(DMA_MAPPING_ERROR, ib_dma_map_single, __VA_ARGS__)
#define ib_find_cached_pkey(...)    IBA_OR_ERR(-ENOENT, ib_find_cached_pkey, __VA_ARGS__)
#define ib_get_cached_pkey(...)	    IBA_OR_ERR(-EINVAL, ib_get_cached_pkey, __VA_ARGS__)
#define ib_get_cached_port_state(...) IBA_OR_ERR(-EINVAL, ib_get_cached_port_state, __VA_ARGS__)
#define ib_modify_qp(...)	    IBA_OR_ERR(-EIO, ib_modify_qp, __VA_ARGS__)
#define ib_post_recv(...)	    IBA_OR_ERR(-ENOMEM, ib_post_recv, __VA_ARGS__)
#define ib_post_send(...)	    IBA_OR_ERR(-ENOMEM, ib_post_send, __VA_ARGS__)
#define ib_post_send_mad(...)	    IBA_OR_ERR(-ENOMEM, ib_post_send_mad, __VA_ARGS__)
#define ib_query_port(...)	    IBA_OR_ERR(-EIO, ib_query_port, __VA_ARGS__)
#define ib_query_qp(...)	    IBA_OR_ERR(-EIO, ib_query_qp, __VA_ARGS__)
#define ib_register_client(...)	    IBA_OR_ERR(-ENOMEM, ib_register_client, __VA_ARGS__)
#define ib_register_mad_agent(...)  IBA_OR_ERR(ERR_PTR(-ENOMEM), ib_register_mad_agent, __VA_ARGS__)
#define rdma_create_ah(...)	    IBA_OR_ERR(ERR_PTR(-ENOMEM), rdma_create_ah, __VA_ARGS__)
#define rdma_create_user_ah(...)    IBA_OR_ERR(ERR_PTR(-ENXIO), rdma_create_user_ah, __VA_ARGS__)
#define rdma_find_gid_by_port(...)  IBA_OR_ERR(ERR_PTR(-ENOENT), rdma_find_gid_by_port, __VA_ARGS__)
#define rdma_get_gid_attr(...)	    IBA_OR_ERR(ERR_PTR(-ENODATA), rdma_get_gid_attr, __VA_ARGS__)
#define rdma_query_gid(...)	    IBA_OR_ERR(-ENOENT, rdma_query_gid, __VA_ARGS__)
#define rdma_read_gid_l2_fields(...) IBA_OR_ERR(-ENODEV, rdma_read_gid_l2_fields, __VA_ARGS__)

/* For a device that needs no mapping, the real one finds fault with no address. */
static inline int iba_mapping_error(struct ib_device *device, u64 dma)
{
	return dma == DMA_MAPPING_ERROR ? -ENOMEM : ib_dma_mapping_error(device, dma);
}

#define ib_dma_mapping_error iba_mapping_error

#endif /* IBA_KUNIT_REDIRECT_H */
