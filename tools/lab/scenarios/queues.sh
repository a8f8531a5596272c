# shellcheck shell=bash
# The send queue size that I/O QPs are granted, a full queue of 4096, and WRs per doorbell at depths 1 and 128.
serve --listen "nvme+rdma://$ADDRESS" --queue-depth 4096 ram:128M
uri=nvme+rdma://$ADDRESS/$NQN

attach rdma "$ADDRESS" --keep-alive-tmo 1200
take_status
detach
queue=$(figure '[.connections[] | select(.qid > 0)][0]')
report "an I/O QP $(jq -r '"asked for \(.asked_depth) x \(.asked_sges) and was granted \(.granted_depth) x \(.granted_sges)"' <<<"$queue")"
expect "what was asked" "$(jq -c '[.asked_depth, .asked_sges]' <<<"$queue")" '[8192,32]'
if [[ $(jq -r .device <<<"$queue") == rxe* ]]; then
  expect "whether Soft-RoCE granted it" "$(jq '.granted_depth >= 8192 and .granted_sges >= 32' <<<"$queue")" true
fi

for load in 1:8m 128:64m; do
  before=$(figure '.devices[0]')
  blockwire bench --name=doorbells --filename="$uri" --rw=randread --iodepth="${load%:*}" --size="${load#*:}"
  take_status
  report "at depth ${load%:*}, $(figure "$before as \$old | .devices[0] | (.work_requests - \$old.work_requests) /
    (.doorbells - \$old.doorbells) * 10 | round / 10") WRs per doorbell"
done

blockwire bench --name=full --filename="$uri" --rw=randwrite --iodepth=4096 --size=32m --verify=crc32c | tee "$WORK/bench.out"
if grep 'the rest waited' "$WORK/bench.out"; then fail "the target took fewer than 4096 commands"; fi
take_status
expect "the number of failed posts" "$(figure '[.devices[].failed_posts] | add')" 0
stop_target
