# shellcheck shell=bash
# Functions for the race-* benchmarks. A scenario sets disks[NAME] for each target that it compares, and pids[NAME] for
# each target that is a process, which is stopped while another is measured.
MIB=64
declare -A disks pids

# The load and the targets each get one CPU of the device's NUMA node. The kernel's targets are not pinned.
node=$(cat /sys/class/infiniband/*/device/numa_node 2>/dev/null | head -n 1 || true)
cpus=$(lscpu --parse=CPU,NODE | awk -F, -v node="${node:--1}" '!/^#/ && (node < 0 || $2 == node) { print $1 }')
load_cpu=$(head -n 1 <<<"$cpus") target_cpu=$(tail -n 1 <<<"$cpus")

# start_ours ADDRESS: starts Blockwire without the other scenarios' JVM options, which trade speed for a quick start.
start_ours() {
  BLOCKWIRE_JAVA_OPTS=${EMULATED:+-XX:UseAVX=0} start_target taskset -c "$target_cpu" "$ROOT/blockwire" serve \
    --state-dir "$WORK/state" --allow-any-host --listen "$1" "ram:${MIB}M"
  pids[ours]=$TARGET_PID
}

# fill NAME: records $DISK as that target's disk, and writes all of it.
fill() {
  disks[$1]=$DISK
  fio_verify fill --bs=128k --size="${MIB}m" --do_verify=0
}

# run NAME DEPTH SECONDS: runs random reads against that target, and prints the IOPS.
run() {
  local pid=${pids[$1]:-}
  [[ -z $pid ]] || kill -CONT "$pid"
  taskset -c "$load_cpu" fio --name=race --filename="${disks[$1]}" --allow_file_create=0 --direct=1 --ioengine=libaio \
    --rw=randread --bs=4k --iodepth="$2" --runtime="$3" --time_based --norandommap --minimal | cut -d ';' -f 8
  [[ -z $pid ]] || kill -STOP "$pid"
}

# warm_up DEPTH READS: runs a number of reads, not a time: the JVM compiles by call counts, and the guest's speed varies
# threefold.
warm_up() {
  local reads=0 turn
  for ((turn = 0; turn < 30 && reads < $2; turn++)); do
    reads=$((reads + 15 * $(run ours "$1" 15)))
  done
}

# race NAME...: measures the targets in rotating order, and writes a line of depth, name and IOPS for each run.
race() {
  local contenders=("$@") depth round turn contender iops
  defer kill -CONT "${pids[@]}"
  kill -STOP "${pids[@]}"
  for depth in 32 1; do
    warm_up "$depth" $((depth == 1 ? 20000 : 400000))
    for ((round = 0; round < LAB_PAIRS; round++)); do
      for turn in "${!contenders[@]}"; do
        contender=${contenders[(round + turn) % ${#contenders[@]}]}
        iops=$(run "${contender%-again}" "$depth" "$LAB_SECONDS")
        echo "$depth $contender $iops" >>"$OUT/race.runs"
      done
    done
  done
}
