/*
 * /dev/infiniband/uverbs0. A context is opened by ioctl, because only that way does libibverbs learn that the kernel
 * knows relaxed ordering. Every other ioctl is declined, so that libibverbs sends the simpler write command instead.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "kernel.h"

#define COMPLETION_VECTORS 8
#define PORT_ACTIVE 4
#define LINK_LAYER_ETHERNET 2

/* The largest response of any driver to the opening of a context. */
#define CONTEXT_RESPONSE_BYTES 256

static uint32_t last_handle;

static bool is_removed(void)
{
    const char *path = getenv("PRETEND_REMOVED");

    return path && access(path, F_OK) == 0;
}

static uint32_t create(const char *kind)
{
    report("created", "%s", kind);
    return ++last_handle;
}

static int destroy(const char *kind)
{
    report("destroyed", "%s", kind);
    return 0;
}

static void open_context(struct ib_uverbs_attr *attribute)
{
    void *out = (void *)(uintptr_t)attribute->data;
    uint64_t response[CONTEXT_RESPONSE_BYTES / sizeof(uint64_t)] = {0};

    switch (attribute->attr_id) {
    case UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS:
        *(uint32_t *)out = COMPLETION_VECTORS;
        break;
    case UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT:
        *(uint64_t *)out = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
        break;
    case UVERBS_ATTR_UHW_OUT:
        if (current_driver()->fill_context)
            current_driver()->fill_context(response);
        memcpy(out, response, attribute->len < sizeof response ? attribute->len : sizeof response);
        break;
    }
}

int verbs_ioctl(struct ib_uverbs_ioctl_hdr *command)
{
    if (is_removed())
        return EIO;
    if (command->object_id == UVERBS_OBJECT_DEVICE && command->method_id == UVERBS_METHOD_GET_CONTEXT) {
        for (int i = 0; i < command->num_attrs; i++)
            open_context(&command->attrs[i]);
        return 0;
    }
    if (command->object_id == UVERBS_OBJECT_ASYNC_EVENT) {
        command->attrs[0].data_s64 = eventfd(0, EFD_CLOEXEC);
        return 0;
    }
    return EPROTONOSUPPORT;
}

static void query_device(struct ib_uverbs_query_device_resp *device)
{
    *device = current_driver()->limits;
    device->max_qp_init_rd_atom = device->max_qp_rd_atom;
    device->max_qp = 65536;
    device->max_cq = 65536;
    device->phys_port_cnt = 1;
}

static void register_mr(const struct ib_uverbs_reg_mr *request, struct ib_uverbs_reg_mr_resp *mr)
{
    mr->mr_handle = create("mr");
    mr->lkey = mr->mr_handle << 8;
    mr->rkey = mr->lkey;
    report("mr", "%llu bytes, %s ordering", (unsigned long long)request->length,
           request->access_flags & IB_UVERBS_ACCESS_RELAXED_ORDERING ? "relaxed" : "strict");
}

static int create_cq(const struct ib_uverbs_create_cq *request, struct ib_uverbs_create_cq_resp *cq)
{
    if (request->comp_vector >= COMPLETION_VECTORS)
        return EINVAL;
    report("cq vector", "%u", request->comp_vector);
    cq->cq_handle = create("cq");
    cq->cqe = request->cqe;
    if (current_driver()->fill_cq)
        current_driver()->fill_cq(request, cq + 1);
    return 0;
}

static void create_srq(const struct ib_uverbs_create_srq *request, struct ib_uverbs_create_srq_resp *srq)
{
    srq->srq_handle = create("srq");
    srq->max_wr = request->max_wr;
    srq->max_sge = request->max_sge;
}

static int create_qp(const struct ib_uverbs_create_qp *request, struct ib_uverbs_create_qp_resp *qp)
{
    uint32_t number = last_handle + 1;
    int error = current_driver()->fill_qp ? current_driver()->fill_qp(request, number, qp + 1) : 0;

    if (error)
        return error;
    qp->qp_handle = create("qp");
    qp->qpn = number;
    qp->max_send_wr = request->max_send_wr;
    qp->max_recv_wr = request->max_recv_wr;
    qp->max_send_sge = request->max_send_sge;
    qp->max_recv_sge = request->max_recv_sge;
    qp->max_inline_data = request->max_inline_data;
    return 0;
}

/* Runs a command that has a response, which the driver's own part follows. */
static int answer(uint32_t command, const void *request, void *response)
{
    switch (command) {
    case IB_USER_VERBS_CMD_QUERY_DEVICE:
        query_device(response);
        return 0;
    case IB_USER_VERBS_CMD_QUERY_PORT:
        ((struct ib_uverbs_query_port_resp *)response)->state = PORT_ACTIVE;
        ((struct ib_uverbs_query_port_resp *)response)->link_layer = LINK_LAYER_ETHERNET;
        return 0;
    case IB_USER_VERBS_CMD_ALLOC_PD:
        ((struct ib_uverbs_alloc_pd_resp *)response)->pd_handle = create("pd");
        return 0;
    case IB_USER_VERBS_CMD_REG_MR:
        register_mr(request, response);
        return 0;
    case IB_USER_VERBS_CMD_ALLOC_MW:
        ((struct ib_uverbs_alloc_mw_resp *)response)->mw_handle = create("mw");
        ((struct ib_uverbs_alloc_mw_resp *)response)->rkey = last_handle << 8;
        return 0;
    case IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL:
        ((struct ib_uverbs_create_comp_channel_resp *)response)->fd = eventfd(0, EFD_CLOEXEC);
        return 0;
    case IB_USER_VERBS_CMD_CREATE_CQ:
        return create_cq(request, response);
    case IB_USER_VERBS_CMD_CREATE_SRQ:
        create_srq(request, response);
        return 0;
    case IB_USER_VERBS_CMD_CREATE_QP:
        return create_qp(request, response);
    case IB_USER_VERBS_CMD_DESTROY_CQ:
        return destroy("cq");
    case IB_USER_VERBS_CMD_DESTROY_SRQ:
        return destroy("srq");
    case IB_USER_VERBS_CMD_DESTROY_QP:
        return destroy("qp");
    default:
        return EOPNOTSUPP;
    }
}

int verbs_write(const void *command)
{
    const struct ib_uverbs_cmd_hdr *header = command;
    const void *request = header + 1;

    if (is_removed())
        return EIO;
    switch (header->command) {
    case IB_USER_VERBS_CMD_MODIFY_QP:
    case IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_QP:
        return 0;
    case IB_USER_VERBS_CMD_DEALLOC_PD:
        return destroy("pd");
    case IB_USER_VERBS_CMD_DEREG_MR:
        return destroy("mr");
    case IB_USER_VERBS_CMD_DEALLOC_MW:
        return destroy("mw");
    }
    if ((header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED) || header->out_words == 0)
        return EOPNOTSUPP;

    /* Every request that has a response starts with the response's address. */
    void *response = (void *)(uintptr_t)*(const uint64_t *)request;
    memset(response, 0, header->out_words * sizeof(uint32_t));
    return answer(header->command, request, response);
}
