# shellcheck shell=bash
# Block devices: a busy disk's user is named, swapped disks stay offline, a stalled, full or failed one harms no other.
for name in mounted lvm swap left right stalling journal; do make_disk "$name" 32; done
make_disk failing 32 4096
for name in left right stalling journal failing; do add_mapping "$name"; done
mkfs.ext4 -q -F /dev/bw-mounted
mount_at /dev/bw-mounted "$WORK/small"
mkfs.ext4 -q -F /dev/mapper/bw-journal
mount_at /dev/mapper/bw-journal "$WORK/journal" -o commit=1
lvm=(--config 'devices { types = ["nullb", 1] obtain_device_list_from_udev = 0 } backup { backup = 0 archive = 0 }' --devices /dev/bw-lvm)
vgcreate "${lvm[@]}" bwlab /dev/bw-lvm
lvcreate "${lvm[@]}" --zero n --size 4m --name data bwlab && defer dmsetup remove bwlab-data
mkswap /dev/bw-swap
swapon /dev/bw-swap && defer swapoff /dev/bw-swap
ln -s /dev/mapper/bw-left "$WORK/one"
ln -s /dev/mapper/bw-right "$WORK/two"

# add_export NAME SOURCE...
add_export() {
  local name=$1 number=0 source
  shift
  printf '%s\n' "[export.$name]" 'allow-any-host = true'
  for source; do printf '%s\n' "[export.$name.volume.$((++number))]" "source = '$source'"; done
}
{
  echo "listen = ['nvme+tcp://$ADDRESS', 'nvme+rdma://$ADDRESS']"
  add_export default one two /dev/mapper/bw-stalling /dev/mapper/bw-failing,block=512 small/full.img,size=64M journal/a.img,size=8M
  add_export held /dev/bw-mounted /dev/bw-lvm /dev/bw-swap /dev/mapper/bw-left
} >"$WORK/blockwire.toml"
serve_config
for holder in "a mount of /dev/bw-mounted at $WORK/small" 'LVM, for bwlab-data' 'swap, on /dev/bw-swap' 'volume default/1 of this target'; do
  grep -F "is in use by $holder" "$WORK/serve.out"
done
attach tcp "$ADDRESS" --reconnect-delay 1 --keep-alive-tmo 5
healthy=$DISK
fio_verify device --bsrange=512-256k --size=8m --iodepth=16
blkdiscard --force --offset 1M --length 1M "$DISK"
blkdiscard --force --zeroout --offset 4608 --length 65024 "$DISK"
cmp --bytes 65024 /dev/zero "$DISK" 0 4608

# One device stalls, and so does the journal beneath an image file. An overwrite waits for that journal to update the
# file's time.
await 30 find_disk 6
dd if=/dev/zero of="$DISK" bs=1M count=8 oflag=direct conv=fsync
for name in stalling journal; do stall_mapping "$name" && defer dmsetup resume "bw-$name"; done
began=$SECONDS
stalled=()
for block in 1 2 3 4; do
  dd if=/dev/zero of="$DISK" bs=4k seek="$block" count=1 oflag=direct 3>&- &
  stalled+=("$!")
  sleep 1
done
await 30 find_disk 3
fio_verify stalled --bs=128k --size=8m --iodepth=32 --fsync=4 3>&- &
stalled+=("$!")
DISK=$healthy fio_verify beside --bs=64k --size=4m --iodepth=8 --fsync=8
attach rdma "$ADDRESS" --reconnect-delay 1 --keep-alive-tmo 5
DISK=$healthy fio_verify new-connection --bs=64k --size=1m --iodepth=8
((SECONDS - began >= 20)) || sleep $((20 - (SECONDS - began)))
kill -0 "${stalled[@]}"
dmsetup resume bw-stalling bw-journal
for load in "${stalled[@]}"; do wait "$load"; done
report "two disks stalled for $((SECONDS - began)) s, and nothing else did"
if has_logged 'has ended' || has_logged 'closing the connection'; then fail "a connection did not last"; fi

await 30 find_disk 5
refuses 'No space left on device' dd if=/dev/zero of="$DISK" bs=1M count=64 oflag=direct
await 30 find_disk 4
dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct
break_mapping failing
refuses 'Write Fault' nvme flush "$DISK"
refuses 'Unrecovered Read Error' nvme read "$DISK" --start-block 30000 --data-size 512
dmsetup load bw-failing --table "0 65536 linear /dev/bw-failing 0" && dmsetup resume bw-failing
refuses 'Write Fault' nvme flush "$DISK"
nvme flush "$healthy"

# The host's I/O waits while two disks' names are swapped, and continues when the names are restored.
kill_target
ln -sfn /dev/mapper/bw-right "$WORK/one"
ln -sfn /dev/mapper/bw-left "$WORK/two"
sed -i '/^\[export.held\]/,$d' "$WORK/blockwire.toml"
serve_config
expect "the count of swapped disks" "$(grep -c 'is not what was served there' "$WORK/serve.out")" 2
await 60 is_live "$CONTROLLER"
dd if="$healthy" of=/dev/null bs=4k count=1 iflag=direct 3>&- &
reader=$!
sleep 3
kill -0 "$reader"
ln -sfn /dev/mapper/bw-left "$WORK/one"
ln -sfn /dev/mapper/bw-right "$WORK/two"
wait "$reader"
detach
kill_target
