# shellcheck shell=bash
# open-iscsi over ib_iser: logins, fio with verify, ext4, a restart; a volume, PD and reservation shared with NVMe/RDMA.
start() {
  serve --listen "iser://$ADDRESS:$ISCSI_PORT" --listen "nvme+rdma://$ADDRESS" --pool-size 128M "$WORK/disk.img,size=128M"
}
start
discover iser "$ADDRESS"
check_scsi_host
scsi=$DISK

attach rdma "$ADDRESS" --keep-alive-tmo 1200
nvme=$DISK
# crosses FROM TO: checks that data written to the disk FROM reads back from the disk TO.
crosses() {
  head -c 3M /dev/urandom >"$WORK/data"
  dd if="$WORK/data" of="$1" bs=1M oflag=direct status=none
  dd if="$2" bs=1M count=3 iflag=direct status=none | cmp - "$WORK/data"
}
crosses "$scsi" "$nvme"
crosses "$nvme" "$scsi"
# librdmacm allocates a PD that nothing uses, so count only the PDs that QPs and MRs name.
expect "whether both protocols have QPs" "$(resources qp | jq 'length >= 3')" true
expect "the number of PDs" "$( (resources qp && resources mr) | jq -s 'add | map(.pdn) | unique | length')" 1

write_to() {
  dd if=/dev/zero of="$1" bs=4k count=1 oflag=direct status=none
}
sg_persist -n --out --register --param-sark=0xa --param-aptpl "$scsi"
sg_persist -n --out --reserve --param-rk=0xa --prout-type=1 "$scsi"
refuses 'Invalid exchange' write_to "$nvme"
write_to "$scsi"
nvme resv-register "$nvme" --nrkey 0xb --rrega 0
nvme resv-report "$nvme" --eds --numd 63 -o json | jq -e '.rtype == 1 and ([.regctlext[].rkey] == [10, 11])'
nvme resv-acquire "$nvme" --crkey 0xb --prkey 0xa --rtype 2 --racqa 2
refuses 'Registrations preempted' sg_turs -v "$scsi"
refuses 'Invalid exchange' write_to "$scsi"
write_to "$nvme"
sg_persist -n --in --read-reservation "$scsi" | xargs | grep 'Key=0xb .* Exclusive Access'
nvme resv-release "$nvme" --crkey 0xb --rrela 1
sg_raw "$scsi" 16 0 0 0 0 0 # RESERVE
refuses 'Invalid exchange' write_to "$nvme"
sg_raw "$scsi" 17 0 0 0 0 0 # RELEASE
write_to "$nvme"
detach

echo "$LOG_MARK again" >/dev/kmsg
LOG_MARK+=' again'
DISK=$scsi
ride_through start
log_out
stop_target
