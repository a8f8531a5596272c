# shellcheck shell=bash
# Data that Flush or FUA acknowledged survives a power cut, on devices and files, but not if the target omits its sync.
head -c 64k /dev/urandom >"$WORK/data"
raw=(flush-raw fua-raw) files=(flush-file fua-file)
# Each volume has its own disk, so that another's sync cannot save its data. The last disk's sectors force buffered I/O.
for name in "${raw[@]}" flush-file; do make_disk "$name" 32; done
make_disk fua-file 32 4096

# cut_and_count BLOCK START-COMMAND...: writes at BLOCK, cuts the power, and sets KEPT to the volumes that kept the
# data.
cut_and_count() {
  local block=$1 name nsid=0 volumes=("${raw[@]/#//dev/bw-}") image
  shift
  for name in "${files[@]}"; do
    add_mapping "$name"
    mkfs.ext4 -q -F "/dev/mapper/bw-$name"
    mount_at "/dev/mapper/bw-$name" "$WORK/$name" -o commit=3600
    volumes+=("$WORK/$name/a.img,size=8M")
  done
  "$@" "${volumes[@]}"
  attach tcp "$ADDRESS" --keep-alive-tmo 1200 --ctrl-loss-tmo 0
  for name in "${raw[@]}" "${files[@]}"; do
    await 30 find_disk $((++nsid))
    if [[ $name == fua-* ]]; then
      nvme write "$DISK" --start-block "$block" --block-count 127 --data-size 65536 --data "$WORK/data" --force-unit-access
    else
      nvme write "$DISK" --start-block "$block" --block-count 127 --data-size 65536 --data "$WORK/data"
      nvme flush "$DISK"
    fi
  done

  for name in "${files[@]}"; do break_mapping "$name"; done
  kill_target
  detach
  KEPT=()
  for name in "${raw[@]}" "${files[@]}"; do
    image=/dev/bw-$name
    if [[ $name == *-file ]]; then
      umount "$WORK/$name"
      dmsetup remove "bw-$name"
      cycle_power "$name"
      mount "$image" "$WORK/$name"
      image=$WORK/$name/a.img
    else
      cycle_power "$name"
    fi
    if cmp --bytes 65536 "$WORK/data" "$image" 0 $((block * 512)); then KEPT+=("$name"); fi
    if [[ $name == *-file ]]; then umount "$WORK/$name"; fi
  done
}

cut_and_count 1024 serve --listen "nvme+tcp://$ADDRESS" --pool-size 64M
expect "the ways of access" "$(grep -oE '(direct|buffered) I/O' "$WORK/serve.out" | cut -d' ' -f1 | xargs)" 'direct direct direct buffered'
expect "the list of volumes that kept the data" "${KEPT[*]}" 'flush-raw fua-raw flush-file fua-file'

cut_and_count 4096 start_target exec_test_java io.blockwire.system.lab.FsyncSkippingTarget "nvme+tcp://$ADDRESS"
expect "the same list with the sync taken out" "${KEPT[*]}" ''
report "4 of 4 volumes kept what was acknowledged; with the sync taken out, none did"
