# shellcheck shell=bash
# Functions that drive Linux's NVMe host and target. On a real machine they touch only the subsystems and disks that
# they created.

NQN=nqn.2026-12.io.blockwire:default
PORT=4420
NVMET_NQN=nqn.2026-12.io.blockwire:lab-nvmet
NVMET_PORT=4421
HOST=(--hostnqn nqn.2026-12.io.blockwire:lab-host --hostid 6f1c1f6e-4b57-4c0e-9d0a-3e5b1c2d7a90)
LOG_MARK="blockwire lab: $SCENARIO $$"
echo "$LOG_MARK" >/dev/kmsg

# Prints what the kernel has logged since the scenario began.
kernel_log() {
  dmesg --decode | awk -v mark="$LOG_MARK" 'seen; index($0, mark) { seen = 1 }'
}

# Filters out errors that Linux causes itself. In a controller reset it shuts its sockets and QPs down before it stops
# using them, whatever the target does. A send, or siw's posting of a receive, then fails until the new queues exist.
without_own_shutdowns() {
  awk '/nvme[0-9]+: resetting controller$/ { resetting = 1 } /nvme[0-9]+: creating [0-9]+ I\/O queues/ { resetting = 0 }
    !(resetting && /nvme[0-9]+: (failed to send request -(32|104)|nvme_rdma_post_recv failed with error code -107)$/)'
}

# Fails if the kernel has logged an error, or one of the warnings with which a host reports trouble.
expect_quiet_kernel() {
  if kernel_log | without_own_shutdowns |
    grep -iE '^kern *:(emerg|alert|crit|err) |nvme.*(error|fail|timeout|reconnect|bogus|invalid|duplicate)|conn error|I/O error|EXT4-fs (error|warning)|WARNING:|BUG:'; then
    fail "the kernel logged an error"
  fi
}

# Prints the sysfs folder of our target's subsystem, or fails if this host is not connected to it.
subsystem() {
  local file
  file=$(grep -lxF "$NQN" /sys/class/nvme-subsystem/*/subsysnqn 2>/dev/null) && dirname "$file"
}

# attach TRANSPORT ADDRESS [NVME-OPTION]...: connects the kernel's host, and sets DISK and CONTROLLER.
attach() {
  local transport=$1 address=$2
  shift 2
  modprobe "nvme-$transport"
  if [[ -z ${attached:-} ]]; then
    if subsystem; then fail "this machine is connected to $NQN already; disconnect it first"; fi
    defer nvme disconnect -n "$NQN"
    attached=1
  fi
  nvme connect -t "$transport" -a "$address" -s "$PORT" -n "$NQN" "${HOST[@]}" "$@"
  await 60 find_disk 1
}

# find_disk NSID: sets DISK and CONTROLLER. Linux scans namespaces in parallel, so a disk's name says nothing of its id.
find_disk() {
  local folder
  CONTROLLER=$(find "$(subsystem)/" -maxdepth 1 -regex '.*/nvme[0-9]+' -printf '%f\n' | sort -V | tail -n 1)
  for folder in "$(subsystem)"/nvme*n* "/sys/class/nvme/$CONTROLLER"/nvme*n*; do
    DISK=/dev/${folder##*/}
    # If DISK were not a block device, fio would create a plain file and pass.
    if [[ -b $DISK && $(<"$folder/nsid") == "$1" ]]; then return 0; fi
  done
  return 1
}

detach() {
  nvme disconnect -n "$NQN"
}

# is_live CONTROLLER
is_live() {
  [[ $(<"/sys/class/nvme/$1/state") == live ]]
}

# fio_verify NAME [FIO-OPTION]...
fio_verify() {
  local name=$1
  shift
  [[ -b $DISK ]]
  fio --name="$name" --filename="$DISK" --allow_file_create=0 --direct=1 --ioengine=libaio --rw=randwrite \
    --verify=crc32c --verify_fatal=1 --verify_state_save=0 "$@" | grep -E 'err=|IOPS='
}

# start_load OPTION...: starts a fio that writes and verifies until end_load, and sets LOAD to its pid.
start_load() {
  fio --name=load --direct=1 --ioengine=libaio --rw=randwrite --verify=crc32c --verify_fatal=1 --verify_state_save=0 \
    --time_based --runtime=$((500 * TIMEOUT_FACTOR)) --output="$WORK/fio.out" "$@" 3>&- &
  LOAD=$!
  defer stop "$LOAD"
}

# Stops the load, and checks that it was still running, has read blocks back, and has seen no error.
end_load() {
  kill -INT "$LOAD"
  wait "$LOAD" || true # fio counts the signal as a failure
  grep 'err= 0' "$WORK/fio.out"
  grep 'issued rwts: total=[1-9]' "$WORK/fio.out"
}

verify_all_sizes() {
  local bs size
  for bs in 512:512k 4k:4m 8k:4m 36k:9m 128k:16m 1m:32m; do
    IFS=: read -r bs size <<<"$bs"
    fio_verify "bs-$bs" --bs="$bs" --size="$size" --iodepth=16
  done
  fio_verify mixed --bsrange=512-1m --size=32m --iodepth=32 --numjobs=2 --offset_increment=32m
}

# Makes an ext4 file system and fills it. Then checks the files after a fresh mount, and runs e2fsck.
verify_ext4() {
  local mount=$WORK/mount count=0
  mkdir -p "$mount"
  mkfs.ext4 -q -F -m 0 "$DISK" 48m
  mount "$DISK" "$mount"
  defer umount "$mount"
  cp -r "$ROOT/protocol/fabric/src" "$mount/"
  while ((count < 64)) && head -c 3M /dev/urandom >"$mount/fill-$count" 2>/dev/null; do count=$((count + 1)); done
  ((count >= 8 && count < 64)) || fail "the file system took $count files of 3 MiB"
  (cd "$mount" && find . -type f -exec md5sum {} +) >"$WORK/sums"
  umount "$mount"
  blockdev --flushbufs "$DISK"
  mount -o ro "$DISK" "$mount"
  (cd "$mount" && md5sum --quiet --check "$WORK/sums")
  umount "$mount"
  e2fsck -fn "$DISK"
}

# has_state CONTROLLER ANA-STATE
has_state() {
  [[ $(cat "/sys/class/nvme/$1"/nvme*n*/ana_state) == "$2" ]]
}

# writes CONTROLLER: prints how many writes have completed on the controller's paths.
writes() {
  awk '{ sum += $5 } END { print sum }' "/sys/class/nvme/$1"/nvme*n*/stat
}

has_more_writes() {
  kill -0 "$LOAD" || fail "the load has ended"
  (($(writes "$1") > $2))
}

# await_load_on CONTROLLER [WRITES]
await_load_on() {
  await 120 has_more_writes "$1" $(($(writes "$1") + ${2:-50}))
}

verify_across_resets() {
  start_load --filename="$DISK" --allow_file_create=0 --bsrange=4k-128k --size=16m --iodepth=16 --verify_backlog=64
  for _ in 1 2 3; do
    await_load_on "$CONTROLLER" 150
    nvme reset "/dev/$CONTROLLER"
  done
  await_load_on "$CONTROLLER" 150
  end_load
}

# pr_ioctl register OLD-KEY NEW-KEY | reserve KEY TYPE | release KEY TYPE | clear KEY: the calls of <linux/pr.h>, on
# $DISK.
pr_ioctl() {
  # shellcheck disable=SC2016 # these are Perl's variables
  perl -e '%calls = (register => [0x401870C8, "QQx8"], reserve => [0x401070C9, "QLx4"],
      release => [0x401070CA, "QLx4"], clear => [0x401070CD, "Qx8"]);
    ($path, $name, @fields) = @ARGV;
    ($request, $layout) = @{$calls{$name}};
    open(DISK, "+<", $path) or die "$path: $!\n";
    $argument = pack($layout, @fields);
    $status = ioctl(DISK, $request, $argument) // die "$name: $!\n";
    $status == 0 or die "$name: status $status\n"' "$DISK" "$@"
}

# verify_pr_ioctls REPORT...: checks the reservation ioctls. REPORT prints whether $DISK is reserved, and its number of
# keys.
verify_pr_ioctls() {
  pr_ioctl register 0 7
  pr_ioctl reserve 7 1
  expect "the reservation and keys after IOC_PR_RESERVE" "$("$@")" 'true 1'
  pr_ioctl release 7 1
  expect "those after IOC_PR_RELEASE" "$("$@")" 'false 1'
  pr_ioctl reserve 7 2
  pr_ioctl clear 7
  expect "those after IOC_PR_CLEAR" "$("$@")" 'false 0'
}

nvme_reservation() {
  nvme resv-report "$DISK" --eds --numd 63 -o json | jq -r '"\(.rtype > 0) \(.regctl)"'
}

# check_nvme_host TRANSPORT ADDRESS [NVME-OPTION]...: checks all that an unmodified host must be able to do with a
# volume.
check_nvme_host() {
  modprobe "nvme-$1"
  nvme discover -t "$1" -a "$2" -s "$PORT" "${HOST[@]}" -o json | tee "$WORK/discovery.json"
  expect "the discovery log's entry" \
    "$(jq -r --arg type "$1" '.records[] | select(.trtype == $type and .subtype == "nvme subsystem") | "\(.traddr) \(.trsvcid) \(.subnqn)"' "$WORK/discovery.json" | xargs)" \
    "$2 $PORT $NQN"
  # If a keep-alive falls due while Linux resets or disconnects, Linux cancels it unsent and logs an error, whatever the
  # target does. The long timeout keeps that from happening here.
  attach "$@" --keep-alive-tmo 1200
  expect "the model" "$(nvme id-ctrl "/dev/$CONTROLLER" -o json | jq -r .mn | xargs)" Blockwire
  verify_all_sizes
  verify_ext4
  verify_across_resets
  verify_pr_ioctls nvme_reservation
  nvme flush "$DISK"
  detach
  expect_quiet_kernel
}

# start_nvmet TRANSPORT ADDRESS: starts the kernel's target, with three namespaces that all its ports share, and sets
# NVMET_URI. The namespaces are files, except that the first is the block device NVMET_DISK if that is set.
# If NVMET_TLS is set, the port requires TLS.
start_nvmet() {
  local config=/sys/kernel/config/nvmet nsid
  local subsystem=$config/subsystems/$NVMET_NQN port=$config/ports/$((NVMET_PORT + ${#1})) # one for each transport
  modprobe "nvmet-$1"
  if [[ -z ${NVMET_URI:-} ]]; then
    mkdir "$subsystem" && defer rmdir "$subsystem"
    echo 1 >"$subsystem/attr_allow_any_host"
    for nsid in 1 2 3; do
      truncate -s 16M "$WORK/nvmet-$nsid.img"
      mkdir "$subsystem/namespaces/$nsid" && defer rmdir "$subsystem/namespaces/$nsid"
      if [[ $nsid == 1 && -n ${NVMET_DISK:-} ]]; then
        echo -n "$NVMET_DISK" >"$subsystem/namespaces/$nsid/device_path"
      else
        echo 1 >"$subsystem/namespaces/$nsid/buffered_io"
        echo -n "$WORK/nvmet-$nsid.img" >"$subsystem/namespaces/$nsid/device_path"
      fi
      echo 1 >"$subsystem/namespaces/$nsid/enable"
    done
  fi
  mkdir "$port" && defer rmdir "$port"
  echo "$1" >"$port/addr_trtype"
  echo ipv4 >"$port/addr_adrfam"
  echo "$2" >"$port/addr_traddr"
  echo "$NVMET_PORT" >"$port/addr_trsvcid"
  [[ -z ${NVMET_TLS:-} ]] || echo tls1.3 >"$port/addr_tsas"
  ln -s "$subsystem" "$port/subsystems/" && defer rm "$port/subsystems/$NVMET_NQN"
  NVMET_URI=nvme+$1://$2:$NVMET_PORT
  # shellcheck disable=SC2034 # a scenario reads it
  NVMET_LINK=$port/subsystems/$NVMET_NQN
}

# resources KIND: prints the target's QPs, MRs, PDs or CQs as the kernel lists them, in JSON.
resources() {
  local threads pds
  # The "pid" in these lists is the id of the thread that created the resource. The thread that registers a RAM volume
  # ends later, and its MR then has no "pid". So an MR is known by its PD.
  threads="[$(find "/proc/$TARGET_PID/task" -mindepth 1 -maxdepth 1 -printf '%f,')0]"
  if [[ $1 == mr ]]; then
    pds=$(resources pd | jq -c 'map([.ifname, .pdn])')
    rdma -j res show mr | jq -c --argjson pds "$pds" '[.[] | select([.ifname, .pdn] | IN($pds[]))]'
  else
    rdma -j res show "$1" | jq -c --argjson threads "$threads" '[.[] | select(.pid | IN($threads[]))]'
  fi
}

# require_nvmet_secrets HOST-KEY TARGET-KEY: makes the kernel's target admit only our host, by DH-HMAC-CHAP.
require_nvmet_secrets() {
  local subsystem=/sys/kernel/config/nvmet/subsystems/$NVMET_NQN host=/sys/kernel/config/nvmet/hosts/${HOST[1]}
  mkdir "$host" && defer rmdir "$host"
  echo -n "$1" >"$host/dhchap_key"
  echo -n "$2" >"$host/dhchap_ctrl_key"
  echo -n ffdhe3072 >"$host/dhchap_dhgroup"
  echo 0 >"$subsystem/attr_allow_any_host"
  ln -s "$host" "$subsystem/allowed_hosts/" && defer rm "$subsystem/allowed_hosts/${HOST[1]}"
}
