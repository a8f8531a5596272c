# shellcheck shell=bash
# The verbs provider on siw: as a target under Linux's host and under ours, and as a host of nvmet-rdma.
need_iwarp
serve --listen "nvme+rdma://$IWARP_ADDRESS" --pool-size 128M ram:128M ram:16M ram:16M
attach rdma "$IWARP_ADDRESS" --keep-alive-tmo 1200
verify_all_sizes
if [[ -n $EMULATED ]]; then
  # As on a real network, TCP now holds the data of a read for long after its buffer has been used again.
  defer tc qdisc delete dev lo root
  tc qdisc add dev lo root netem delay 20ms
  fio_verify delayed --bs=4k --size=2m --iodepth=16
  tc qdisc delete dev lo root
fi
take_status
report "an I/O QP was granted $(figure '[.connections[] | select(.qid > 0)][0] | "\(.granted_depth) x \(.granted_sges)"')"
expect "the number of MRs: the pool, one for READs to land in, and the three volumes" "$(figure '.devices[0].mrs')" 5
detach
verified_loads "nvme+rdma://$IWARP_ADDRESS"
stop_target
start_nvmet rdma "$IWARP_ADDRESS"
verified_loads "$NVMET_URI"
expect_quiet_kernel
