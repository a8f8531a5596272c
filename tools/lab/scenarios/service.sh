# shellcheck shell=bash
# The .deb under systemd: a block device, an address that comes late, a reload and an upgrade under load, and doctor.
[[ -n $EMULATED ]] || fail "it installs a package, so it runs only in the guest"
late=192.0.2.5
make_disk served 64

# Runs systemd as process 1 of new namespaces. Of the units that a machine starts at boot, it starts only the journal.
boot() {
  local unit
  mount -t tmpfs run /run
  mount -t cgroup2 none /sys/fs/cgroup
  mkdir -p /run/systemd/system
  for unit in /lib/systemd/system/{sysinit,sockets,local-fs}.target.wants/*; do
    [[ $unit == *journald.s* ]] || ln -sf /dev/null "/run/systemd/system/${unit##*/}"
  done
  container=lab exec /lib/systemd/systemd --unit=systemd-journald.service
}
unshare --pid --mount --cgroup --fork --kill-child --mount-proc bash -ec "$(declare -f boot); boot" 3>&- &
box=$!
defer kill -9 "$box"
inside() {
  nsenter --target "$(pgrep -P "$box")" --pid --mount --cgroup "$@"
}
defer rm -rf /{etc,srv,usr/bin,usr/lib,usr/share,var/cache,var/lib}/blockwire
await 120 inside systemctl is-active systemd-journald
# Under emulation it would take dpkg a minute to read the machine's own list of files.
mkdir -p "$WORK"/dpkg/{info,updates}
# install_package [FILE]
install_package() {
  inside dpkg --admindir "$WORK/dpkg" --force-depends,unsafe-io --install "${1:-$(echo "$ROOT"/tools/target/dist/*.deb)}"
}
install_package "$LAB_OLD_DEB"
test -s /etc/blockwire/blockwire.toml
keep_journal() {
  inside journalctl --no-pager --output cat >"$OUT/$SCENARIO.journal.log"
}
defer keep_journal

printf '%s\n' "listen = ['nvme+rdma://$late', 'nvme+tcp://$late']" '[export.default]' "hosts = ['${HOST[1]}']" \
  '[export.default.volume.1]' "source = '/dev/bw-served'" "uuid = '0a1b2c3d-0000-4000-8000-00000000000f'" \
  '[export.default.volume.3]' "source = '/var/lib/blockwire/beside-the-state.img,size=8M'" >/etc/blockwire/blockwire.toml
printf '%s\n' 'OPTIONS="--pool-size 64M --metrics 127.0.0.1:9420"' "BLOCKWIRE_JAVA_OPTS=\"$BLOCKWIRE_JAVA_OPTS\"" >/etc/default/blockwire

# This check gets a new device, because a device of the lab would accept no connection after its link had been down.
ip link add dark type dummy
defer ip link delete dark
rdma link add rxe3 type rxe netdev dark
inside prlimit --memlock=8388608 blockwire doctor | tee "$WORK/doctor" && fail "doctor found no problem"
rdma link delete rxe3
for text in '$ sudo ip link set dark up' '$ sudo prlimit --memlock=unlimited' 'blockwire cannot open /dev/bw-served' \
  'rxe0 at 192.0.2.1 grants a send queue of' 'rxe2 is on NUMA node 1'; do
  grep -qF -- "$text" "$WORK/doctor" || fail "doctor does not say '$text'"
done
chown blockwire /dev/bw-served

inside systemctl start blockwire
pid=$(inside systemctl show --value --property MainPID blockwire)
ip address add "$late/28" dev lab0
defer ip address delete "$late/28" dev lab0
listens() {
  (($(curl -s --noproxy '*' http://127.0.0.1:9420/metrics | tee "$WORK/metrics" | grep -c '^blockwire_listener_up.* 1.0$') == 2))
}
await 120 listens
attach rdma "$late" --keep-alive-tmo 1200
await 60 find_disk 3
head -c 1M /dev/urandom | tee "$WORK/data" | dd of="$DISK" bs=1M iflag=fullblock oflag=direct status=none
identity=$(nvme ns-descs "$DISK")
find_disk 1
expect "the disk's identity" "$(<"/sys/block/${DISK##*/}/wwid")" uuid.0a1b2c3d-0000-4000-8000-00000000000f
start_load --filename="$DISK" --allow_file_create=0 --iodepth=4 --bs=16k --rate_iops=,20 --verify_backlog=32

install_package
printf '%s\n' '[export.default.volume.2]' "source = '/srv/blockwire/b.img,size=8M'" >>/etc/blockwire/blockwire.toml
inside systemctl reload blockwire
await 60 find_disk 2
expect "the daemon's pid" "$(inside systemctl show --value --property MainPID blockwire)" "$pid"
inside blockwire trace | grep 'reload: volume default/2: added'
listens
grep '^blockwire_adapter_rnr_events_total.*rxe0' "$WORK/metrics"

end_load
detach
inside systemctl restart blockwire
await 120 listens
attach rdma "$late" --keep-alive-tmo 1200
await 60 find_disk 3
expect "the identity after the upgrade and a restart" "$(nvme ns-descs "$DISK")" "$identity"
cmp --bytes 1M "$WORK/data" "$DISK"
detach
inside env BLOCKWIRE_JAVA_OPTS="$BLOCKWIRE_JAVA_OPTS" /usr/bin/blockwire doctor --self-test "$ADDRESS"
inside systemctl stop blockwire
expect "how the service ended" "$(inside systemctl show --value --property Result blockwire)" success
inside journalctl --unit blockwire --no-pager --output cat | tee "$WORK/journal"
if grep -v 'hosts cannot reach' "$WORK/journal" | grep -iE 'warn|error'; then fail "the daemon has warned"; fi
expect_quiet_kernel
