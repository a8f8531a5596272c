# shellcheck shell=bash
# Functions that drive Linux's SRP host, ib_srp. On a real machine they remove only the SCSI hosts that they added.
# shellcheck disable=SC2034 # the scenarios read the variables that are set here

SRP_PORT=5557

# Prints the RDMA device and port that have $ADDRESS, as DEVICE/PORT.
srp_device() {
  local link
  link=$(ip -j address show to "$ADDRESS" | jq -r '.[].ifname // empty')
  rdma -j link show | jq -r --arg link "$link" '.[] | select(.netdev == $link) | "\(.ifname)/\(.port)"' | head -n 1
}

# Prints this host's initiator port id, in the way that the manual gives.
srp_port_id() {
  local device
  device=$(srp_device)
  echo "0x0000000000000000$(cut -d: -f5- "/sys/class/infiniband/${device%/*}/ports/${device#*/}/gids/0" | tr -d :)"
}

# Prints the line for add_target that our target has printed.
srp_line() {
  grep -om 1 'id_ext=[^ ]*' "$WORK/serve.out"
}

# add_target LINE
add_target() {
  modprobe -a sd_mod sg scsi_dh_alua ib_srp
  echo "$1" >"/sys/class/infiniband_srp/srp-$(srp_device | tr / -)/add_target"
}

# srp_log_in LINE: logs in, and sets SESSION and SRP_REMOTE (folders in sysfs) and DISK. While the target is away, the
# host holds its I/O and tries to reconnect every second.
srp_log_in() {
  add_target "$1"
  SRP_REMOTE=$(find /sys/class/srp_remote_ports/ -name 'port-*' | sort -V | tail -n 1)
  SESSION=/sys/class/scsi_host/host$(sed -E 's/.*port-([0-9]+):.*/\1/' <<<"$SRP_REMOTE")
  defer srp_log_out "$SRP_REMOTE"
  echo 1 >"$SRP_REMOTE/reconnect_delay"
  echo off >"$SRP_REMOTE/fast_io_fail_tmo"
  await 60 find_lun 0
}

# srp_log_out [REMOTE-PORT]
srp_log_out() {
  local remote=${1:-$SRP_REMOTE}
  [[ -e $remote ]] || return 0
  echo 1 >"$remote/delete"
  await 60 test ! -e "$remote"
}

# start_srpt PORT DEVICE: starts the kernel's SCSI target over SRP, with DEVICE as LUN 0, and sets SRPT_LINE.
start_srpt() {
  local config=/sys/kernel/config/target device guid
  device=$(srp_device)
  local store=$config/core/iblock_77/lab
  local group acl
  group=$config/srpt/0x$(tr -d : <"/sys/class/infiniband/${device%/*}/ports/${device#*/}/gids/0")/tpgt_1
  acl=$group/acls/$(srp_port_id)
  modprobe -a target_core_iblock ib_srpt
  mkdir -p "$store" && defer rmdir "$store" "${store%/*}"
  echo "udev_path=$2" >"$store/control"
  echo 1 >"$store/enable"
  mkdir -p "$group/lun/lun_0" && defer rmdir "$group/lun/lun_0" "$group" "${group%/*}"
  ln -s "$store" "$group/lun/lun_0/disk" && defer rm "$group/lun/lun_0/disk"
  mkdir -p "$acl/lun_0" && defer rmdir "$acl/lun_0" "$acl"
  ln -s "$group/lun/lun_0" "$acl/lun_0/disk" && defer rm "$acl/lun_0/disk"
  echo "$1" >"$config/srpt/discovery_auth/rdma_cm_port"
  defer sh -c "echo 0 >$config/srpt/discovery_auth/rdma_cm_port"
  echo 1 >"$group/enable"
  guid=$(sed 's/^0x//' /sys/module/ib_srpt/parameters/srpt_service_guid)
  SRPT_LINE=id_ext=$guid,ioc_guid=$guid,dest=$ADDRESS:$1
}
