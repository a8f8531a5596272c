# shellcheck shell=bash
# `nvme connect-all` at one of three Ceph gateways follows its referrals, and gets a path through each.
"$ROOT/tools/ceph/cluster" start "$WORK/ceph" 3>&-
defer "$ROOT/tools/ceph/cluster" stop "$WORK/ceph"
export CEPH_CONF=$WORK/ceph/ceph.conf CEPH_ARGS='--id gateway --client-mount-timeout 60'
rbd create disk --size 32M
modprobe nvme-tcp
for listener in "$ADDRESS:$PORT" "$SECOND_ADDRESS:$PORT" 0.0.0.0:4430; do
  start_target "$ROOT/blockwire" serve --no-warm-up --state-dir "$WORK/$listener" --pool-size 64M --allow-any-host \
    --listen "nvme+tcp://$listener" rbd:rbd/disk
done
defer nvme disconnect -n "$NQN"

refers_to() {
  [[ $(nvme discover -t tcp -a "$ADDRESS" -s "$PORT" "${HOST[@]}" -o json |
    jq -r '.records[] | select(.subtype | test("referral")) | "\(.traddr):\(.trsvcid)"' | sort | xargs) == "$*" ]]
}
# The guest is so slow that a gateway may be ready before its image is open.
has_three_paths() {
  nvme connect-all -t tcp -a "$ADDRESS" -s "$PORT" "${HOST[@]}" --nr-io-queues 1 --keep-alive-tmo 60
  (($(find "$(subsystem)/" -maxdepth 1 -regex '.*/nvme[0-9]+' | wc -l) == 3))
}
await 120 refers_to "$SECOND_ADDRESS:$PORT" "$ADDRESS:4430"
await 120 has_three_paths
await 60 find_disk 1
expect "the count of controllers, those for discovery included" "$(find /sys/class/nvme/ -mindepth 1 -maxdepth 1 | wc -l)" 3
fio_verify referred --bs=16k --size=1m --iodepth=4
detach
stop_target
await 60 refers_to "$SECOND_ADDRESS:$PORT"
