# shellcheck shell=bash
# The demo picks the RDMA device; a low memlock limit, a busy port and a wrong address each give a one-line error.
blockwire demo | tee "$WORK/demo.out"
grep -q '^Provider: verbs' "$WORK/demo.out"

# refused REMEDY COMMAND...: checks that the command exits with 1, and prints one line besides its log, with the remedy.
refused() {
  local remedy=$1 status=0
  shift
  "$@" >"$WORK/refusal" 2>&1 || status=$?
  cat "$WORK/refusal"
  expect "the exit status" "$status" 1
  expect "the number of lines" "$(grep -vc ' INFO ' "$WORK/refusal")" 1
  grep -qF -- "$remedy" "$WORK/refusal"
}
with_low_memlock() (
  ulimit -l 8192
  setpriv --bounding-set -ipc_lock "$@"
)

second=("$ROOT/blockwire" serve --state-dir "$WORK/second" --allow-any-host --pool-size 32M ram:1M)
refused 'ulimit -l unlimited' with_low_memlock "${second[@]}" --listen "nvme+rdma://$ADDRESS"
refused 'no RDMA device has that address' "${second[@]}" --listen nvme+rdma://127.0.0.1
serve --listen "nvme+rdma://$ADDRESS" --pool-size 32M ram:1M
refused 'choose another port' "${second[@]}" --listen "nvme+rdma://$ADDRESS"
stop_target
