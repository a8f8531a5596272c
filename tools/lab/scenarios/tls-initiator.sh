# shellcheck shell=bash
# Our initiator with TLS against the kernel's nvmet-tcp: verified loads, a reconnect with a changed key, and a capture.
start_tlshd
NVMET_TLS=1 start_nvmet tcp "$ADDRESS"
for name in old new; do nvme gen-tls-key >"$WORK/$name.psk"; done
cp "$WORK/old.psk" "$WORK/host.psk"
options=(--host-nqn "${HOST[1]}" --tls-key-file "$WORK/host.psk")
uri=$NVMET_URI/$NVMET_NQN

refuses 'the TLS handshake failed' blockwire info "${options[@]}" "$uri"
insert_key "$WORK/old.psk" nqn.2014-08.org.nvmexpress.discovery 0
insert_key "$WORK/old.psk" "$NVMET_NQN"
old=$IDENTITY
verified_loads "$NVMET_URI" "${options[@]}"
verified_loads "$NVMET_URI" "${options[@]}" --header-digest --data-digest

yes "$MARKER" | head -c 4M >"$WORK/marked" || true
start_capture
blockwire copy "${options[@]}" --force "$WORK/marked" "$uri/1"
end_capture 4000000
cmp -n 4M "$WORK/marked" "$WORK/nvmet-1.img"
expect "what a capture shows" "$SEEN" ''

controllers() {
  kernel_log | grep -ci 'nvmet: creat.* nvm controller'
}
has_reconnected() {
  kill -0 "$load" || fail "the load has ended"
  (($(controllers) > $1))
}
# Ends the target's controllers, and waits for the initiator's next one.
reset_target() {
  local before
  before=$(controllers)
  rm "$NVMET_LINK"
  ln -s "/sys/kernel/config/nvmet/subsystems/$NVMET_NQN" "$NVMET_LINK"
  await 60 has_reconnected "$before"
  sleep 2
}
before=$(controllers)
blockwire bench "${options[@]}" --force --filename="$uri/2" --rw=randwrite --verify=crc32c --bs=16k --iodepth=8 --size=8m \
  --time_based --runtime=$((15 * TIMEOUT_FACTOR)) >"$WORK/bench.out" 3>&- &
load=$!
defer stop "$load"
await 60 has_reconnected "$before"
sleep 2
reset_target
cat "$WORK/new.psk" >>"$WORK/host.psk"
insert_key "$WORK/new.psk" "$NVMET_NQN"
revoke_key "$old"
reset_target
wait "$load"
grep -E 'verify: crc32c, [1-9]' "$WORK/bench.out"
if kernel_log | grep -E 'WARNING:|BUG:'; then fail "the kernel logged an error"; fi
