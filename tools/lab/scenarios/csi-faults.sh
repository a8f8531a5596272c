# shellcheck shell=bash
# The CSI node plugin is killed at each step, never formats a disk with data, and holds I/O while the target restarts.
LATE_ADDRESS=192.0.2.66
serve_storage "nvme+tcp://0.0.0.0"
mkdir "$WORK/bin"
start_controller
start_node
head -c 1M /dev/urandom >"$WORK/data"
one_path="\"addresses\": \"nvme+tcp://$ADDRESS\", \"ioQueues\": \"1\""

# dies_after PROGRAM SHELL-COMMAND CALL...: kills the plugin during the call, once the program and then the command have run.
dies_after() {
  # shellcheck disable=SC2016 # the script expands them
  printf '#!/bin/bash\nrm "$0"\n%q "$@"\n%s\nkill -9 $PPID\n' "$(command -v "$1")" "$2" >"$WORK/bin/$1"
  chmod +x "$WORK/bin/$1"
  refuses Unavailable "${@:3}"
  wait "$DRIVER_PID" || true
  start_node
}

create_volume db 32 "$EXT4" "$one_path"
attach_volume db
dies_after nvme : stage db
# Without its superblock, the disk is as mkfs.ext4 leaves it just before its end.
# shellcheck disable=SC2016 # the script expands it
dies_after mkfs.ext4 'dd if=/dev/zero of="${*: -2:1}" bs=4k count=1 conv=fsync' stage db
dies_after mount : stage db
stage db
dies_after mount : publish db
publish db
cp "$WORK/data" "$WORK/db/"
expect "the count of controllers and mounts" "$(controllers db state | wc -l) $(grep -c "$WORK/.*db " /proc/mounts)" '1 2'
dies_after umount : unpublish db
unpublish db
dies_after umount : unstage db
dies_after nvme : unstage db
unstage db
stage db
publish db
cmp "$WORK/data" "$WORK/db/data"

create_volume log 1 "$XFS" "$one_path"
attach_volume log
# This sets the superblock's flag that says that mkfs.xfs has not ended.
# shellcheck disable=SC2016 # the script expands it
dies_after mkfs.xfs 'printf "\1" | dd of="${*: -1}" bs=1 seek=126 conv=fsync' stage log
stage log
# A mount namespace that has inherited the mount does not keep the volume attached.
unshare --mount sleep 600 3>&- &
defer stop $!
await 10 grep -qx sleep "/proc/$!/comm"
unstage log
stop $! || true

# is_left_alone NAME TEXT: staging fails with the text, changes no byte, and leaves no controller.
is_left_alone() {
  local before
  before=$(md5sum <"$(image_of "$1")")
  refuses "$2" stage "$1"
  expect "the image's checksum" "$(md5sum <"$(image_of "$1")")" "$before"
  expect "the count of controllers" "$(controllers "$1" state | wc -l)" 0
}
create_volume raw 64 "$RAW" "$one_path"
bring_up raw
dd if="$WORK/data" of="$WORK/raw" bs=4k count=1 seek=9000 oflag=direct conv=notrunc
unpublish raw
unstage raw
use_as raw "$EXT4"
is_left_alone raw 'it holds data, but no file system'
use_as log "$EXT4"
is_left_alone log 'it has the file system or partition table xfs, and not ext4'

# Another host's reservation makes every read of this blank volume fail.
create_volume unreadable 32 "$EXT4" "$one_path"
attach_volume unreadable
blockwire volume allow lab.unreadable "${HOST[1]}" --state-dir "$WORK/state"
NQN=nqn.2026-12.io.blockwire:lab.unreadable attach tcp "$ADDRESS"
refuses 'which is not the driver' stage unreadable
pr_ioctl register 0 7
pr_ioctl reserve 7 2
NQN=nqn.2026-12.io.blockwire:lab.unreadable detach
is_left_alone unreadable 'cannot be read'

# A path that is down when the volume is staged is added later.
create_volume late 32 "$EXT4" "\"addresses\": \"nvme+tcp://$LATE_ADDRESS, nvme+tcp://$ADDRESS\", \"ioQueues\": \"1\""
bring_up late
await 30 has_condition late '1 of 2 paths to the target are up'
ip address add "$LATE_ADDRESS/32" dev lo && defer ip address del "$LATE_ADDRESS/32" dev lo
await 60 has_controllers late state 'live live'

start_load --directory="$WORK/late" --size=8m --iodepth=8 --bsrange=4k-64k --fsync=32 --verify_backlog=64
await 60 test -s "$WORK/late/load.0.0"
kill_target
await 60 has_controllers late state 'connecting connecting'
expect "whether the volume is reported abnormal" "$(stats late .volumeCondition.abnormal)" true
serve_config
defer stop "$LOAD" # before the target stops, or fio would wait for it
await 60 has_controllers late state 'live live'
sync -f "$WORK/late"
sleep 5
end_load
take_down late
take_down db

# ext4 with errors cannot grow, but must still mount.
debugfs -w -R 'ssv state 3' "$(image_of db)"
on_volume ControllerExpandVolume db '"capacity_range": {"required_bytes": 67108864}'
bring_up db
cmp "$WORK/data" "$WORK/db/data"
grep 'stays smaller than its disk' "$OUT/$SCENARIO.node.log"
take_down db
e2fsck -fn "$(image_of late)"
report "8 kills of the plugin, 3 disks left alone, a late path, and a restart of the target under load"
