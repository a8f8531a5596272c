# shellcheck shell=bash
# The CSI driver formats, mounts, grows and clones volumes; a node that was cut off gets one back, and no old write lands.
OLD_ADDRESS=192.0.2.65
ip address add "$OLD_ADDRESS/32" dev lo && defer ip address del "$OLD_ADDRESS/32" dev lo
serve_storage "nvme+rdma://$ADDRESS" "nvme+tcp://$ADDRESS:4421" "nvme+tcp://$OLD_ADDRESS:4421"
start_controller
start_node
head -c 1M /dev/urandom >"$WORK/data"

# grow NAME MIB
grow() {
  local range="\"capacity_range\": {\"required_bytes\": $(($2 << 20))}"
  on_volume ControllerExpandVolume "$1" "$range"
  on_volume NodeExpandVolume "$1" "$range, \"volume_path\": \"$WORK/$1\""
}

# expect_bytes NAME MIB: the file system has at least that size.
expect_bytes() {
  expect "whether $1 has $2 MiB" "$(stats "$1" ".usage[] | select(.unit == \"BYTES\") | (.total | tonumber) >= $(($2 << 20))")" true
}

create_volume db 32 "$EXT4" '"ioQueues": "1"'
bring_up db
stage db
publish db
expect "the transport" "$(controllers db transport)" rdma
expect "the time after which I/O fails" "$(controllers db ctrl_loss_tmo)" off
cp "$WORK/data" "$WORK/db/"
publish db "$WORK/a reader" true
refuses 'Read-only file system' touch "$WORK/a reader/file"
unpublish db "$WORK/a reader"
grow db 96
expect_bytes db 70
take_down db
bring_up db
cmp "$WORK/data" "$WORK/db/data"
take_down db
check_forced_detachment db

create_volume log 1 "$XFS" '"transport": "tcp", "ioQueues": "1"'
bring_up log
await 30 has_condition log '2 of 2 paths to the target are up'
cp "$WORK/data" "$WORK/log/" && sync -f "$WORK/log"
create_volume copy 640 "$XFS" '"ioQueues": "1"' '"volume_content_source": {"volume": {"volume_id": "lab.log"}}'
bring_up copy
cmp "$WORK/data" "$WORK/copy/data"
expect_bytes copy 550
take_down copy
take_down log
check_forced_detachment log

# Node a writes to a raw device and to a file system, and is cut off. Its kernel holds those writes, and goes on trying
# OLD_ADDRESS. The volumes go to node b and come back to node a, through an address that works.
create_volume raw 4 "$RAW"
reach_at raw "$OLD_ADDRESS:4421"
reach_at db "$OLD_ADDRESS:4421"
bring_up raw
bring_up db
exec {pinned}<"$WORK/raw" # as kubelet's loop device does
ip address del "$OLD_ADDRESS/32" dev lo
dd if=/dev/urandom of="$WORK/raw" bs=4k count=1 oflag=direct conv=notrunc &
writers=($!)
dd if=/dev/urandom of="$WORK/db/data" bs=4k count=1 conv=notrunc,fsync &
writers+=($!)
await 60 has_controllers raw state connecting
await 60 has_controllers db state connecting
await 30 has_condition raw '0 of 1 paths to the target are up, so I/O waits'
refuses 'still attached to node:a' on_volume ControllerPublishVolume raw "\"node_id\": \"node:b\", \"volume_capability\": $RAW"
for name in raw db; do
  detach_volume "$name"
  reach_at "$name" "$ADDRESS:4421"
done
attach_volume raw b
blockwire copy --force "$WORK/data" "nvme+tcp://$ADDRESS:4421/nqn.2026-12.io.blockwire:lab.raw" \
  --host-nqn "$(host_of raw)"
detach_volume raw b
kill -0 "${writers[@]}" || fail "the kernel has not held the writes"
for name in raw db; do
  attach_volume "$name"
  publish "$name" "$WORK/$name-again" # kubelet does not stage a volume that it believes to be staged
done
ip address add "$OLD_ADDRESS/32" dev lo
for writer in "${writers[@]}"; do
  if wait "$writer"; then fail "a write of the old publication has succeeded"; fi
done
cmp -n 1M "$WORK/data" "$WORK/raw-again"
cmp "$WORK/data" "$WORK/db-again/data"
expect "whether the old mount is reported" "$(stats db .volumeCondition.abnormal)" true
exec {pinned}<&-
for name in raw db; do
  unpublish "$name" "$WORK/$name-again"
  take_down "$name"
done
cmp -n 1M "$WORK/data" "$(image_of raw)"
e2fsck -fn "$(image_of db)"
stop_target
report "ext4, XFS and a raw device; no held write landed after a forced detachment"
