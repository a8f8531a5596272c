# shellcheck shell=bash
# What the races share. A scenario sets disks[ENTRANT], and pids[ENTRANT] for those that can be frozen.
MIB=64
declare -A disks pids

# The load and the targets each have a CPU of the device's node. The kernel's targets work wherever it likes.
node=$(cat /sys/class/infiniband/*/device/numa_node 2>/dev/null | head -n 1 || true)
cpus=$(lscpu --parse=CPU,NODE | awk -F, -v node="${node:--1}" '!/^#/ && (node < 0 || $2 == node) { print $1 }')
load_cpu=$(head -n 1 <<<"$cpus") target_cpu=$(tail -n 1 <<<"$cpus")

# start_ours ADDRESS: without the options that the other scenarios trade speed for a quick start with.
start_ours() {
  BLOCKWIRE_JAVA_OPTS=${EMULATED:+-XX:UseAVX=0} start_target taskset -c "$target_cpu" "$ROOT/blockwire" serve \
    --state-dir "$WORK/state" --allow-any-host --listen "$1" "ram:${MIB}M"
  pids[ours]=$TARGET_PID
}

# fill ENTRANT: its disk is $DISK.
fill() {
  disks[$1]=$DISK
  fio_verify fill --bs=128k --size="${MIB}m" --do_verify=0
}

# run ENTRANT DEPTH SECONDS: prints its IOPS.
run() {
  local pid=${pids[$1]:-}
  [[ -z $pid ]] || kill -CONT "$pid"
  taskset -c "$load_cpu" fio --name=race --filename="${disks[$1]}" --allow_file_create=0 --direct=1 --ioengine=libaio \
    --rw=randread --bs=4k --iodepth="$2" --runtime="$3" --time_based --norandommap --minimal | cut -d ';' -f 8
  [[ -z $pid ]] || kill -STOP "$pid"
}

# warm_up DEPTH READS: the JVM compiles by the count of calls, and the guest's speed varies threefold.
warm_up() {
  local reads=0 turn
  for ((turn = 0; turn < 30 && reads < $2; turn++)); do
    reads=$((reads + 15 * $(run ours "$1" 15)))
  done
}

# race ENTRANT...: writes a line of depth, entrant and IOPS for each run.
race() {
  local entrants=("$@") depth round turn entrant iops
  defer kill -CONT "${pids[@]}"
  kill -STOP "${pids[@]}"
  for depth in 32 1; do
    warm_up "$depth" $((depth == 1 ? 20000 : 400000))
    for ((round = 0; round < LAB_PAIRS; round++)); do
      for turn in "${!entrants[@]}"; do
        entrant=${entrants[(round + turn) % ${#entrants[@]}]}
        iops=$(run "${entrant%-again}" "$depth" "$LAB_SECONDS")
        echo "$depth $entrant $iops" >>"$OUT/race.runs"
      done
    done
  done
}
