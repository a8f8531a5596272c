# shellcheck shell=bash
# Two Ceph gateways are two paths to one disk, and fio with verify survives a kill and a SIGSTOP of a gateway.
# One is reached over RDMA and the other over TCP. Then open-iscsi sees ALUA, and a reservation applies on both
# gateways.
"$ROOT/tools/ceph/cluster" start "$WORK/ceph" 3>&-
defer "$ROOT/tools/ceph/cluster" stop "$WORK/ceph"
export CEPH_CONF=$WORK/ceph/ceph.conf CEPH_ARGS='--id gateway --client-mount-timeout 60'
rbd create disk --size 32M

# gateway NAME NVME-ADDRESS SCSI-ADDRESS: sets TARGET_PID.
gateway() {
  printf '%s\n' "listen = ['$2', '$3:$ISCSI_PORT']" '[export.default]' 'allow-any-host = true' \
    "volume.1.source = 'rbd:rbd/disk'" >"$WORK/$1.toml"
  start_target "$ROOT/blockwire" serve --no-warm-up --state-dir "$WORK/$1" --config "$WORK/$1.toml" --pool-size 64M
}
start_a() {
  gateway a "nvme+rdma://$ADDRESS" "iser://$ADDRESS"
  a=$TARGET_PID
}
# The guest is so slow that a gateway may be ready before its image is open.
try_attach() {
  nvme connect -t "$1" -a "$2" -s "$PORT" -n "$NQN" "${HOST[@]}" --reconnect-delay 1 --keep-alive-tmo 10 --nr-io-queues 1
}
modprobe -a nvme-rdma nvme-tcp
defer nvme disconnect -n "$NQN"
start_a
await 120 try_attach rdma "$ADDRESS"
await 60 find_disk 1
via_a=$CONTROLLER
gateway b "nvme+tcp://127.0.0.1" "iscsi://127.0.0.1"
b=$TARGET_PID
defer kill -CONT "$b"
await 120 try_attach tcp 127.0.0.1
await 60 find_disk 1
via_b=$CONTROLLER

await 60 has_state "$via_a" optimized
await 60 has_state "$via_b" non-optimized
nvme list-subsys "$DISK"
expect "the count of disks" "$(find "$(subsystem)/" -maxdepth 1 -regex '.*/nvme[0-9]+n[0-9]+' | wc -l)" 1
expect "the count of its paths" "$(nvme list-subsys "$DISK" -o json | jq '[.. | .ANAState? // empty] | length')" 2

start_load --filename="$DISK" --allow_file_create=0 --size=8m --iodepth=4 --bsrange=4k-32k --verify_backlog=32
await_load_on "$via_a"
kill -9 "$a"
wait "$a" || true
await 120 has_state "$via_b" optimized
await_load_on "$via_b"
start_a
defer stop "$LOAD" # before the gateways stop, or fio would wait for them
await 120 is_live "$via_a"
await 60 has_state "$via_a" non-optimized

kill -STOP "$b"
await 120 has_state "$via_a" optimized
await_load_on "$via_a" 200
kill -CONT "$b"
await 120 has_logged 'another gateway has fenced this one'
await 120 is_live "$via_b"
await 120 has_state "$via_b" non-optimized
await_load_on "$via_a"
end_load
if kernel_log | grep -E 'I/O error|identifiers changed|[Dd]uplicate|WARNING:|BUG:'; then fail "the host saw an error"; fi
rbd export disk - | cmp - "$DISK"
nvme_disk=$DISK

discover iser "$ADDRESS"
log_in
through_a=$DISK
discover iscsi 127.0.0.1
log_in
through_b=$DISK
await 60 has_access_state "$through_a" active/optimized
await 60 has_access_state "$through_b" active/non-optimized
expect "the second path's identity" "$(attribute "$through_b" wwid)" "$(attribute "$through_a" wwid)"

sg_persist --out --register --param-sark=7 "$through_b"
sg_persist --out --reserve --param-rk=7 --prout-type=1 "$through_b"
refuses 'Invalid exchange' dd if=/dev/zero of="$nvme_disk" bs=4k count=1 oflag=direct
refuses 'Invalid exchange' dd if=/dev/zero of="$through_a" bs=4k count=1 oflag=direct
# The reservation holder's writes move write ownership of the image to its gateway.
fio_verify moved --bs=16k --size=1m --iodepth=4
await 60 has_access_state "$through_b" active/optimized
await 60 has_state "$via_a" non-optimized

node --logout
detach
stop_target
TARGET_PID=$b
stop_target
