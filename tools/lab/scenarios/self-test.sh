# shellcheck shell=bash
# `doctor --self-test` passes on the RDMA device, with a ToS and an ACK timeout, and refuses an address of no device.
blockwire doctor --self-test "$ADDRESS" --rdma-tos 106 --rdma-ack-timeout 18 | tee "$WORK/report"
grep -q '^Result  *PASSED' "$WORK/report"
expect "the number of checks that passed" "$(grep -c '^passed ' "$WORK/report")" 10
report "$(sed -n 's/^Target  *//p' "$WORK/report")"

status=0
blockwire doctor --self-test 127.0.0.1 >"$WORK/refusal" 2>&1 || status=$?
cat "$WORK/refusal"
expect "the exit status for an address of no device" "$status" 1
expect "the number of lines" "$(wc -l <"$WORK/refusal")" 1
grep -qF 'no RDMA device of this machine has the address' "$WORK/refusal"

if [[ -n $EMULATED ]]; then
  # doctor reads the port's default ToS once the device has a folder in configfs.
  settings=/sys/kernel/config/rdma_cm/rxe0
  mkdir "$settings"
  defer rmdir "$settings"
  echo 106 >"$settings/ports/1/default_roce_tos"
  blockwire doctor >"$WORK/doctor" || true # other checks may find problems in the guest
  echo 0 >"$settings/ports/1/default_roce_tos"
  grep -F 'rxe0 port 1 has RoCE v2 GIDs, and uses them' "$WORK/doctor"
  grep -F 'rxe0 port 1 connects with ToS 106 (DSCP 26)' "$WORK/doctor"
fi
expect_quiet_kernel
