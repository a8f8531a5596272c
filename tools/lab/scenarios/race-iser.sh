# shellcheck shell=bash
# The runs of `tools/benchmarks/race iser`: 4 KiB reads by open-iscsi over ib_iser, from Blockwire and from LIO.
# shellcheck source=../lib/race.sh
source "$ROOT/tools/lab/lib/race.sh"

# enter NAME IQN PORT: logs in and fills the disk. Pings are off, because a stopped target would not answer them.
enter() {
  IQN=$2 ISCSI_PORT=$3 discover iser "$ADDRESS" 'node.conn[0].timeo.noop_out_interval=0' 'node.conn[0].timeo.noop_out_timeout=0'
  log_in
  fill "$1"
}

make_disk race "$MIB"
start_lio "$ADDRESS" $((ISCSI_PORT + 1)) /dev/bw-race
start_ours "iser://$ADDRESS:$ISCSI_PORT"
enter ours "$IQN" "$ISCSI_PORT"
enter LIO "$LIO_IQN" $((ISCSI_PORT + 1))
race ours LIO LIO-again
