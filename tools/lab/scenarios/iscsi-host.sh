# shellcheck shell=bash
# open-iscsi over TCP: the checks of iser-host; digests and unsolicited data; sg3_utils; ALUA, growth and a new LUN.
# configure SIZE STATE: writes the configuration, with the second listener in that ANA state.
configure() {
  printf '%s\n' "listen = ['iscsi://$ADDRESS:$ISCSI_PORT', { address = 'iscsi://$ADDRESS:$((ISCSI_PORT + 1))', ana = '$2' }]" \
    '[export.default]' 'allow-any-host = true' '[export.default.volume.1]' "source = 'a.img,size=$1'" >"$WORK/blockwire.toml"
}
configure 128M non-optimized
serve_config
discover iscsi "$ADDRESS"
check_scsi_host
ride_through serve_config
first=$DISK first_session=$SESSION first_node=("${NODE[@]}")

NODE[3]=$ADDRESS:$((ISCSI_PORT + 1))
defer iscsiadm -m node "${NODE[@]}" --logout
for setting in 'conn[0].iscsi.HeaderDigest=CRC32C' 'conn[0].iscsi.DataDigest=CRC32C' session.iscsi.ImmediateData=No \
  'conn[0].iscsi.MaxRecvDataSegmentLength=4096' session.iscsi.MaxBurstLength=65536; do
  node -o update -n "node.${setting%=*}" -v "${setting#*=}"
done
log_in
expect "the digests, and whether data may be immediate or must wait" \
  "$(cat "$SESSION"/device/connection*/iscsi_connection/*/{header,data}_digest "$SESSION"/{immediate_data,initial_r2t} | xargs)" '1 1 0 0'
fio_verify digests --bsrange=512-1m --size=16m --iodepth=16

expect "the second path's identity" "$(attribute "$DISK" wwid)" "$(attribute "$first" wwid)"
await 30 has_access_state "$first" active/optimized
await 30 has_access_state "$DISK" active/non-optimized

# sg3_utils decodes every page, and drives what libiscsi's suite does not.
sg_vpd --all --long "$first" 2>&1 | tee "$WORK/pages"
sg_modes --all "$first" && sg_opcodes --tmf "$first" && sg_rtpg --decode --extended "$first" && sg_requests --desc "$first"
grep -q 'Target port group' "$WORK/pages"
sg_write_same --16 --ndob --unmap --lba=0 --num=2048 "$first"
sg_get_lba_status --brief --lba=8 "$first" | grep -E '^0x0+8 +0x7f8 +1\b'
head -c 512 /dev/urandom >"$WORK/block"
sg_write_same --in="$WORK/block" --lba=0 --num=1000 "$first"
sg_verify --ebytchk=3 --ndo=512 --in="$WORK/block" --lba=0 --count=1000 "$first"
refuses iscompare sg_verify --ebytchk=3 --ndo=512 --in="$WORK/block" --lba=0 --count=1001 "$first"
sg_persist -n --out --register --param-sark=0xa "$DISK"
sg_persist -n --in --read-full-status "$first" | grep -i 'iSCSI.*iqn\..*,i,0x'
sg_persist -n --out --clear --param-rk=0xa "$DISK"
sg_reset --no-esc --device "$first"
refuses 'Bus device reset' sg_turs -v "$DISK"

configure 160M inaccessible
printf '%s\n' '[export.default.volume.300]' "source = 'b.img,size=16M'" >>"$WORK/blockwire.toml"
reload_until inaccessible
await 30 has_access_state "$DISK" standby
log_out
NODE=("${first_node[@]}") SESSION=$first_session
for _ in 1 2 3 4; do sg_turs "$first" || true; done
kernel_log | grep 'Capacity data has changed'
kernel_log | grep 'LUN assignments on this target have changed'
node --rescan
expect "the grown disk's size" "$(blockdev --getsize64 "$first")" $((160 << 20))
await 30 find_lun $((0x4000 + 299))
generic_of() {
  echo "/dev/$(ls "/sys/block/${1##*/}/device/scsi_generic")"
}
sg_xcopy if="$(generic_of "$first")" of="$(generic_of "$DISK")" count=2000 --on_src
cmp --bytes 1024000 "$WORK/a.img" "$WORK/b.img"
log_out
stop_target
