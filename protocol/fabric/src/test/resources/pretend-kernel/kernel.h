/*
 * A pretend kernel for rdma-core's real libraries and user-space drivers, which is preloaded into a test's JVM.
 *
 * It answers the commands that set up and destroy RDMA objects, as one adapter's kernel driver would. It executes no
 * work request, because that would test only our own idea of the hardware. The tests call it from one thread.
 *
 *   PRETEND_DRIVER   the driver to imitate: mlx5, bnxt_re, irdma or erdma
 *   PRETEND_REMOVED  a path; once a file exists there, the adapter counts as removed
 *
 * What it is asked to do goes to standard output, as lines of the form "kernel NAME: VALUE".
 */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

/* An adapter's limits, and the parts of its commands that belong to its driver. A missing function does nothing. */
struct driver {
    const char *name;
    struct ib_uverbs_query_device_resp limits;
    void (*fill_context)(void *driver_response);
    void (*fill_cq)(const struct ib_uverbs_create_cq *request, void *driver_response);
    /* Returns 0, or the errno with which the kernel driver refuses the QP. */
    int (*fill_qp)(const struct ib_uverbs_create_qp *request, uint32_t number, void *driver_response);
};

const struct driver *current_driver(void);

void report(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Each of these handles one command, and returns 0 or an errno. */
int verbs_write(const void *command);
int verbs_ioctl(struct ib_uverbs_ioctl_hdr *command);
int cm_write(const void *command);
