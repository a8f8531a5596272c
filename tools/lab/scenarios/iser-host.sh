# shellcheck shell=bash
# open-iscsi over ib_iser: logins, fio with verify, ext4, a restart; a volume, PD and reservation shared with NVMe/RDMA and SRP.
start() {
  serve --listen "iser://$ADDRESS:$ISCSI_PORT" --listen "nvme+rdma://$ADDRESS" --listen "srp://$ADDRESS:$SRP_PORT" \
    --pool-size 128M "$WORK/disk.img,size=128M"
}
start
discover iser "$ADDRESS"
check_scsi_host
scsi=$DISK

attach rdma "$ADDRESS" --keep-alive-tmo 1200
nvme=$DISK
srp_log_in "$(srp_line),ch_count=2"
srp=$DISK
# crosses FROM TO...: checks that data written to the disk FROM reads back from each disk TO.
crosses() {
  local disk
  head -c 3M /dev/urandom >"$WORK/data"
  dd if="$WORK/data" of="$1" bs=1M oflag=direct status=none
  for disk in "${@:2}"; do dd if="$disk" bs=1M count=3 iflag=direct status=none | cmp - "$WORK/data"; done
}
crosses "$scsi" "$nvme" "$srp"
crosses "$nvme" "$scsi" "$srp"
crosses "$srp" "$scsi" "$nvme"
# librdmacm allocates a PD that nothing uses, so count only the PDs that QPs and MRs name.
expect "whether all three protocols have QPs" "$(resources qp | jq 'length >= 5')" true
expect "the number of PDs" "$( (resources qp && resources mr) | jq -s 'add | map(.pdn) | unique | length')" 1

write_to() {
  dd if=/dev/zero of="$1" bs=4k count=1 oflag=direct status=none
}
# only_writer HOLDER OTHER...: checks that the reservation lets only the first of these disks be written.
only_writer() {
  local disk
  for disk in "${@:2}"; do refuses 'Invalid exchange' write_to "$disk"; done
  write_to "$1"
}
sg_persist -n --out --register --param-sark=0xc "$srp"
sg_persist -n --out --reserve --param-rk=0xc --prout-type=1 "$srp"
only_writer "$srp" "$scsi" "$nvme"
sg_persist -n --out --clear --param-rk=0xc "$srp"
sg_persist -n --out --register --param-sark=0xa --param-aptpl "$scsi"
sg_persist -n --out --reserve --param-rk=0xa --prout-type=1 "$scsi"
only_writer "$scsi" "$nvme" "$srp"
nvme resv-register "$nvme" --nrkey 0xb --rrega 0
nvme resv-report "$nvme" --eds --numd 63 -o json | jq -e '.rtype == 1 and ([.regctlext[].rkey] == [10, 11])'
nvme resv-acquire "$nvme" --crkey 0xb --prkey 0xa --rtype 2 --racqa 2
refuses 'Registrations preempted' sg_turs -v "$scsi"
only_writer "$nvme" "$scsi" "$srp"
sg_persist -n --in --read-reservation "$scsi" | xargs | grep 'Key=0xb .* Exclusive Access'
nvme resv-release "$nvme" --crkey 0xb --rrela 1
sg_raw "$scsi" 16 0 0 0 0 0 # RESERVE
only_writer "$scsi" "$nvme" "$srp"
sg_raw "$scsi" 17 0 0 0 0 0 # RELEASE
write_to "$nvme"
detach
srp_log_out

echo "$LOG_MARK again" >/dev/kmsg
LOG_MARK+=' again'
DISK=$scsi
ride_through start
log_out
stop_target
