# shellcheck shell=bash
# Mutual DH-HMAC-CHAP and CHAP: Linux's hosts against our target, and our initiator against the kernel's target.
# new_key NAME HMAC: generates a key with nvme-cli, in $WORK/NAME.key.
new_key() {
  nvme gen-dhchap-key --hmac "$2" --nqn "${HOST[1]}" >"$WORK/$1.key"
}
key() {
  cat "$WORK/$1.key"
}
new_key host 1 && new_key target 3 && new_key wrong 0
echo 'the password of a host' >"$WORK/chap.key"
echo 'the password of a target' >"$WORK/chap-target.key"

# configure HASH GROUP
configure() {
  printf '%s\n' "listen = ['nvme+tcp://$ADDRESS', 'nvme+rdma://$ADDRESS', 'iscsi://$ADDRESS:$ISCSI_PORT'," \
    "'iser://$SECOND_ADDRESS:$ISCSI_PORT']" '[export.default]' "hosts = ['nvme', 'scsi']" '[export.default.volume.1]' \
    "source = 'ram:16M'" '[host.nvme]' "nqn = '${HOST[1]}'" "hash = '$1'" "dh-group = '$2'" "secret-file = 'host.key'" \
    "target-secret-file = 'target.key'" '[host.scsi]' "iqn = '$HOST_IQN'" "secret-file = 'chap.key'" \
    "target-secret-file = 'chap-target.key'" >"$WORK/blockwire.toml"
}
# kept_out TEXT COMMAND...: checks that the command fails, and that the target logs the text.
kept_out() {
  local text=$1 lines
  shift
  lines=$(wc -l <"$OUT/$SCENARIO.target.log")
  if "$@"; then fail "it succeeded: $*"; fi
  [[ -z $text ]] || await 30 has_logged "$text" "$lines"
}
# record PORT COMMAND...: saves what the command sends on its first connection, one TCP segment a line, escaped for
# printf.
record() {
  local capture
  tcpdump -Z root -i lo --immediate-mode -U -w "$WORK/capture" "tcp dst port $1" 2>"$WORK/tcpdump.err" 3>&- &
  capture=$!
  defer stop "$capture"
  await 60 grep -q listening "$WORK/tcpdump.err"
  "${@:2}"
  stop "$capture"
  # The headers of IP and TCP take 52 bytes.
  tcpdump -r "$WORK/capture" -nx | awk 'function flush() { if (mine && length(hex) > 104) print substr(hex, 105) }
    /^[0-9]/ { flush(); first = first ? first : $3; mine = $3 == first && !/\[S\]/; hex = ""; next }
    { for (i = 2; i <= NF; i++) hex = hex $i } END { flush() }' | sed -n '1,10s/../\\x&/gp' >"$WORK/segments"
}
# replay PORT: sends the recorded segments again, and fails if the target closes the connection.
replay() (
  exec 4<>"/dev/tcp/$ADDRESS/$1"
  while read -r segment; do
    printf '%b' "$segment" >&4 && sleep 0.4
  done <"$WORK/segments"
  timeout 20 cat <&4 >/dev/null
  (($? == 124))
)
connect() {
  nvme connect -t "$1" -a "$ADDRESS" -s "$PORT" -n "$NQN" "${HOST[@]}" "${@:2}"
}
both_ways=(--dhchap-secret "$(key host)" --dhchap-ctrl-secret "$(key target)")

configure sha256 ffdhe2048
serve_config
record "$PORT" attach tcp "$ADDRESS" --dhchap-secret "$(key host)"
fio_verify one-way --bs=16k --size=1m
detach
kept_out 'authentication failed' replay "$PORT"
# Larger groups are left out: under emulation, Linux takes longer to compute them than the target waits.
for setting in rdma:sha384:ffdhe3072 tcp:sha512:null; do
  IFS=: read -r transport hash group <<<"$setting"
  configure "$hash" "$group"
  reload_until 'host'
  attach "$transport" "$ADDRESS" "${both_ways[@]}"
  kernel_log | grep 'qid 0: authenticated with hash' | tail -n 1 | grep -F "hmac($hash) dhgroup $group"
  [[ $group == null ]] || detach
done
expect "how often the target proved itself" "$(kernel_log | grep -c 'qid 0: controller authenticated')" 2

# Change the secret, first on the target and then on the host, which authenticates each of its queues again.
new_key host 2
reload_until 'host'
key host | tr -d '\n' >"/sys/class/nvme/$CONTROLLER/dhchap_secret"
has_authenticated() {
  (($(kernel_log | grep -c 'qid 0: controller authenticated') == 3))
}
await 30 has_authenticated
fio_verify again --bs=16k --size=1m
if kernel_log | grep -iE 'auth.*fail|reconnect'; then fail "the host had trouble"; fi
detach
kept_out 'authentication failed' connect rdma --dhchap-secret "$(key wrong)"
kept_out 'did not authenticate' connect tcp
kept_out '' connect tcp --dhchap-secret "$(key host)" --dhchap-ctrl-secret "$(key wrong)"
kernel_log | grep 'controller authentication failed'

# chap SETTING=VALUE...
chap() {
  local setting
  for setting in "$@"; do node -o update -n "node.session.auth.${setting%=*}" -v "${setting#*=}"; done
}
for scheme in "iscsi $ADDRESS" "iser $SECOND_ADDRESS"; do
  discover "${scheme% *}" "${scheme#* }"
  refuses 'authorization failure' try_login
  chap authmethod=CHAP username=lab password='not the right one'
  refuses 'authorization failure' try_login
  chap password="$(key chap)"
  if [[ $scheme == iscsi* ]]; then record "$ISCSI_PORT" log_in; else log_in; fi
  log_out
  chap username_in=blockwire password_in='not the right one'
  refuses 'non-retryable' try_login
  chap password_in="$(key chap-target)"
  log_in
  fio_verify mutual --bs=16k --size=1m
  log_out
done
kept_out 'authentication failed' replay "$ISCSI_PORT"

take_status
expect "the hosts that the status lists as refused" "$(figure '[.refusals[].host] | unique | length')" 2
if grep -F -f <(cat "$WORK"/*.key | sed -E 's/^DHHC-1:..:(.{20}).*/\1/') "$WORK/status.json" "$OUT/$SCENARIO.target.log"; then
  fail "a secret shows"
fi
stop_target

start_nvmet tcp "$ADDRESS"
start_nvmet rdma "$ADDRESS"
require_nvmet_secrets "$(key host)" "$(key target)"
as_host=(--host-nqn "${HOST[1]}" --secret-file "$WORK/host.key")
blockwire bench "${as_host[@]}" --target-secret-file "$WORK/target.key" --force --rw=randwrite --verify=crc32c --size=256k \
  --name=rdma --filename="$NVMET_URI//1" --name=tcp --filename="${NVMET_URI/rdma/tcp}//2"
refuses 'authentication with' blockwire info "${as_host[@]}" --target-secret-file "$WORK/wrong.key" "${NVMET_URI/rdma/tcp}"
