# shellcheck shell=bash
# nvme-cli drives each command and log over RDMA and TCP; a reservation fences a second host, also after a restart.
OTHER=(--hostnqn nqn.2026-12.io.blockwire:lab-other --hostid 0d3b5f7a-9c1e-4a2b-8d4f-6e8a0c2e4b6d)
make_disk store 64
mkfs.ext4 -q -F /dev/bw-store
mount_at /dev/bw-store "$WORK/store"
printf '%s\n' "listen = ['nvme+rdma://$ADDRESS', 'nvme+tcp://$ADDRESS']" '[export.default]' "hosts = ['${HOST[1]}', '${OTHER[1]}']" \
  '[export.default.volume.1]' "source = 'store/a.img,size=32M'" >"$WORK/blockwire.toml"
serve_config
attach rdma "$ADDRESS" --reconnect-delay 1 --keep-alive-tmo 1200
first=$CONTROLLER
attach tcp "$ADDRESS" --reconnect-delay 1 --keep-alive-tmo 1200 "${OTHER[@]}"
second=$CONTROLLER
head -c 8k /dev/urandom >"$WORK/data"
head -c 8k /dev/zero >"$WORK/zeroes"

# on CONTROLLER COMMAND [OPTION]...: sends a command through that controller's own device, bypassing multipath.
on() {
  nvme "$2" "/dev/$1" --namespace-id 1 "${@:3}"
}
# transfer CONTROLLER COMMAND BLOCK FILE [OPTION]...
transfer() {
  on "$1" "$2" --start-block "$3" --block-count 15 --data-size 8192 --data "$WORK/$4" "${@:5}"
}
holds() {
  cmp --bytes 8192 "$WORK/$2" "$WORK/store/a.img" 0 $(($1 * 512))
}
smart() {
  nvme smart-log "/dev/$1" -o json | jq -r ".$2 | tostring | gsub(\",\"; \"\")"
}

for ctrl in "$first" "$second"; do
  written=$(smart "$ctrl" host_write_commands)
  transfer "$ctrl" write 100 data --force-unit-access
  transfer "$ctrl" compare 100 data
  refuses 'Compare Failure' transfer "$ctrl" compare 100 zeroes
  nvme error-log "/dev/$ctrl" --log-entries 1 -o json | jq -e '.errors[0] | .lba == 100 and .nsid == 1 and .status_field == 17029'
  on "$ctrl" copy --sdlba 200 --slbs 100,104 --blocks 3,11
  holds 200 data
  on "$ctrl" write-zeroes --start-block 100 --block-count 15
  holds 100 zeroes
  on "$ctrl" dsm --ad --slbs 200,208 --blocks 8,8
  holds 200 zeroes
  on "$ctrl" flush
  expect "SMART's count of writes" "$(smart "$ctrl" host_write_commands)" $((written + 2))
  nvme effects-log "/dev/$ctrl" --csi 0 | grep -c 'Compare\|Write Zeroes\|Dataset\|Reservation\|Copy' | grep -x '[78]'
  nvme ana-log "/dev/$ctrl" -o json | jq -e '."ANA DESC LIST "[0] | .state == "optimized" and .NSIDS == [{"nsid": 1}]'
  nvme changed-ns-list-log "/dev/$ctrl"
  nvme admin-passthru "/dev/$ctrl" --opcode 8 --cdw10 $((999 << 16 | 1)) 2>&1 | grep 'result: 0x00000001'
done

# fence HOLDER LOSER TYPE: LOSER acquires a reservation, and HOLDER preempts it with the given type.
fence() {
  on "$1" resv-register --nrkey 0xa --rrega 0 --cptpl 3
  on "$2" resv-register --nrkey 0xb --rrega 0
  on "$2" resv-acquire --crkey 0xb --rtype 1 --racqa 0
  refuses 'Reservation Conflict' transfer "$1" write 0 data
  on "$1" resv-acquire --crkey 0xa --prkey 0xb --rtype "$3" --racqa 2
  nvme resv-notif-log "/dev/$2" -o json | jq -e '.rn_log_type == 1 and .nsid == 1'
}
# is_fenced HOLDER LOSER TYPE
is_fenced() {
  transfer "$1" write 0 data
  refuses 'Reservation Conflict' transfer "$2" write 0 zeroes
  if (($3 % 2)); then transfer "$2" compare 0 data; else refuses 'Reservation Conflict' transfer "$2" compare 0 data; fi
  on "$2" resv-report --eds --numd 63 -o json | jq -e ".rtype == $3 and .regctl == 1 and .ptpls == 1 and .regctlext[0].rkey == 10"
}
for type in 1 2 3 4 5 6; do
  if ((type <= 3)); then pair=("$second" "$first"); else pair=("$first" "$second"); fi
  fence "${pair[@]}" "$type"
  is_fenced "${pair[@]}" "$type"
  if ((type < 6)); then
    on "${pair[0]}" resv-release --crkey 0xa --rtype "$type" --rrela 0
    on "${pair[0]}" resv-release --crkey 0xa --rrela 1
  fi
done
kill_target
serve_config
await 60 is_live "$first"
await 60 is_live "$second"
is_fenced "$first" "$second" 6

# Linux keeps an Asynchronous Event Request outstanding with CID 31. No other command is sure to be there to abort.
for ctrl in "$first" "$second"; do
  nvme admin-passthru "/dev/$ctrl" --opcode 8 --cdw10 $((31 << 16)) 2>&1 | grep 'result: 0x00000000'
done
nvme disconnect -d "$first"
refuses 'Invalid exchange' dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct
holds 0 data
detach

unlisted=(-t tcp -a "$ADDRESS" -s "$PORT" --hostnqn nqn.2026-12.io.blockwire:stranger --hostid 5a1e7c3d-2b4f-4e6a-9c8d-1f3b5d7f9a2c)
if nvme connect "${unlisted[@]}" -n "$NQN"; then fail "an unlisted host was admitted"; fi
if nvme discover "${unlisted[@]}" | grep -F "$NQN"; then fail "an unlisted host discovered the export"; fi

# A discovery controller that stays connected gets an asynchronous event when an export is added.
nvme discover -t tcp -a "$ADDRESS" -s "$PORT" "${HOST[@]}" --persistent --keep-alive-tmo 600
watcher=$(basename "$(dirname "$(grep -lF "traddr=$ADDRESS," /sys/class/nvme/*/address)")")
defer nvme disconnect -d "$watcher"
mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
trace=/sys/kernel/tracing/instances/blockwire-lab
mkdir "$trace" && defer rmdir "$trace"
echo 1 >"$trace/events/nvme/nvme_async_event/enable"
mkdir "$WORK/blockwire.d"
printf '%s\n' '[export.more]' 'allow-any-host = true' >"$WORK/blockwire.d/more.toml"
reload_until 'export more: added'
await 30 grep -i 'NVME_AEN=0x70f002' "$trace/trace"
nvme disconnect -d "$watcher"
stop_target
