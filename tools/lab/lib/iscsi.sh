# shellcheck shell=bash
# Functions that drive open-iscsi over TCP and ib_iser. On a real machine they touch only the nodes that they created.

IQN=iqn.2026-12.io.blockwire:default
HOST_IQN=iqn.2026-12.io.blockwire:lab-host
ISCSI_PORT=3262
LIO_IQN=iqn.2026-12.io.blockwire:lab-lio

# iface_of SCHEME: prints the open-iscsi iface for iscsi or iser.
iface_of() {
  if [[ $1 == iser ]]; then echo iser; else echo default; fi
}

start_iscsid() {
  modprobe -a sd_mod sg scsi_dh_alua iscsi_tcp ib_iser
  if [[ -n $EMULATED && -z ${iscsid_pid:-} ]]; then
    mkdir -p /run/lock
    echo "InitiatorName=$HOST_IQN" >/etc/iscsi/initiatorname.iscsi
    # iscsid signals its whole process group when it ends, so it gets a session of its own.
    setsid iscsid --foreground >>"$OUT/$SCENARIO.iscsid.log" 2>&1 3>&- &
    iscsid_pid=$!
    defer stop "$iscsid_pid"
    await 30 grep -q ISCSIADM_ABSTRACT_NAMESPACE /proc/net/unix
  fi
}

# node ARGUMENT...: runs iscsiadm on the node that was discovered last.
node() {
  iscsiadm -m node "${NODE[@]}" "$@"
}

# discover SCHEME ADDRESS [SETTING=VALUE]...: creates the node record for $IQN at that address, and sets NODE.
discover() {
  local portal=$2:$ISCSI_PORT iface setting
  iface=$(iface_of "$1")
  start_iscsid
  iscsiadm -m discovery -t st -p "$portal" -I "$iface" | tee "$WORK/discovered"
  defer iscsiadm -m discoverydb -t st -p "$portal" -o delete
  grep -qE "^$portal,[0-9]+ $IQN$" "$WORK/discovered"
  NODE=(-T "$IQN" -p "$portal" -I "$iface")
  defer iscsiadm -m node "${NODE[@]}" --logout
  for setting in "${@:3}"; do node -o update -n "${setting%=*}" -v "${setting#*=}"; done
}

# Logs in, with retries: ib_iser fails a login of several steps if it sees our response before its own send completes.
try_login() {
  local output status races
  for _ in 1 2 3 4; do
    races=$(dmesg | grep -c 'Login/Text in progress' || true)
    output=$(node --login 2>&1) && status=0 || status=$?
    ((status != 0 && $(dmesg | grep -c 'Login/Text in progress') > races)) || break
  done
  echo "$output"
  return "$status"
}

# log_in: logs in, and sets SESSION (a folder in sysfs) and DISK.
log_in() {
  try_login
  SESSION=$(find /sys/class/iscsi_session/ -name 'session*' | sort -V | tail -n 1)
  await 60 find_lun 0
}

# find_lun NUMBER: sets DISK.
find_lun() {
  local folder
  for folder in "$SESSION"/device/target*/*:"$1"/block/*; do
    DISK=/dev/${folder##*/}
    if [[ -b $DISK ]] && blockdev --getsize64 "$DISK" >/dev/null 2>&1; then return 0; fi
  done
  return 1
}

log_out() {
  node --logout
}

session_is() {
  [[ $(<"$SESSION/state") == "$1" ]]
}

writes_done() {
  awk '{ print $5 }' "/sys/block/${DISK##*/}/stat"
}

has_written() {
  (($(writes_done) > $1))
}

# ride_through RESTART...: checks that a verified load survives a kill -9 of the target. RESTART starts the target
# again.
ride_through() {
  local load before
  before=$(writes_done)
  fio_verify ride --bsrange=4k-64k --size=24m --iodepth=16 --rate_iops=,150 3>&- &
  load=$!
  defer stop "$load"
  await 60 has_written $((before + 50))
  kill_target
  kill -0 "$load" || fail "fio has ended too soon"
  "$@"
  wait "$load"
  if kernel_log | grep -E 'I/O error|WARNING:|BUG:'; then fail "the host saw an error"; fi
}

scsi_reservation() {
  sg_persist -n --in --read-full-status "$DISK" |
    awk '/Key=/ { keys++ } /<< Reservation holder >>/ { held = 1 } END { print held ? "true" : "false", keys + 0 }'
}

# Checks all that an unmodified host must be able to do with the node, except survive a restart. Leaves it logged in.
check_scsi_host() {
  for _ in {1..20}; do
    log_in
    log_out
  done
  log_in
  expect "the model" "$(xargs <"/sys/block/${DISK##*/}/device/model")" Blockwire
  verify_all_sizes
  verify_ext4
  verify_pr_ioctls scsi_reservation
  expect_quiet_kernel
}

# start_lio ADDRESS PORT DEVICE: starts the kernel's SCSI target over iSER, with DEVICE as LUN 0 of $LIO_IQN.
start_lio() {
  local config=/sys/kernel/config/target setting
  local store=$config/core/iblock_77/lab group=$config/iscsi/$LIO_IQN/tpgt_1
  modprobe -a target_core_iblock iscsi_target_mod ib_isert
  mkdir -p "$store" && defer rmdir "$store" "${store%/*}"
  echo "udev_path=$3" >"$store/control"
  echo 1 >"$store/enable"
  mkdir -p "$group/lun/lun_0" && defer rmdir "$group/lun/lun_0" "$group" "${group%/*}"
  ln -s "$store" "$group/lun/lun_0/disk" && defer rm "$group/lun/lun_0/disk"
  mkdir "$group/np/$1:$2" && defer rmdir "$group/np/$1:$2"
  echo 1 >"$group/np/$1:$2/iser"
  for setting in authentication=0 demo_mode_write_protect=0 generate_node_acls=1 cache_dynamic_acls=1; do
    echo "${setting#*=}" >"$group/attrib/${setting%=*}"
  done
  echo 1 >"$group/enable"
}

# attribute DISK NAME
attribute() {
  cat "/sys/block/${1##*/}/device/$2"
}

# has_access_state DISK ALUA-STATE
has_access_state() {
  sg_turs "$1" || true # clears the unit attention
  [[ $(attribute "$1" access_state) == "$2" ]]
}
