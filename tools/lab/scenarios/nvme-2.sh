# shellcheck shell=bash
# Linux's host and Debian 13's nvme-cli read NVMe 2.1's structures, keep to its limits, and keep alive by traffic.
use_new_nvme_cli
serve --listen "nvme+tcp://$ADDRESS" ram:1G
attach tcp "$ADDRESS" --keep-alive-tmo 4
device=/dev/$CONTROLLER
# field JQ-FILTER NVME-ARGUMENT...
field() {
  nvme "${@:2}" -o json | jq -rc "$1"
}

expect "the version" "$(printf %x "$(field .ver id-ctrl "$device")")" 20100
nvme get-property "$device" --offset 0x8 --human-readable | grep -F 'specification 2.1'
nvme get-property "$device" --offset 0x68 --human-readable
expect "the NVM command set's limits" "$(field '[.wzsl, .dmrl, .dmrsl, .dmsl]' nvm-id-ctrl "$device")" '[13,255,1048576,1048576]'
expect "the namespace's status" "$(field .nstat cmdset-ind-id-ns "$DISK")" 1
expect "its command set" "$(field '.["ns-descs"] | map(select(.nidt == 4)) | length' ns-descs "$DISK")" 1
nvme nvm-id-ns "$DISK"
nvme id-iocs "$device" | grep -E 'Combination\[0\]: *1'
nvme list-ns "$device" --csi 0 | grep -F 0x1
expect "the supported log pages" "$(nvme supported-log-pages "$device" | grep -oE '^LID [0-9a-fx]+' | cut -c 5- | xargs)" \
  '0 0x1 0x2 0x3 0x4 0x5 0xc 0x12 0x13 0x80'
for log in effects-log fid-support-effects-log mi-cmd-support-effects-log; do nvme "$log" "$device"; done
nvme get-feature "$device" --feature-id 0x19

queue=$(echo "/sys/class/nvme/$CONTROLLER"/nvme*n*/queue)
expect "the largest discard" "$(<"$queue/discard_max_bytes")" $((512 << 20))
expect "the largest Write Zeroes" "$(<"$queue/write_zeroes_max_bytes")" $((32 << 20))
fio_verify filled --bs=1m --size=4m --iodepth=2
blkdiscard --force --zeroout --length 64M "$DISK"
cmp -n 4M "$DISK" /dev/zero
blkdiscard --force "$DISK"

admin_commands() {
  take_status
  figure '.connections[] | select(.qid == 0) | .commands'
}
start_load --filename="$DISK" --allow_file_create=0 --bs=4k --size=16m --iodepth=1 --verify_backlog=16 --rate_iops=50
await_load_on "$CONTROLLER"
before=$(admin_commands)
sleep 20
keep_alives=$(($(admin_commands) - before))
end_load
# Without traffic-based keep-alive there would be ten. A pause of the emulated guest may cause one or two.
((keep_alives < 5)) || fail "the host sent $keep_alives keep-alives under load"
expect "the controller's id after five keep-alive timeouts" "$(<"/sys/class/nvme/$CONTROLLER/cntlid")" 1

own=$(field '.records[] | select(.subtype == "current discovery subsystem") | .subnqn' discover -t tcp -a "$ADDRESS" -s "$PORT" "${HOST[@]}")
[[ $own == nqn.2014-08.org.nvmexpress:uuid:* ]] || fail "the discovery subsystem's own entry names '$own'"
nvme discover -t tcp -a "$ADDRESS" -s "$PORT" "${HOST[@]}" -n "$own" | grep -F "$NQN"
expect_quiet_kernel
detach
stop_target
