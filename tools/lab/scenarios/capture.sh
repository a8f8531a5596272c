# shellcheck shell=bash
# tshark decodes NVMe/TCP and iWARP, from our target, our initiator and Linux's host, and finds nothing wrong.
need_iwarp
pcap=$OUT/capture.pcap
serve --rdma-provider soft --listen "nvme+tcp://$ADDRESS" --listen "nvme+rdma://$IWARP_ADDRESS" --pool-size 64M ram:16M
tcpdump -Z root -i lo -B 65536 -w "$WORK/capture.pcap" "port $PORT and (host $ADDRESS or host $IWARP_ADDRESS)" 2>"$WORK/tcpdump.log" 3>&- &
capture=$!
defer stop "$capture"
await 60 grep -q listening "$WORK/tcpdump.log"

for link in "tcp $ADDRESS --hdr-digest --data-digest" "rdma $IWARP_ADDRESS"; do
  read -ra arguments <<<"$link"
  attach "${arguments[@]}" --keep-alive-tmo 1200
  fio_verify capture --bsrange=512-128k --size=1m --iodepth=4
  detach
done
load=(--force --rw=randwrite --size=1m --iodepth=4 --verify=crc32c)
blockwire bench --header-digest --data-digest --filename="nvme+tcp://$ADDRESS" --bs=32k "${load[@]}"
blockwire bench --rdma-provider soft --filename="nvme+rdma://$IWARP_ADDRESS" --bs=128k "${load[@]}"
stop_target
stop "$capture"
grep -x '0 packets dropped by kernel' "$WORK/tcpdump.log"
cp "$WORK/capture.pcap" "$pcap"

# tshark finds iWARP by a heuristic, which must run before the port is looked at. Other heuristics are disabled, because
# they would claim these streams.
mapfile -t rivals < <(tshark -G heuristic-decodes 2>/dev/null | awk '$1 == "tcp" && $2 != "iwarp_mpa" && $2 != "nvme-tcp" { print $2 }')
tshark -n -r "$pcap" "${rivals[@]/#/--disable-protocol=}" -o tcp.try_heuristic_first:TRUE -o tcp.reassemble_out_of_order:TRUE \
  -o nvme-tcp.check_hdgst:TRUE -o nvme-tcp.check_ddgst:TRUE -V >"$WORK/decoded" 2>"$WORK/tshark.log"
count() {
  grep -cE "$1" "$WORK/decoded" || true
}
for kind in ICReq ICResp CapsuleCommand CapsuleResponse H2CData C2HData 'Ready To Transfer'; do
  (($(count "Pdu Type: $kind") > 0)) || fail "tshark saw no NVMe/TCP $kind"
done
for kind in Write 'Read Request' 'Read Response' Send 'Send with Invalidate'; do
  (($(count "OpCode: $kind \(") > 0)) || fail "tshark saw no RDMAP $kind"
done
expect "the number of malformed packets and bad checksums" "$(count 'Malformed|Bad CRC32|Digest Status: Bad')" 0
report "$(count 'Pdu Type: ') NVMe/TCP PDUs with $(count 'Digest Status: Good') correct digests, $(count 'Good CRC32') iWARP frames with a good CRC"
