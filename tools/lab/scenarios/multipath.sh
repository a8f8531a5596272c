# shellcheck shell=bash
# dm-multipath over iSCSI, iSER and SRP, with the shipped configuration, rides through restarts under fio with verify.
[[ -n $EMULATED ]] || fail "it configures multipathd, so it runs only in the guest"
unset DM_DISABLE_UDEV
printf '%s\n' "listen = ['iser://$ADDRESS:$ISCSI_PORT', { address = 'iscsi://$SECOND_ADDRESS:$ISCSI_PORT', ana = 'non-optimized' }," \
  "'srp://$ADDRESS:$SRP_PORT']" \
  '[export.default]' 'allow-any-host = true' "volume.1.source = 'a.img,size=64M'" >"$WORK/blockwire.toml"
serve_config

# start_daemon COMMAND...
start_daemon() {
  setsid "$@" >>"$OUT/$SCENARIO.${1##*/}.log" 2>&1 3>&- &
  defer stop $!
}
modprobe -a dm_multipath dm_service_time scsi_dh_alua
defer rm -rf /etc/multipath /run/udev
install -D "$ROOT/tools/packaging/multipath.conf" /etc/multipath/conf.d/blockwire.conf
start_daemon /lib/systemd/systemd-udevd
await 30 udevadm control --ping
start_daemon multipathd -d
await 30 multipathd show daemon

discover iser "$ADDRESS"
log_in
over_iser=$DISK iser_node=("${NODE[@]}")
discover iscsi "$SECOND_ADDRESS"
log_in
over_tcp=$DISK
udevadm settle
multipath -a "$over_iser"
multipathd reconfigure

# paths_are STATES: checks the state and priority of the iSER path, followed by those of the TCP path.
paths_are() {
  [[ $(multipathd show paths raw format '%d %t %p' | sort | cut -d' ' -f2- | xargs) == "$1" ]]
}
await 60 paths_are 'active 50 active 10'
map=$(multipathd show maps raw format %n)
defer dmsetup remove --force "$map"
await 30 test -b "/dev/mapper/$map"
multipath -ll
start_load --filename="/dev/mapper/$map" --allow_file_create=0 --bsrange=4k-64k --size=24m --iodepth=16 --verify_backlog=64

# await_writes_to PATH
await_writes_to() {
  DISK=$1
  await 120 has_written $(($(writes_done) + 200))
}
await_writes_to "$over_iser"

kill_target
sleep 30
expect "the paths that dm-multipath has failed" "$(multipathd show paths raw format %t | xargs)" 'failed failed'
serve_config
await 120 paths_are 'active 50 active 10'
await_writes_to "$over_iser"

iscsiadm -m node "${iser_node[@]}" --logout
await_writes_to "$over_tcp"
stop_target
sleep 30
serve_config
await_writes_to "$over_tcp"

# An SRP path is the only one left, and is lost for longer than Linux's default fast_io_fail_tmo.
srp_log_in "$(srp_line)"
over_srp=$DISK
echo 15 >"$SRP_REMOTE/fast_io_fail_tmo"
await_writes_to "$over_srp"
log_out
kill_target
sleep 20
serve_config
await_writes_to "$over_srp"

end_load
if kernel_log | grep -E 'I/O error, dev dm-|WARNING:|BUG:'; then fail "the host saw an error"; fi
srp_log_out
stop_target
