# shellcheck shell=bash
# RDMA reads from a RAM volume's own pages stay right after writes and discards. Under a memlock limit they are copied.
mrs_are() {
  (($(resources mr | jq length) == $1))
}

check_reads() {
  fio_verify mixed --bsrange=4k-128k --size=8m --iodepth=16
  blkdiscard --force --length 6M "$DISK"
  cmp --bytes 6M /dev/zero "$DISK"
  fio_verify again --bs=64k --size=8m --iodepth=16
}

# This daemon also warms up, which must not touch the RDMA device.
start_target "$ROOT/blockwire" serve --state-dir "$WORK/state" --allow-any-host --listen "nvme+rdma://$ADDRESS" --pool-size 64M ram:16M
await 120 has_logged 'I/O path'
has_logged 'warmed up the I/O path with'
mrs_are 1
attach rdma "$ADDRESS"
await 60 mrs_are 2
check_reads
detach
stop_target

start_target prlimit --memlock=$((256 << 20)) setpriv --bounding-set -ipc_lock "$ROOT/blockwire" serve --no-warm-up \
  --state-dir "$WORK/state" --allow-any-host --listen "nvme+rdma://$ADDRESS" --pool-size 64M ram:16M
attach rdma "$ADDRESS"
check_reads
has_logged 'are copied, which is slower'
mrs_are 1
detach
stop_target
expect_quiet_kernel
