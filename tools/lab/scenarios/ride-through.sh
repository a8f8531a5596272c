# shellcheck shell=bash
# fio with verify on ext4 rides through kill -9, an ANA change and a lost listener; fstrim, growth and a new volume.
# The volume has a path over RDMA and one over TCP, which make one disk.
make_disk store 256
mkfs.ext4 -q -F /dev/bw-store
mount_at /dev/bw-store "$WORK/store"

# configure SIZE LISTENER...
configure() {
  local IFS=,
  printf '%s\n' "listen = [${*:2}]" '[export.default]' "hosts = ['${HOST[1]}']" \
    '[export.default.volume.1]' "source = 'store/a.img'" "size = '$1'" >"$WORK/blockwire.toml"
}
rdma="'nvme+rdma://$ADDRESS'" tcp="'nvme+tcp://$ADDRESS'"
configure 96M "$rdma" "{ address = $tcp, ana = 'non-optimized' }"
serve_config
attach rdma "$ADDRESS" --reconnect-delay 1 --keep-alive-tmo 1200
over_rdma=$CONTROLLER
attach tcp "$ADDRESS" --reconnect-delay 1 --keep-alive-tmo 1200
over_tcp=$CONTROLLER

identities() {
  nvme ns-descs "$DISK"
  nvme id-ctrl "/dev/$over_tcp" | grep -E '^(sn|subnqn) '
}
await 30 has_state "$over_tcp" non-optimized
before=$(identities)
mkfs.ext4 -q -F "$DISK"
mount_at "$DISK" "$WORK/host"
start_load --directory="$WORK/host" --size=32m --iodepth=16 --bsrange=4k-64k --fsync=64 --verify_backlog=128
await_load_on "$over_rdma"

kill_target
serve_config
await 60 is_live "$over_rdma"
await 60 is_live "$over_tcp"
await_load_on "$over_rdma"
expect "the identities after kill -9" "$(identities)" "$before"

configure 96M "{ address = $rdma, ana = 'inaccessible' }" "$tcp"
reload_until inaccessible
await 30 has_state "$over_rdma" inaccessible
await_load_on "$over_tcp"

configure 96M "$rdma" "{ address = $tcp, ana = 'non-optimized' }"
reload_until non-optimized
await_load_on "$over_rdma"
configure 96M "$tcp"
reload_until ': removed'
await_load_on "$over_tcp"

end_load
if kernel_log | grep -E 'I/O error|EXT4-fs (error|warning)|identifiers changed|WARNING:|BUG:'; then fail "the host saw an error"; fi

used=$(du -k "$WORK/store/a.img" | cut -f1)
rm "$WORK/host"/load*
sync -f "$WORK/host"
fstrim "$WORK/host"
left=$(du -k "$WORK/store/a.img" | cut -f1)
report "fstrim took the file from $used KiB to $left KiB"
((left < used / 2)) || fail "the file has not shrunk"

# Neither growing a volume nor adding one needs a reconnect.
connects=$(grep -c 'has connected' "$OUT/$SCENARIO.target.log")
configure 160M "$tcp"
printf '%s\n' '[export.default.volume.5]' "source = 'store/b.img,size=16M,block=4096'" >>"$WORK/blockwire.toml"
blockwire reload --state-dir "$WORK/state"
has_grown() {
  (($(blockdev --getsize64 "$DISK") == 160 << 20))
}
await 30 has_grown
umount "$WORK/host"
e2fsck -fn "$DISK"
fio_verify grown --bs=64k --offset=150m --size=2m
await 30 find_disk 5
fio_verify added --bs=64k --size=2m
expect "the count of connections" "$(grep -c 'has connected' "$OUT/$SCENARIO.target.log")" "$connects"

# When a volume's source changes, the host sees the old namespace go and a new one appear.
old=$(nvme ns-descs "$DISK")
sed -i s/b.img/c.img/ "$WORK/blockwire.toml"
blockwire reload --force --state-dir "$WORK/state"
is_another() {
  find_disk 5 && [[ $(nvme ns-descs "$DISK") != "$old" ]] && cmp --bytes 2M /dev/zero "$DISK"
}
await 30 is_another
detach
stop_target
