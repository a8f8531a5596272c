# shellcheck shell=bash
# fio with verify on ext4 goes on through a snapshot, a growth and a move of a managed volume; a clone mounts beside it.
make_disk xfs 512
mkfs.xfs -q /dev/bw-xfs
mount_at /dev/bw-xfs "$WORK/xfs"
make_disk ext4 512
mkfs.ext4 -q -F /dev/bw-ext4
mount_at /dev/bw-ext4 "$WORK/ext4"
printf '%s\n' "listen = ['nvme+rdma://$ADDRESS']" "storage.xfs.source = 'xfs'" "storage.ext4.source = 'ext4'" >"$WORK/blockwire.toml"
serve_config

manage() {
  blockwire "$@" --state-dir "$WORK/state"
}

# allow_and_attach VOLUME: attaches the volume, sets DISK and CONTROLLER, and checks what `show` promises of the disk.
allow_and_attach() {
  manage volume allow "$1" "${HOST[1]}" --json >"$WORK/$1.json"
  # shellcheck disable=SC2034 # attach reads it, and then defers a disconnect for this subsystem too
  NQN=$(jq -r .identifiers.nqn "$WORK/$1.json") attached=''
  attach rdma "$ADDRESS" --keep-alive-tmo 1200
  expect "the UUID" "$(<"/sys/block/${DISK##*/}/uuid")" "$(jq -r .identifiers.uuid "$WORK/$1.json")"
}

has_size() {
  (($(blockdev --getsize64 "$DISK") == $1 << 20))
}

identities() {
  nvme ns-descs "$DISK"
  nvme id-ctrl "/dev/$CONTROLLER" | grep -E '^(sn|mn|subnqn) '
}

manage volume create db --size 96M --storage xfs
allow_and_attach db
before=$(identities)
mkfs.ext4 -q -F "$DISK"
mount_at "$DISK" "$WORK/db"
head -c 3M /dev/urandom | tee "$WORK/data" >"$WORK/db/data"
sync -f "$WORK/db"
pr_ioctl register 0 7
pr_ioctl reserve 7 1
start_load --directory="$WORK/db" --size=32m --iodepth=16 --bsrange=4k-64k --fsync=64 --verify_backlog=128
await_load_on "$CONTROLLER"

manage snapshot create db@loaded
echo later >"$WORK/db/later"
await_load_on "$CONTROLLER"
manage volume resize db --size 160M
await 30 has_size 160
resize2fs "$DISK"
await_load_on "$CONTROLLER"
manage volume move db --to ext4
await_load_on "$CONTROLLER"
expect "the files left in the first storage" "$(ls "$WORK/xfs")" ''
expect "the identities after the move" "$(identities)" "$before"
expect "the reservation and keys after the move" "$(nvme_reservation)" 'true 1'
expect "the count of connections" "$(grep -c 'has connected' "$OUT/$SCENARIO.target.log")" 1
db_disk=$DISK db_nqn=$NQN

manage volume create copy --from db@loaded --storage xfs
allow_and_attach copy
expect "the clone's reservation and keys" "$(nvme_reservation)" 'false 0'
mount_at "$DISK" "$WORK/copy"
cmp "$WORK/data" "$WORK/copy/data"
[[ ! -e $WORK/copy/later ]] || fail "the clone has a file that was written after the snapshot"
umount "$WORK/copy"
e2fsck -fn "$DISK"

# nvme-cli reads how much of the clone is allocated, and where.
blkdiscard -f "$DISK"
dd if="$WORK/data" of="$DISK" bs=1M count=1 seek=8 oflag=direct conv=fsync
expect "NUSE" "$(manage volume show copy --json | jq '.allocated_bytes / 512')" "$(nvme id-ns "$DISK" -o json | jq .nuse)"
nvme admin-passthru "/dev/$CONTROLLER" --opcode 0x86 --namespace-id 1 --cdw12 9 --cdw13 $((2 << 24)) --data-len 40 --read \
  --raw-binary >"$WORK/lba-status"
expect "Get LBA Status" "$(od -An -tu4 -N20 "$WORK/lba-status" | xargs)" '1 2 16384 0 2047'
detach

end_load
umount "$WORK/db"
e2fsck -fn "$db_disk"
nvme disconnect -n "$db_nqn"
expect_quiet_kernel
stop_target
report "no error and no reconnect through a snapshot, a growth and a move"
