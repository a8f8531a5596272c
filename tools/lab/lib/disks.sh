# shellcheck shell=bash
# Block devices for volumes. They are in memory, and are removed when the scenario ends.

NULLB=/sys/kernel/config/nullb
export DM_DISABLE_UDEV=1

# make_disk NAME MIB [SECTOR]: creates /dev/bw-NAME, with a write cache that loses unflushed data in cycle_power.
make_disk() {
  local folder=$NULLB/bw-$1 setting
  modprobe null_blk nr_devices=0
  mkdir "$folder" && defer rmdir "$folder"
  for setting in size="$2" blocksize="${3:-512}" memory_backed=1 cache_size=64 discard=1 power=1; do
    echo "${setting#*=}" >"$folder/${setting%=*}"
  done
  test -b "/dev/bw-$1"
}

cycle_power() {
  echo 0 >"$NULLB/bw-$1/power"
  echo 1 >"$NULLB/bw-$1/power"
}

# add_mapping NAME: creates /dev/mapper/bw-NAME, a device-mapper path to the disk that can be stalled or broken.
add_mapping() {
  dmsetup create "bw-$1" --uuid "blockwire-lab-$1" --table "0 $(blockdev --getsz "/dev/bw-$1") linear /dev/bw-$1 0"
  defer dmsetup remove --force "bw-$1"
}

stall_mapping() {
  dmsetup suspend --nolockfs --noflush "bw-$1"
}

# Makes all later I/O through the mapping fail, without syncing anything first.
break_mapping() {
  dmsetup load "bw-$1" --table "0 $(blockdev --getsz "/dev/bw-$1") error"
  stall_mapping "$1"
  dmsetup resume "bw-$1"
}

# mount_at DEVICE FOLDER [MOUNT-OPTION]...
mount_at() {
  mkdir -p "$2"
  mount "$@"
  defer umount "$2"
}
