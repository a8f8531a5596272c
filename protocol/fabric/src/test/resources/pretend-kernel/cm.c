/* /dev/infiniband/rdma_cm. Every address belongs to the one adapter, and every connect request is accepted at once. */
#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <rdma/rdma_user_cm.h>

#include "kernel.h"

/* The adapter's GUID, which the test's sysfs gives too. */
#define NODE_GUID 1

/* An id that resolves this port stands for a connect request that its peer has given up. */
#define ABANDONED_PORT 1

#define MAX_IDS 64
#define MAX_EVENTS 16

/* The values of enum rdma_cm_event_type, which the kernel's headers for user space lack. */
enum { ADDR_RESOLVED = 0, ROUTE_RESOLVED = 2, CONNECT_RESPONSE = 5 };

/* The bits of enum ibv_qp_attr_mask. */
enum { QP_STATE = 1 << 0, QP_PATH_MTU = 1 << 8 };
enum { MTU_4096 = 5, QPS_RTR = 2 };

static struct {
    uint64_t user_id;
    uint32_t events_reported;
    bool abandoned;
} ids[MAX_IDS];

static uint32_t id_count;

/* A ring of the events that have not been read. All event channels share it. */
static struct rdma_ucm_event_resp events[MAX_EVENTS];
static unsigned events_added, events_taken;

/* Copies a response to the caller, whose buffer may be shorter if it was built against older headers. */
static int respond(const struct rdma_ucm_cmd_hdr *header, uint64_t address, const void *response, size_t length)
{
    memcpy((void *)(uintptr_t)address, response, header->out < length ? header->out : length);
    return 0;
}

static int add_event(uint32_t id, uint32_t event)
{
    events[events_added++ % MAX_EVENTS] =
        (struct rdma_ucm_event_resp){.uid = ids[id].user_id, .id = id, .event = event};
    return 0;
}

static int get_event(const struct rdma_ucm_cmd_hdr *header, const struct rdma_ucm_get_event *request)
{
    if (events_taken == events_added)
        return EAGAIN;
    const struct rdma_ucm_event_resp *event = &events[events_taken++ % MAX_EVENTS];
    ids[event->id].events_reported++;
    return respond(header, request->response, event, sizeof *event);
}

static int create_id(const struct rdma_ucm_cmd_hdr *header, const struct rdma_ucm_create_id *request)
{
    /* librdmacm tries the InfiniBand port space once. Without it, it keeps to the commands for IP addresses. */
    if (request->ps != RDMA_PS_TCP)
        return EINVAL;
    if (id_count == MAX_IDS)
        return ENOMEM;
    struct rdma_ucm_create_id_resp response = {.id = id_count++};
    ids[response.id].user_id = request->uid;
    return respond(header, request->response, &response, sizeof response);
}

static int destroy_id(const struct rdma_ucm_cmd_hdr *header, const struct rdma_ucm_destroy_id *request)
{
    struct rdma_ucm_destroy_id_resp response = {.events_reported = ids[request->id].events_reported};

    return respond(header, request->response, &response, sizeof response);
}

static int resolve_address(const struct rdma_ucm_resolve_ip *request)
{
    ids[request->id].abandoned = ntohs(request->dst_addr.sin6_port) == ABANDONED_PORT;
    return add_event(request->id, ADDR_RESOLVED);
}

static int query_route(const struct rdma_ucm_cmd_hdr *header, const struct rdma_ucm_query *request)
{
    struct rdma_ucm_query_route_resp response = {
        .node_guid = htobe64(NODE_GUID),
        .port_num = 1,
        .ibdev_index = UINT32_MAX, /* unknown, as it is without netlink */
        .src_addr.sin6_family = AF_INET,
        .dst_addr.sin6_family = AF_INET,
    };

    return respond(header, request->response, &response, sizeof response);
}

static int init_qp_attr(const struct rdma_ucm_cmd_hdr *header, const struct rdma_ucm_init_qp_attr *request)
{
    struct ib_uverbs_qp_attr response = {
        .qp_attr_mask = QP_STATE | (request->qp_state == QPS_RTR ? QP_PATH_MTU : 0),
        .qp_state = request->qp_state,
        .path_mtu = MTU_4096,
    };

    if (ids[request->id].abandoned)
        return EINVAL;
    return respond(header, request->response, &response, sizeof response);
}

/* The kernel takes both options only as a single byte. */
static int set_option(const struct rdma_ucm_set_option *request)
{
    if (request->level != RDMA_OPTION_ID || request->optlen != 1 ||
        (request->optname != RDMA_OPTION_ID_TOS && request->optname != RDMA_OPTION_ID_ACK_TIMEOUT))
        return EINVAL;
    report("cm", "%s %u", request->optname == RDMA_OPTION_ID_TOS ? "tos" : "ack timeout",
           *(const uint8_t *)(uintptr_t)request->optval);
    return 0;
}

int cm_write(const void *command)
{
    const struct rdma_ucm_cmd_hdr *header = command;
    const void *request = header + 1;

    switch (header->cmd) {
    case RDMA_USER_CM_CMD_CREATE_ID:
        return create_id(header, request);
    case RDMA_USER_CM_CMD_DESTROY_ID:
        return destroy_id(header, request);
    case RDMA_USER_CM_CMD_SET_OPTION:
        return set_option(request);
    case RDMA_USER_CM_CMD_LISTEN:
        report("cm", "listen");
        return 0;
    case RDMA_USER_CM_CMD_RESOLVE_IP:
        return resolve_address(request);
    case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
        report("cm", "resolve route");
        return add_event(((const struct rdma_ucm_resolve_route *)request)->id, ROUTE_RESOLVED);
    case RDMA_USER_CM_CMD_CONNECT:
        return add_event(((const struct rdma_ucm_connect *)request)->id, CONNECT_RESPONSE);
    case RDMA_USER_CM_CMD_QUERY_ROUTE:
        return query_route(header, request);
    case RDMA_USER_CM_CMD_INIT_QP_ATTR:
        return init_qp_attr(header, request);
    case RDMA_USER_CM_CMD_GET_EVENT:
        return get_event(header, request);
    case RDMA_USER_CM_CMD_BIND_IP:
    case RDMA_USER_CM_CMD_ACCEPT:
    case RDMA_USER_CM_CMD_DISCONNECT:
        return 0;
    default:
        return ENOSYS;
    }
}
