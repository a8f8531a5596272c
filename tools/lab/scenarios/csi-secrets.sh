# shellcheck shell=bash
# The CSI driver connects with DH-HMAC-CHAP and with TLS, refuses a node with other secrets, and removes its TLS keys.
start_tlshd
mkdir "$WORK/bin"
libraries=$(echo "$CACHE"/trixie/usr/lib/*-linux-gnu)
printf '#!/bin/sh\nexec %q --library-path %q %q "$@"\n' "$libraries"/ld-linux* "$libraries" "$CACHE/trixie/usr/sbin/nvme" >"$WORK/bin/nvme"
chmod +x "$WORK/bin/nvme"
serve_storage "nvme+rdma://$ADDRESS" "nvme+tcp://$ADDRESS:4421" "nvme+tcp://$SECOND_ADDRESS:4421"
start_controller
start_node

# secrets KEY=VALUE...: sets SECRETS. Each value ends with a newline, as it does after `kubectl create secret --from-file`.
secrets() {
  # shellcheck disable=SC2034 # the calls of the driver read it
  SECRETS=$(jq -cn '$ARGS.positional | map(capture("(?<key>\\w+)=(?<value>.*)") | .value += "\n") | from_entries' --args "$@")
}

keys() {
  grep -c ' I-.* psk .*lab.db ' /proc/keys || true
}
host=$(blockwire key generate dhchap) target=$(blockwire key generate dhchap) tls=$(blockwire key generate tls)

secrets "hostSecret=$host" "targetSecret=$target"
create_volume db 32 "$EXT4" '"ioQueues": "1"'
attach_volume db
secrets
refuses 'name the same Secret' stage db
secrets "hostSecret=$target" "targetSecret=$host"
refuses 'no path to the volume could be connected' stage db
secrets "hostSecret=$host" "targetSecret=$target"
bring_up db
expect "the transport" "$(controllers db transport)" rdma
echo kept >"$WORK/db/file"
take_down db

secrets "hostSecret=$host" "tlsKey=$tls"
attach_volume db
secrets "hostSecret=$host" "tlsKey=$(blockwire key generate tls)"
refuses 'no path to the volume could be connected' stage db
expect "the count of keys" "$(keys)" 0
secrets "hostSecret=$host" "tlsKey=$tls"
bring_up db
expect "the transports" "$(controllers db transport | xargs)" 'tcp tcp'
expect "the count of controllers with a TLS key" "$(controllers db tls_key | grep -c .)" 2
expect "the count of keys" "$(keys)" 1
kill_target
await 60 has_controllers db state 'connecting connecting'
serve_config
await 120 has_controllers db state 'live live'
expect "the file" "$(<"$WORK/db/file")" kept

# Without tlshd the target is reachable and every handshake fails, as after a denial. The node must go on waiting.
kill -STOP "$TLSHD_PID" && defer kill -CONT "$TLSHD_PID"
kill_target
serve_config
await 60 has_logged 'has a TLS key, and connected without TLS' "$(wc -l <"$OUT/$SCENARIO.target.log")"
sleep 3
expect "the states" "$(controllers db state | xargs)" 'connecting connecting'
kill -CONT "$TLSHD_PID"
await 120 has_controllers db state 'live live'
take_down db
check_forced_detachment db
expect "the count of keys" "$(keys)" 0
if grep -F -e "${host:10:20}" -e "${target:10:20}" -e "${tls:16:20}" "$OUT/$SCENARIO".{node,controller,target}.log "$WORK"/state/*.record; then
  fail "a secret is in a log, or has stayed on the target"
fi
report "DH-HMAC-CHAP over RDMA, and with TLS over two TCP paths"
