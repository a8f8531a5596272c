# shellcheck shell=bash
# Functions for every scenario: checks, clean-up, our target and load tool, and the kernel's log.
shopt -s inherit_errexit

WORK=$(mktemp -d)
cleanups=()
# shellcheck source=kernel.sh
source "$ROOT/tools/lab/lib/kernel.sh"
# shellcheck source=disks.sh
source "$ROOT/tools/lab/lib/disks.sh"
# shellcheck source=iscsi.sh
source "$ROOT/tools/lab/lib/iscsi.sh"
# shellcheck source=srp.sh
source "$ROOT/tools/lab/lib/srp.sh"
# shellcheck source=tls.sh
source "$ROOT/tools/lab/lib/tls.sh"
# shellcheck source=csi.sh
source "$ROOT/tools/lab/lib/csi.sh"
# shellcheck source=kubernetes.sh
source "$ROOT/tools/lab/lib/kubernetes.sh"

# defer COMMAND...: runs the command when the scenario ends. Deferred commands run in reverse order.
defer() {
  cleanups=("${*@Q}" "${cleanups[@]}")
}

clean_up() {
  local status=$? command
  set +e
  trap - ERR
  ((status == 0)) || kernel_log | tail -n 15
  for command in "${cleanups[@]}"; do eval "$command" >/dev/null 2>&1; done
  rm -rf --one-file-system "$WORK"
  exit "$status"
}
trap clean_up EXIT
trap 'exit 143' TERM
trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Shows a line at the terminal as well as in the log.
report() {
  echo "$*"
  echo "    $SCENARIO: $*" >&3
}

# expect WHAT ACTUAL EXPECTED
expect() {
  [[ $2 == "$3" ]] || fail "$1 is '$2', not '$3'"
  echo "ok: $1 is $2"
}

# await SECONDS COMMAND...: retries the command until it succeeds, and fails after SECONDS times TIMEOUT_FACTOR.
await() {
  local deadline=$((SECONDS + $1 * TIMEOUT_FACTOR))
  shift
  until "$@"; do
    ((SECONDS < deadline)) || fail "timed out waiting for: $*"
    sleep 0.5
  done
}

blockwire() {
  "$ROOT/blockwire" "$@"
}

# stop PID: ends a process that this scenario started, unless it has been waited for already.
stop() {
  if jobs -p | grep -qx "$1"; then
    kill "$1"
    wait "$1"
  fi
}

# serve ARGUMENT...: starts our target, and sets TARGET_PID.
serve() {
  start_target "$ROOT/blockwire" serve --no-warm-up --state-dir "$WORK/state" --allow-any-host "$@"
}

# Starts our target from $WORK/blockwire.toml, and sets TARGET_PID.
serve_config() {
  start_target "$ROOT/blockwire" serve --no-warm-up --state-dir "$WORK/state" --config "$WORK/blockwire.toml" --pool-size 128M
}

start_target() {
  : >"$WORK/serve.out"
  "$@" >"$WORK/serve.out" 2>>"$OUT/$SCENARIO.target.log" 3>&- &
  TARGET_PID=$!
  defer stop "$TARGET_PID"
  await 120 target_is_ready
}

target_is_ready() {
  kill -0 "$TARGET_PID" || fail "the target ended: $(tail -n 5 "$OUT/$SCENARIO.target.log")"
  grep -qx ready "$WORK/serve.out"
}

kill_target() {
  kill -9 "$TARGET_PID"
  wait "$TARGET_PID" || true
}

# reload_until TEXT: reloads with SIGHUP, which avoids starting a JVM, and waits until the log has the text.
reload_until() {
  local lines
  lines=$(wc -l <"$OUT/$SCENARIO.target.log")
  kill -HUP "$TARGET_PID"
  await 60 has_logged "$1" "$lines"
}

# has_logged TEXT [LINES-TO-SKIP]
has_logged() {
  tail -n "+$((${2:-0} + 1))" "$OUT/$SCENARIO.target.log" | grep -F -- "$1"
}

# refuses TEXT COMMAND...: checks that the command fails, and that its output has the text.
refuses() {
  local text=$1 output
  shift
  if output=$("$@" 2>&1); then fail "it succeeded: $*"; fi
  grep -F -- "$text" <<<"$output" || fail "'$*' did not say '$text', but: $output"
}

# Stops the target, and checks that it exits with status 0 and has logged no error.
stop_target() {
  kill "$TARGET_PID"
  wait "$TARGET_PID" || fail "the target ended with status $?"
  if grep -E 'ERROR|Exception' "$OUT/$SCENARIO.target.log"; then fail "the target logged an error"; fi
}

# Saves the target's status as JSON, for `figure` to read.
take_status() {
  blockwire status --state-dir "$WORK/state" --json >"$WORK/status.json"
}

# figure JQ-FILTER
figure() {
  jq -rc "$1" "$WORK/status.json"
}

# verified_loads ADDRESS [OPTION]...: our initiator writes and verifies namespaces 1, 2 and 3 at once, with data that
# fits in a capsule, data that does not, and transfers that must be split into several commands.
verified_loads() {
  local address=$1
  shift
  blockwire bench "$@" --force --rw=randwrite --verify=crc32c \
    --name=small --filename="$address//1" --bs=4k --iodepth=32 --size=2m \
    --name=large --filename="$address//2" --bs=128k --iodepth=8 --size=8m \
    --name=split --filename="$address//3" --bs=2m --iodepth=2 --size=8m | tee "$WORK/bench.out"
  expect "the count of verified blocks" "$(sed -nE 's/.*verify: crc32c, ([0-9]+) .*/\1/p' "$WORK/bench.out" | xargs)" '512 64 4'
}

need_iwarp() {
  [[ -n ${IWARP_ADDRESS:-} ]] || fail "set LAB_IWARP_ADDRESS to the address of a siw or iWARP device"
}

# test_java ARGUMENT...: runs a JVM with the contract tests and the lab's programs on its class path.
test_java() (
  exec_test_java "$@"
)

exec_test_java() {
  local classpath options
  classpath=$(<"$ROOT/tools/system-tests/target/test-classpath.txt") # has the other modules' test jars
  classpath+=:$ROOT/tools/system-tests/target/test-classes
  read -ra options <<<"${BLOCKWIRE_JAVA_OPTS:-}"
  exec "$BLOCKWIRE_JAVA_HOME/bin/java" --enable-native-access=ALL-UNNAMED -XX:+UseSerialGC "${options[@]}" -cp "$classpath" "$@"
}
