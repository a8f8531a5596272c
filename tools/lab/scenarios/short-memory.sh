# shellcheck shell=bash
# Linux's NVMe/TCP and iSCSI hosts fill their queues while the target has too little memory for their commands.
# The volume's rate limit makes the commands accumulate in the target.
printf '%s\n' "listen = ['nvme+tcp://$ADDRESS', 'iscsi://$ADDRESS:$ISCSI_PORT']" '[export.default]' 'allow-any-host = true' \
  '[export.default.volume.1]' "source = 'a.img,size=64M'" 'iops = 100' >"$WORK/blockwire.toml"

# With queues this deep, the protocol that connects first takes most of the pool for its requests.
start() {
  start_target "$ROOT/blockwire" serve --no-warm-up --state-dir "$WORK/state" --config "$WORK/blockwire.toml" --pool-size 16M --queue-depth 1024
}

# fill_queue NAME: writes and verifies small and large blocks, and checks that the target ran short of requests.
fill_queue() {
  fio_verify "$1" --bssplit=4k/50:32k/50 --size=8m --iodepth=120
  take_status
  expect "whether commands waited for memory" "$(figure '[.pollers[].buffer_waits] | add > 0')" true
}

start
discover iscsi "$ADDRESS" node.session.queue_depth=128
log_in
attach tcp "$ADDRESS" --nr-io-queues 1 --queue-size 1024
fill_queue nvme
report "NVMe/TCP: commands waited for a request $(figure '[.pollers[].buffer_waits] | add') times"
detach
log_out
stop_target

start
attach tcp "$ADDRESS" --nr-io-queues 1 --queue-size 1024
log_in
fill_queue iscsi
report "iSCSI: $(figure '[.pollers[].buffer_waits] | add') commands were answered with TASK SET FULL"
expect_quiet_kernel
log_out
detach
stop_target
