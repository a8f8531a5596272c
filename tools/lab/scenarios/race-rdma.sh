# shellcheck shell=bash
# The runs of `tools/benchmarks/race rdma`: 4 KiB reads by Linux's host from Blockwire, nvmet and, with LAB_SPDK, SPDK.
SPDK_NQN=nqn.2026-12.io.blockwire:lab-spdk
SPDK_PORT=4422
# shellcheck source=../lib/race.sh
source "$ROOT/tools/lab/lib/race.sh"

# enter NAME NQN PORT: attaches and fills the first namespace. A stopped target answers no keep-alive, hence the long
# timeout.
enter() {
  NQN=$2 PORT=$3 attached='' attach rdma "$ADDRESS" --keep-alive-tmo 7200
  fill "$1"
}

start_spdk() {
  jq -n --arg nqn "$SPDK_NQN" --arg address "$ADDRESS" --arg port "$SPDK_PORT" --argjson blocks $((MIB * 2048)) '{subsystems: [
    {subsystem: "bdev", config: [{method: "bdev_malloc_create", params: {name: "volume", num_blocks: $blocks, block_size: 512}}]},
    {subsystem: "nvmf", config: [
      {method: "nvmf_create_transport", params: {trtype: "RDMA"}},
      {method: "nvmf_create_subsystem", params: {nqn: $nqn, allow_any_host: true}},
      {method: "nvmf_subsystem_add_ns", params: {nqn: $nqn, namespace: {bdev_name: "volume"}}},
      {method: "nvmf_subsystem_add_listener", params: {nqn: $nqn,
        listen_address: {trtype: "RDMA", adrfam: "IPv4", traddr: $address, trsvcid: $port}}}]}]}' >"$WORK/spdk.json"
  if [[ -n $EMULATED ]]; then
    echo 1024 >/proc/sys/vm/nr_hugepages
    mkdir -p /dev/hugepages && mount -t hugetlbfs huge /dev/hugepages
  fi
  "$LAB_SPDK/build/bin/nvmf_tgt" --json "$WORK/spdk.json" -m "[$target_cpu]" --no-pci --no-rpc-server >"$OUT/spdk.log" 2>&1 3>&- &
  pids[SPDK]=$!
  defer stop "${pids[SPDK]}"
  await 120 grep -q 'Target Listening' "$OUT/spdk.log"
}

start_ours "nvme+rdma://$ADDRESS"
enter ours "$NQN" "$PORT"

make_disk race "$MIB"
NVMET_DISK=/dev/bw-race start_nvmet rdma "$ADDRESS"
enter nvmet "$NVMET_NQN" "$NVMET_PORT"
contenders=(ours nvmet nvmet-again)
if [[ -n $LAB_SPDK ]]; then
  start_spdk
  enter SPDK "$SPDK_NQN" "$SPDK_PORT"
  contenders+=(SPDK SPDK-again)
fi
race "${contenders[@]}"
