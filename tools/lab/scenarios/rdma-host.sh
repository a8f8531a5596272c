# shellcheck shell=bash
# Linux's nvme-rdma host: discovery, fio with verify, ext4, resets under load, admin commands.
serve --listen "nvme+rdma://$ADDRESS" ram:128M null:1G,block=4096,ro
check_nvme_host rdma "$ADDRESS"

attach rdma "$ADDRESS" --keep-alive-tmo 5
await 30 find_disk 2
expect "the second namespace's block size" "$(blockdev --getss "$DISK")" 4096
expect "its read-only flag" "$(blockdev --getro "$DISK")" 1
cmp -n 1048576 "$DISK" /dev/zero
find_disk 1
nvme get-feature "/dev/$CONTROLLER" -f 0x0f | grep -i '0x0*1388' # 5000 ms
nvme fw-log "/dev/$CONTROLLER" | grep frs1
nvme smart-log "/dev/$CONTROLLER" -o json | jq -e '(.host_write_commands | tostring | gsub(","; "") | tonumber) > 1000'
nvme smart-log "/dev/$CONTROLLER" -o json | jq -e '.temperature > 273'
nvme list-ctrl "/dev/$CONTROLLER" -o json | jq -e '.num_ctrl == 1'
expect "all namespaces" "$(nvme list-ns --all "/dev/$CONTROLLER" -o json | jq -c '[.nsid_list[].nsid]')" '[1,2]'
fio_verify invalidation --bs=64k --size=4m --iodepth=4
sleep 11 # two keep-alive timeouts, with no I/O
take_status
expect "the connections that the host has kept" "$(figure '.connections | length > 1')" true
expect "whether keys were invalidated remotely" "$(figure '[.connections[].remote_invalidations] | add > 0')" true
expect_quiet_kernel

# The kernel logs a failed pass-through command, so these come after that check.
refuses 'LBA Out of Range' nvme read "$DISK" --start-block 262144 --data-size 512
refuses 'Invalid Command Opcode' nvme io-passthru "$DISK" --opcode 0x80 --namespace-id 1
detach
stop_target
