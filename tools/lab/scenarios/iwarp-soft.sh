# shellcheck shell=bash
# The soft provider's iWARP against siw: under Linux's nvme-rdma host, and as a host of nvmet-rdma.
need_iwarp
serve --rdma-provider soft --listen "nvme+rdma://$IWARP_ADDRESS" ram:128M
check_nvme_host rdma "$IWARP_ADDRESS"
stop_target
start_nvmet rdma "$IWARP_ADDRESS"
verified_loads "$NVMET_URI" --rdma-provider soft
expect_quiet_kernel
