# shellcheck shell=bash
# ib_srp on two channels: refusals, fio with verify on each kind of data buffer, ext4, aborts, resets and a restart.
[[ -n $EMULATED ]] || fail "it reloads ib_srp with other parameters, so it runs only in the guest"

# configure HOST-TABLE-LINE
configure() {
  printf '%s\n' "listen = ['srp://$ADDRESS:$SRP_PORT']" '[host.lab]' "srp-port-id = '$(srp_port_id)'" "$1" \
    '[export.default]' "hosts = ['lab']" "volume.1.source = 'a.img,size=128M'" \
    "volume.2 = { source = 'ram:1M', iops = 2 }" "volume.3.source = '/dev/mapper/bw-slow'" >"$WORK/blockwire.toml"
}
make_disk slow 16
add_mapping slow
configure "addresses = ['198.51.100.1']"
serve_config
line=$(srp_line)

# new_log: makes kernel_log forget what the kernel has logged so far.
new_log() {
  LOG_MARK+=' again'
  echo "$LOG_MARK" >/dev/kmsg
}

has_said() {
  kernel_log | grep -E "$1"
}

# is_rejected REASON LINE
is_rejected() {
  new_log
  if add_target "$2"; then fail "the target accepted $2"; fi
  has_said "$1"
}
is_rejected 'reason 0x00010000' "$line"
has_logged 'may not connect from that address'
configure "addresses = ['$ADDRESS']"
reload_until "$(srp_port_id)"
is_rejected 'reason 0x00010000' "$line,initiator_ext=1"
is_rejected 'reason 0x00010003' "${line/ioc_guid=????/ioc_guid=ffff}"
echo 16384 >/sys/module/ib_srp/parameters/max_imm_data
is_rejected 'max_it_iu_len too large' "$line"
srp_log_in "$line,max_it_iu_size=8260,ch_count=9"
expect "the channels of a host that asks for nine" "$(<"$SESSION/ch_count")" 8
srp_log_out

# log_in_with LINE-OPTIONS [MODULE-PARAMETER]...
log_in_with() {
  await 30 modprobe -r ib_srp
  modprobe ib_srp "${@:2}"
  new_log
  srp_log_in "$line,ch_count=2,$1"
  cat "/sys/block/${DISK##*/}/queue/max_hw_sectors_kb" >"/sys/block/${DISK##*/}/queue/max_sectors_kb"
}

# rdma_reads_of COMMAND...: prints how many RDMA Reads the target does while the command runs.
rdma_reads_of() {
  local before
  take_status
  before=$(figure '[.connections[].rdma_reads] | add')
  "$@" >&2
  take_status
  figure "[.connections[].rdma_reads] | add - $before"
}

# Writes 128 pages that lie in memory in reverse order, in one command, and reads them back in both orders.
write_scattered() {
  python3 - "$DISK" <<'PYTHON'
import mmap, os, sys
disk = os.open(sys.argv[1], os.O_RDWR | os.O_DIRECT)
memory, data = memoryview(mmap.mmap(-1, 128 * 4096)), os.urandom(128 * 4096)
pages = [memory[at:at + 4096] for at in range(127 * 4096, -1, -4096)]
memory[:] = data
written = b''.join(pages)
os.pwritev(disk, pages, 0)
os.preadv(disk, [memory], 0)
assert memory == written
os.preadv(disk, pages, 0)
assert memory == data
PYTHON
}

log_in_with max_sect=2048 use_imm_data=0
expect "the RDMA Reads of 64 writes without immediate data" "$(rdma_reads_of fio_verify count --bs=4k --size=256k)" 64
verify_all_sizes
expect_quiet_kernel
srp_log_out

# Without memory registration, each contiguous piece of a buffer has a descriptor of its own.
log_in_with max_sect=2048,cmd_sg_entries=255,sg_tablesize=255 never_register=1 register_always=0
reads=$(rdma_reads_of write_scattered)
((reads > 1)) || fail "the write took one RDMA Read, so its descriptor was not indirect"
echo "the write took $reads RDMA Reads"
fio_verify indirect --bsrange=512-1m --size=32m --iodepth=16
expect_quiet_kernel
srp_log_out

log_in_with max_sect=8192
expect "the RDMA Reads of 64 writes with immediate data" "$(rdma_reads_of fio_verify count --bs=4k --size=256k)" 0
verify_all_sizes
fio_verify rounds --bsrange=1m-4m --size=32m --iodepth=4
take_status
expect "the sessions, and the channels that have carried I/O" \
  "$(figure '[.connections[] | select(.commands > 100)] | [(map(.controller) | unique | length), (map(.qid) | sort)]')" '[1,[1,2]]'
verify_ext4
verify_pr_ioctls scsi_reservation
sg_persist -n --out --register --param-sark=0xa "$DISK"
sg_persist -n --in --read-full-status "$DISK" | tee "$WORK/full-status"
xargs <"$WORK/full-status" | tr -d ' ' | grep -i "RDMAinitiatorportidentifier:$(srp_port_id | cut -c3-)"
sg_persist -n --out --clear --param-rk=0xa "$DISK"
sg_vpd --page=di "$DISK" | grep 'SCSI RDMA Protocol'
expect_quiet_kernel
first=$DISK credits=$(<"$SESSION/req_lim")

has_all_credits() {
  [[ $(<"$SESSION/req_lim") == "$credits" ]]
}

# read_slowly SECONDS: sends 12 reads to the rate-limited LUN from each of two CPUs, and so on both channels. Sets
# readers to their pids.
read_slowly() {
  local i
  readers=()
  for i in {1..24}; do
    taskset -c $((i % 2 * ($(nproc) - 1))) sg_raw --timeout="$1" --request=512 "$limited" 28 0 0 0 0 0 0 0 1 0 >/dev/null 2>&1 3>&- &
    readers+=($!)
  done
}

# The host aborts the reads that time out. The target answers none of them, and returns their credits.
find_lun 1
limited=$DISK
read_slowly 2
wait "${readers[@]}" || true
has_said 'Sending SRP abort'
if has_said 'reset_device|reset_host|Null scmnd|too late'; then fail "an abort failed"; fi
await 30 has_all_credits

# A reset arrives on the first channel, and aborts the reads of both. Their credits return before the reads time out.
new_log
read_slowly $((10 * TIMEOUT_FACTOR))
sleep 3
if has_all_credits; then fail "no read is waiting"; fi
sg_reset --no-esc --device "$limited"
await 3 has_all_credits
refuses 'Bus device reset' sg_turs -v "$limited"
wait "${readers[@]}" || true
if has_said 'reset_host|Null scmnd|too late'; then fail "the reset failed"; fi

# A write that is stuck on the disk outlasts its abort and a reset, so the host reconnects and sends it again.
new_log
find_lun 2
echo 2 >"/sys/block/${DISK##*/}/device/timeout"
head -c 64k /dev/urandom >"$WORK/data"
stall_mapping slow
defer dmsetup resume bw-slow
dd if="$WORK/data" of="$DISK" bs=64k oflag=direct status=none 3>&- &
writer=$!
await 60 has_said 'reconnect succeeded'
dmsetup resume bw-slow
wait "$writer"
dd if="$DISK" bs=64k count=1 iflag=direct status=none | cmp - "$WORK/data"

# The host answers the target's pings, so an idle session stays.
new_log
sleep 65
if has_said 'ib_srp' || has_logged ping; then fail "the idle session did not stay"; fi

DISK=$first
ride_through serve_config
has_said 'reconnect succeeded'
srp_log_out
stop_target

# siw against `soft`. Its port id is all zeroes, and its channels that have carried nothing must outlast the pings.
need_iwarp
ADDRESS=$IWARP_ADDRESS
serve --rdma-provider soft --listen "srp://$ADDRESS:$SRP_PORT" --pool-size 128M "$WORK/a.img"
new_log
srp_log_in "$(srp_line),ch_count=8"
verify_all_sizes
sleep 65
expect_quiet_kernel
if has_said 'DREQ|reconnect'; then fail "the session over iWARP did not stay"; fi
srp_log_out
stop_target
