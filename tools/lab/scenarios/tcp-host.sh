# shellcheck shell=bash
# Linux's nvme-tcp host: the checks of rdma-host, with digests off and on, and IPv6 on a wildcard listener.
serve --listen "nvme+tcp://$ADDRESS" ram:128M
check_nvme_host tcp "$ADDRESS"
check_nvme_host tcp "$ADDRESS" --hdr-digest --data-digest
attach tcp "$ADDRESS" --keep-alive-tmo 1200 --hdr-digest --disable-sqflow
fio_verify no-flow-control --bsrange=512-256k --size=8m --iodepth=16
take_status
expect "the digests in use" "$(figure '[.connections[] | [.header_digest, .data_digest]] | unique')" '[[1,0]]'
detach
stop_target

serve --listen 'nvme+tcp://[::]' --pool-size 64M ram:16M
expect "the address that discovery names" \
  "$(nvme discover -t tcp -a ::1 -s "$PORT" "${HOST[@]}" -o json | jq -r '.records[0] | "\(.adrfam) \(.traddr)"' | xargs)" 'ipv6 ::1'
attach tcp ::1 --keep-alive-tmo 1200
fio_verify ipv6 --bs=64k --size=4m --iodepth=4
detach
stop_target
expect_quiet_kernel
