# shellcheck shell=bash
# Linux's host with tlshd: connect-all, fio with verify, resets, a restart, a change of key, refusals and a capture.
OTHER=nqn.2026-12.io.blockwire:lab-other
PLAIN=(--hostnqn nqn.2026-12.io.blockwire:lab-plain --hostid 6f1c1f6e-4b57-4c0e-9d0a-3e5b1c2d7a91)
start_tlshd
blockwire key generate tls --output "$WORK/old.psk"
blockwire key generate dhchap --output "$WORK/host.key"
for name in new other; do nvme gen-tls-key >"$WORK/$name.psk"; done
cp "$WORK/old.psk" "$WORK/host.psk"
secret=(--dhchap-secret "$(<"$WORK/host.key")")
cat >"$WORK/blockwire.toml" <<TOML
listen = ['nvme+tcp://$ADDRESS', {address = 'nvme+tcp://$SECOND_ADDRESS', tls = 'required'}, 'nvme+rdma://$ADDRESS']
[export.default]
hosts = ['lab', 'other', '${PLAIN[1]}']
listen = ['nvme+tcp://$ADDRESS', 'nvme+rdma://$ADDRESS']
volume.1 = {source = 'disk.img', size = '128M'}
[host.lab]
nqn = '${HOST[1]}'
tls-key-file = 'host.psk'
secret-file = 'host.key'
addresses = ['$ADDRESS', '$SECOND_ADDRESS']
[host.other]
nqn = '$OTHER'
tls-key-file = 'other.psk'
TOML
serve_config
modprobe nvme-rdma
defer nvme disconnect -n "$NQN"

connect() {
  nvme connect -t "$1" -a "$ADDRESS" -s "$PORT" -n "$NQN" "${HOST[@]}" "${secret[@]}" "${@:2}"
}
# kept_out CAUSE COMMAND...: checks that the command fails, and that `status` names the cause.
kept_out() {
  if "${@:2}"; then fail "it succeeded: ${*:2}"; fi
  take_status
  figure '.refusals[].cause' | grep -F "$1"
}
write_marker() {
  yes "$MARKER" | head -c 4M >"$WORK/marked" || true
  dd if="$WORK/marked" of="$DISK" bs=128k oflag=direct
  dd if="$DISK" bs=4k count=1024 iflag=direct | cmp - "$WORK/marked"
}
key_in_use() {
  take_status
  figure '[.connections[].tls_key] | unique | join(" ")'
}

# Without TLS a capture has the data, so the same check means something with TLS.
start_capture
nvme connect-all -t tcp -a "$ADDRESS" -s "$PORT" "${PLAIN[@]}"
await 60 find_disk 1
write_marker
end_capture 8000000
expect "what a capture shows of a host without a key" "$SEEN" "Blockwire $MARKER"
detach

kept_out 'connected without TLS' connect tcp
kept_out 'connected without TLS' connect rdma
kept_out 'the listener requires TLS' nvme discover -t tcp -a "$SECOND_ADDRESS" -s "$PORT" "${HOST[@]}"
for version in 0 1; do
  insert_key "$WORK/new.psk" "$NQN" "$version"
  kept_out "TLS key is wrong" connect tcp --tls
  revoke_key "$IDENTITY"
done
insert_key "$WORK/other.psk" "$NQN" 1 "$OTHER"
serial=$(awk -v host="$OTHER" '$2 !~ /R/ && index($0, host) { print $1 }' /proc/keys)
kept_out 'that of another host' connect tcp --tls --tls_key "$((16#$serial))"

insert_key "$WORK/old.psk" "$NQN" 0
kept_out 'from that address' connect tcp --tls --host-traddr "$NUMA_ADDRESS"
connect tcp --tls
await 60 find_disk 1
fio_verify identity-v0 --bs=16k --size=1m --iodepth=4
detach
revoke_key "$IDENTITY"

insert_key "$WORK/old.psk" nqn.2014-08.org.nvmexpress.discovery
expect "the log's entries over TLS" \
  "$(nvme discover -t tcp -a "$SECOND_ADDRESS" -s "$PORT" "${HOST[@]}" --tls -o json | jq -r '.records[] | "\(.trtype) \(.sectype) \(.treq)"' | xargs)" \
  'tcp tls13 required, sq flow control disable supported tcp tls13 required, sq flow control disable supported'
revoke_key "$IDENTITY"

# The host is given no --tls here: the discovery log tells it.
insert_key "$WORK/old.psk" "$NQN"
old=$IDENTITY
nvme connect-all -t tcp -a "$ADDRESS" -s "$PORT" "${HOST[@]}" "${secret[@]}" --reconnect-delay 1 --keep-alive-tmo 1200
await 60 find_disk 1
expect "the key in use" "$(key_in_use)" "$(sha256sum <"$WORK/old.psk" | cut -c 1-8)"
start_capture
write_marker
nvme id-ctrl "/dev/$CONTROLLER" | grep Blockwire
end_capture 8000000
expect "what a capture shows with TLS" "$SEEN" ''
verify_all_sizes
verify_across_resets

start_load --filename="$DISK" --allow_file_create=0 --bsrange=4k-128k --size=16m --iodepth=16 --verify_backlog=64
await_load_on "$CONTROLLER"
kill_target
serve_config
defer stop "$LOAD" # before the target stops, or fio would wait for it
await_load_on "$CONTROLLER"

cat "$WORK/new.psk" >>"$WORK/host.psk"
reload_until 'TLS keys changed'
nvme reset "/dev/$CONTROLLER"
await_load_on "$CONTROLLER"
expect "the key in use while both are valid" "$(key_in_use)" "$(sha256sum <"$WORK/old.psk" | cut -c 1-8)"
insert_key "$WORK/new.psk" "$NQN"
revoke_key "$old"
nvme reset "/dev/$CONTROLLER"
await_load_on "$CONTROLLER"
cp "$WORK/new.psk" "$WORK/host.psk"
reload_until 'TLS keys changed'
nvme reset "/dev/$CONTROLLER"
await_load_on "$CONTROLLER"
end_load
expect "the key in use after the change" "$(key_in_use)" "$(sha256sum <"$WORK/new.psk" | cut -c 1-8)"
detach
stop_target
if kernel_log | grep -E 'I/O error|WARNING:|BUG:'; then fail "the host saw an error"; fi
if cut -d : -f 3 "$WORK"/*.psk | grep -Ff - "$OUT/$SCENARIO.target.log" "$WORK/serve.out" "$WORK/status.json"; then
  fail "a key was shown"
fi
