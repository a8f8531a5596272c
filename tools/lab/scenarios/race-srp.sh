# shellcheck shell=bash
# The runs of `tools/benchmarks/race srp`: 4 KiB reads by ib_srp, from Blockwire and from ib_srpt.
# shellcheck source=../lib/race.sh
source "$ROOT/tools/lab/lib/race.sh"

make_disk race "$MIB"
start_srpt $((SRP_PORT + 1)) /dev/bw-race
start_ours "srp://$ADDRESS:$SRP_PORT"
srp_log_in "$(srp_line)"
fill ours
srp_log_in "$SRPT_LINE"
fill ib_srpt
race ours ib_srpt ib_srpt-again
