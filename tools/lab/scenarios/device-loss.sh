# shellcheck shell=bash
# One of two RDMA devices is deleted and added again, and then its address, under verified loads of two hosts.
[[ -n $EMULATED ]] || fail "it deletes a device, so it runs only in the guest"
defer ip address add "$SECOND_ADDRESS/28" dev lab1
defer rdma link add rxe1 type rxe netdev lab1
serve --listen "nvme+rdma://$SECOND_ADDRESS" --listen "nvme+rdma://$ADDRESS" --pool-size 128M ram:32M ram:32M

# Prints the target's RDMA objects, descriptors and pinned memory, as the kernel counts them.
resource_usage() {
  local kind
  for kind in pd mr cq srq qp cm_id; do echo -n "$(resources "$kind" | jq length) $kind, "; done
  echo -n "$(find "/proc/$TARGET_PID/fd" -mindepth 1 | wc -l) descriptors, $(grep VmPin "/proc/$TARGET_PID/status" | xargs)"
}
# A device registers a RAM volume at its first read, so this reads both volumes over both paths.
has_all_mrs() {
  local volume
  for volume in "${DISK%n*}"n{1,2}; do dd if="$volume" of=/dev/null bs=4k count=8 iflag=direct status=none; done
  (($(resources mr | jq length) == 6))
}
holds() {
  local now
  has_all_mrs || true
  now=$(resource_usage)
  echo "$now"
  [[ $now == "$1" ]]
}
is_up() {
  resources cm_id | jq -e 'map(select(.state == "LISTEN")) | length == 2'
}
is_down() {
  ! is_up
}
attach_second() {
  attach rdma "$SECOND_ADDRESS" --reconnect-delay 1 --keep-alive-tmo 1200 --nr-io-queues 1
  second=$CONTROLLER
}

attach rdma "$ADDRESS" --keep-alive-tmo 1200 --nr-io-queues 1
first=$CONTROLLER
attach_second
echo round-robin >"$(subsystem)/iopolicy"
"$ROOT/blockwire" bench --host-nqn nqn.2026-12.io.blockwire:ours --name=ours --rw=randwrite --bs=16k --iodepth=4 --size=4m \
  --filename="nvme+rdma://$SECOND_ADDRESS/$NQN/2,nvme+rdma://$ADDRESS/$NQN/2" --rate_iops=100 --verify=crc32c \
  --verify_backlog=32 --time_based --runtime=500 >"$WORK/bench.out" 2>&1 3>&- &
ours=$!
defer stop "$ours"
has_logged_twice() {
  (($(has_logged "$1" | wc -l) >= 2))
}
has_all_queues() {
  (($(resources qp | jq length) >= 7))
}
await 180 has_logged_twice ':ours has connected'
await 60 has_all_queues
start_load --filename="$DISK" --allow_file_create=0 --iodepth=8 --bsrange=4k-64k --rate_iops=100 --verify_backlog=64
await_load_on "$second"
await 60 has_all_mrs
before=$(resource_usage)
report "it holds $before"

rdma link delete rxe1
await 60 is_down
await_load_on "$first"
rdma link add rxe1 type rxe netdev lab1
await 60 is_up
attach_second # Linux deletes the controllers of a removed device
await_load_on "$second"
await 120 holds "$before"

nvme disconnect -d "$second"
ip address delete "$SECOND_ADDRESS/28" dev lab1
await 60 is_down
await_load_on "$first"
ip address add "$SECOND_ADDRESS/28" dev lab1
await 60 is_up
attach_second
await_load_on "$second"
await 120 holds "$before"

end_load
kill -TERM "$ours" || fail "our load has ended"
wait "$ours" || true # bench counts the signal as a failure
cat "$WORK/bench.out"
grep -E 'verify: crc32c, [1-9][0-9,]* blocks good' "$WORK/bench.out"
if kernel_log | grep -E 'I/O error|WARNING:|BUG:'; then fail "the host saw an error"; fi
detach
stop_target
