/* The four adapters. The limits are those of Linux 6.12's drivers, or typical ones where firmware sets them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <rdma/bnxt_re-abi.h>
#include <rdma/erdma-abi.h>
#include <rdma/irdma-abi.h>
#include <rdma/mlx5-abi.h>

#include "kernel.h"

#define TYPE_1_WINDOWS IB_UVERBS_DEVICE_MEM_WINDOW
#define TYPE_2_WINDOWS (IB_UVERBS_DEVICE_MEM_WINDOW | IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2B)

static uint32_t power_of_two(uint32_t at_least)
{
    uint32_t power = 1;

    while (power < at_least)
        power *= 2;
    return power;
}

static void mlx5_context(void *driver_response)
{
    *(struct mlx5_ib_alloc_ucontext_resp *)driver_response = (struct mlx5_ib_alloc_ucontext_resp){
        .qp_tab_size = 1 << 18,
        .bf_reg_size = 512,
        .tot_bfregs = 16,
        .cache_line_size = 64,
        .max_sq_desc_sz = 1024,
        .max_rq_desc_sz = 512,
        .max_send_wqebb = 32768,
        .max_recv_wr = 32768,
        .max_srq_recv_wr = 32768,
        .num_ports = 1,
        .cqe_version = 1,
        .log_uar_size = 12,
        .num_uars_per_page = 1,
    };
}

static void bnxt_re_context(void *driver_response)
{
    struct bnxt_re_uctx_resp *context = driver_response;

    context->max_qp = 65536;
    context->pg_size = getpagesize();
    context->cqe_sz = 32;
    context->max_cqd = 1 << 20;
    context->comp_mask = BNXT_RE_UCNTX_CMASK_HAVE_CCTX;
    context->chip_id0 = 0x1750;
}

static void irdma_context(void *driver_response)
{
    struct irdma_alloc_ucontext_resp *context = driver_response;

    context->hw_rev = 2; /* the E810's generation */
    context->max_hw_wq_frags = 13;
    context->max_hw_read_sges = 13;
    context->max_hw_inline = 101;
    context->max_hw_rq_quanta = 32768;
    context->max_hw_wq_quanta = 32768;
    context->max_hw_sq_chunk = 8;
    context->min_hw_cq_size = 1;
    context->max_hw_cq_size = 1048575;
}

static void irdma_cq(const struct ib_uverbs_create_cq *request, void *driver_response)
{
    ((struct irdma_create_cq_resp *)driver_response)->cq_size = request->cqe;
}

static int irdma_qp(const struct ib_uverbs_create_qp *request, uint32_t number, void *driver_response)
{
    struct irdma_create_qp_resp *qp = driver_response;

    qp->qp_id = number;
    qp->actual_sq_size = request->max_send_wr;
    qp->actual_rq_size = request->max_recv_wr;
    return 0;
}

static void erdma_cq(const struct ib_uverbs_create_cq *request, void *driver_response)
{
    ((struct erdma_uresp_create_cq *)driver_response)->num_cqe = power_of_two(request->cqe);
}

/* erdma's user-space driver checks no limit itself. A WR takes up to four 32-byte blocks of the send queue. */
static int erdma_qp(const struct ib_uverbs_create_qp *request, uint32_t number, void *driver_response)
{
    struct erdma_uresp_create_qp *qp = driver_response;

    if (request->max_send_wr > 8192 || request->max_send_sge > 6 || request->max_recv_sge > 1 ||
        request->max_inline_data > 96 || request->max_recv_wr == 0)
        return EINVAL;
    qp->qp_id = number;
    qp->num_sqe = power_of_two(4 * request->max_send_wr);
    qp->num_rqe = power_of_two(request->max_recv_wr);
    qp->rq_offset = qp->num_sqe < 128 ? 4096 : 32 * qp->num_sqe;
    return 0;
}

static const struct driver DRIVERS[] = {
    {
        .name = "mlx5",
        .limits = {.max_qp_wr = 32768, .max_sge = 30, .max_sge_rd = 30, .max_cqe = 4194303, .max_qp_rd_atom = 16,
                   .max_srq = 1 << 23, .max_srq_wr = 32767, .max_srq_sge = 31, .device_cap_flags = TYPE_2_WINDOWS},
        .fill_context = mlx5_context,
    },
    {
        .name = "bnxt_re",
        .limits = {.max_qp_wr = 65534, .max_sge = 6, .max_sge_rd = 6, .max_cqe = 1048575, .max_qp_rd_atom = 126,
                   .max_srq = 8192, .max_srq_wr = 65534, .max_srq_sge = 6, .device_cap_flags = TYPE_2_WINDOWS},
        .fill_context = bnxt_re_context,
    },
    {
        .name = "irdma",
        .limits = {.max_qp_wr = 4063, .max_sge = 13, .max_sge_rd = 13, .max_cqe = 1048574, .max_qp_rd_atom = 127,
                   .device_cap_flags = TYPE_1_WINDOWS},
        .fill_context = irdma_context,
        .fill_cq = irdma_cq,
        .fill_qp = irdma_qp,
    },
    {
        .name = "erdma",
        .limits = {.max_qp_wr = 8192, .max_sge = 1, .max_sge_rd = 1, .max_cqe = 1048576, .max_qp_rd_atom = 128},
        .fill_cq = erdma_cq,
        .fill_qp = erdma_qp,
    },
};

const struct driver *current_driver(void)
{
    const char *name = getenv("PRETEND_DRIVER");

    for (size_t i = 0; name && i < sizeof DRIVERS / sizeof *DRIVERS; i++) {
        if (strcmp(DRIVERS[i].name, name) == 0)
            return &DRIVERS[i];
    }
    abort();
}
