# shellcheck shell=bash
# Functions for NVMe/TCP with TLS in Linux. They use Debian 13's tlshd and nvme-cli, because Debian 12 has neither.

# The text that the loads write, and that a capture of encrypted traffic must not have.
MARKER=a-customer-record

exec_trixie() {
  local libraries
  libraries=$(echo "$CACHE"/trixie/usr/lib/*-linux-gnu)
  exec "$libraries"/ld-linux* --library-path "$libraries" "$CACHE/trixie/usr/sbin/$1" "${@:2}"
}

# Makes `nvme` Debian 13's nvme-cli for the rest of the scenario.
use_new_nvme_cli() {
  # shellcheck disable=SC2317 # the scenario calls it
  nvme() (
    exec_trixie nvme "$@"
  )
}

# Starts the daemon that does the handshakes of the kernel's host and target, and sets TLSHD_PID.
start_tlshd() {
  use_new_nvme_cli
  modprobe -a tls gcm nvme-tcp nvmet-tcp
  keyctl new_session # as a login has; without one, nvme-cli may not revoke a key
  echo $((10 * TIMEOUT_FACTOR)) >/sys/module/nvme_tcp/parameters/tls_handshake_timeout
  printf '[debug]\nloglevel=0\n[authenticate]\n' >"$WORK/tlshd.conf"
  exec_trixie tlshd --stderr --config "$WORK/tlshd.conf" >>"$OUT/$SCENARIO.tlshd.log" 2>&1 3>&- &
  TLSHD_PID=$!
  defer stop "$TLSHD_PID"
  await 60 grep -q 'Built from' "$OUT/$SCENARIO.tlshd.log"
}

# insert_key FILE SUBSYSTEM [IDENTITY-VERSION [HOST]]: puts a PSK into the kernel's keyring, and sets IDENTITY.
insert_key() {
  local arguments=(check-tls-key --keydata "$(<"$1")" --subsysnqn "$2" --identity "${3:-1}" --hostnqn "${4:-${HOST[1]}}")
  nvme "${arguments[@]}" --insert
  IDENTITY=$(nvme "${arguments[@]}")
  defer revoke_key "$IDENTITY"
}

revoke_key() {
  nvme tls-key --revoke "$1" | cat # this command truncates its output if that is a file
}

start_capture() {
  tcpdump -Z root -i lo -B 65536 -U -w "$WORK/capture" tcp 2>"$WORK/tcpdump.err" 3>&- &
  CAPTURE=$!
  defer stop "$CAPTURE"
  await 60 grep -q listening "$WORK/tcpdump.err"
}

has_captured() {
  (($(stat -c %s "$WORK/capture") > $1))
}

# end_capture BYTES: waits until the capture is that large, and sets SEEN to those of MARKER and Identify's model number
# that are in it.
end_capture() {
  await 60 has_captured "$1"
  stop "$CAPTURE"
  # shellcheck disable=SC2034 # the scenario reads it
  SEEN=$(grep -aoE "$MARKER|Blockwire |Linux   " "$WORK/capture" | sort -u | xargs || true)
}
