# shellcheck shell=bash
# SPDK's host, the only third-party host that sends SGLs of several descriptors. Needs LAB_SPDK.
[[ -x $LAB_SPDK/build/bin/spdk_nvme_perf ]] || fail "set LAB_SPDK to the folder of an SPDK build with RDMA"
serve --listen "nvme+rdma://$ADDRESS" ram:64M
# Warm the target up: SPDK waits only one second for a connection, and an emulated JVM's first connection takes longer.
attach rdma "$ADDRESS"
detach
target="trtype:RDMA adrfam:IPv4 traddr:$ADDRESS trsvcid:$PORT subnqn:$NQN"
"$LAB_SPDK/build/bin/spdk_nvme_identify" --no-huge -d 256 -r "$target" | tee "$WORK/identify.out"
grep -q 'Model Number: *Blockwire' "$WORK/identify.out"

take_status
for load in randread:rdma_writes randwrite:rdma_reads; do
  before=$(figure '.devices[0]')
  "$LAB_SPDK/build/bin/spdk_nvme_perf" --no-huge -s 256 -r "$target" -q 4 -o 65536 -O 4096 -w "${load%:*}" -t 3 | tee "$WORK/perf.out"
  take_status
  ios=$(awk '$1 == "Total" { printf "%d", $3 * 3 }' "$WORK/perf.out")
  operations=$(figure ".devices[0].${load#*:} - $before.${load#*:}")
  commands=$(figure ".devices[0].commands - $before.commands")
  report "${load%:*}: about $ios I/Os of 16 buffers were $commands commands and $operations ${load#*:}"
  ((ios > 0 && operations > 4 * commands)) || fail "the commands did not have many descriptors"
done
expect "the number of failed posts" "$(figure '.devices[0].failed_posts')" 0
stop_target
