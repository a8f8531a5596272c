# shellcheck shell=bash
# Functions that run the CSI driver as plain processes, and call it with grpcurl as Kubernetes would.

EXT4='{"mount": {"fs_type": "ext4"}, "access_mode": {"mode": "SINGLE_NODE_WRITER"}}'
# shellcheck disable=SC2034 # the scenarios read these
XFS=${EXT4/ext4/xfs} RAW='{"block": {}, "access_mode": {"mode": "SINGLE_NODE_WRITER"}}'
SECRETS='{}'
declare -A CAPABILITY CONTEXT PUBLICATION

# serve_storage LISTENER...: starts our target with a folder storage, and with its API on loopback.
serve_storage() {
  (
    umask 077
    openssl req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=blockwire -addext subjectAltName=IP:127.0.0.1 \
      -keyout "$WORK/api.key" -out "$WORK/api.crt"
    openssl rand -hex 32 >"$WORK/token"
  )
  printf '%s\n' "listen = [$(printf "'%s', " "$@")]" "storage.default.source = 'volumes'" '[api]' \
    "listen = 'https://127.0.0.1:9421'" "certificate = 'api.crt'" "key = 'api.key'" \
    "token.lab = { file = 'token', storages = ['default'] }" >"$WORK/blockwire.toml"
  serve_config
}

# api PATH: prints the target's answer to a GET.
api() {
  curl -sf --unix-socket "$WORK/state/control" "http://localhost/v1/$1"
}

# start_driver controller|node OPTION...: sets DRIVER_PID.
start_driver() {
  local options
  read -ra options <<<"${BLOCKWIRE_JAVA_OPTS:-}"
  rm -f "$WORK/$1.sock"
  "$BLOCKWIRE_JAVA_HOME/bin/java" -XX:+UseSerialGC --sun-misc-unsafe-memory-access=allow "${options[@]}" \
    -jar "$ROOT/tools/csi/target/blockwire-csi.jar" "$@" --endpoint "$WORK/$1.sock" >>"$OUT/$SCENARIO.$1.log" 2>&1 3>&- &
  DRIVER_PID=$!
  defer stop "$DRIVER_PID"
}

start_controller() {
  start_driver controller --cluster lab --api https://127.0.0.1 --token-file "$WORK/token" --ca-file "$WORK/api.crt"
}

# Starts the node plugin, whose programs can be replaced by files in WORK/bin, and waits for both parts of the driver.
start_node() {
  PATH=$WORK/bin:$PATH start_driver node --node-name a
  await 60 test -S "$WORK/node.sock" -a -S "$WORK/controller.sock"
  await 60 csi ListVolumes '' # under emulation, the first TLS handshake with the API may time out
}

# csi METHOD JSON-FIELDS: prints the response.
csi() {
  local service=Controller
  [[ $1 != Node* ]] || service=Node
  "$CACHE/kubernetes/bin/grpcurl" -plaintext -connect-timeout 60 -import-path "$ROOT/tools/csi/src/main/protobuf" \
    -proto csi.proto -d "{$2}" "unix://$WORK/${service,}.sock" "csi.v1.$service/$1"
}

# create_volume NAME MIB CAPABILITY [PARAMETERS [JSON-FIELD]]: its id is lab.NAME.
create_volume() {
  CAPABILITY[$1]=$3
  CONTEXT[$1]=$(csi CreateVolume "\"name\": \"$1\", \"capacity_range\": {\"required_bytes\": $(($2 << 20))},
    \"volume_capabilities\": [$3], \"parameters\": {${4:-}}${5:+, $5}" | jq -c .volume.volumeContext)
  defer nvme disconnect -n "nqn.2026-12.io.blockwire:lab.$1"
}

# use_as NAME CAPABILITY
use_as() {
  CAPABILITY[$1]=$2
}

# reach_at NAME HOST:PORT: gives the volume's later publications that one TCP path.
reach_at() {
  CONTEXT[$1]="{\"addresses\": \"nvme+tcp://$2\", \"ioQueues\": \"1\"}"
}

# host_of NAME: prints the host NQN of the volume's last publication.
host_of() {
  jq -r .hostNqn <<<"${PUBLICATION[$1]}"
}

# on_volume METHOD NAME [JSON-FIELDS]
on_volume() {
  csi "$1" "\"volume_id\": \"lab.$2\"${3:+, $3}"
}

# attach_volume NAME [NODE]
attach_volume() {
  PUBLICATION[$1]=$(on_volume ControllerPublishVolume "$1" "\"node_id\": \"node:${2:-a}\", \"secrets\": $SECRETS,
    \"volume_capability\": ${CAPABILITY[$1]}, \"volume_context\": ${CONTEXT[$1]}" | jq -c .publishContext)
}

detach_volume() {
  on_volume ControllerUnpublishVolume "$1" "\"node_id\": \"node:${2:-a}\""
}

staging_fields() {
  echo "\"staging_target_path\": \"$WORK/staging-$1\", \"publish_context\": ${PUBLICATION[$1]},
    \"volume_capability\": ${CAPABILITY[$1]}, \"secrets\": $SECRETS"
}

stage() {
  defer umount --lazy "$WORK/staging-$1"
  on_volume NodeStageVolume "$1" "$(staging_fields "$1")"
}

unstage() {
  on_volume NodeUnstageVolume "$1" "\"staging_target_path\": \"$WORK/staging-$1\""
}

# publish NAME [PATH [READ-ONLY]]: by default at WORK/NAME.
publish() {
  defer umount --lazy "${2:-$WORK/$1}"
  on_volume NodePublishVolume "$1" "$(staging_fields "$1"), \"target_path\": \"${2:-$WORK/$1}\", \"readonly\": ${3:-false}"
}

unpublish() {
  on_volume NodeUnpublishVolume "$1" "\"target_path\": \"${2:-$WORK/$1}\""
}

# Does all that Kubernetes does before a pod starts.
bring_up() {
  attach_volume "$1"
  stage "$1"
  publish "$1"
}

take_down() {
  unpublish "$1"
  unstage "$1"
  expect "the count of $1's controllers" "$(controllers "$1" state | wc -l)" 0
  detach_volume "$1"
}

# Detaches a mounted volume by force, as Kubernetes does when it takes the node for dead. A write must then fail instead
# of waiting for ever, and the node must be able to clean up.
check_forced_detachment() {
  bring_up "$1"
  detach_volume "$1"
  refuses 'dd: ' dd if=/dev/zero of="$WORK/$1/late" bs=4k count=1 conv=fsync
  take_down "$1"
}

# stats NAME JQ-FILTER
stats() {
  on_volume NodeGetVolumeStats "$1" "\"volume_path\": \"$WORK/$1\"" | jq -r "$2"
}

# has_condition NAME MESSAGE
has_condition() {
  [[ $(stats "$1" .volumeCondition.message) == "$2" ]]
}

# controllers NAME ATTRIBUTE: prints the attribute of each of the volume's controllers.
controllers() {
  local file
  for file in /sys/class/nvme/*/subsysnqn; do
    [[ $(cat "$file" 2>/dev/null) != *":lab.$1" ]] || cat "${file%/*}/$2"
  done
}

# has_controllers NAME ATTRIBUTE VALUES
has_controllers() {
  [[ $(controllers "$1" "$2" | xargs) == "$3" ]]
}

image_of() {
  api "volumes/lab.$1" | jq -r .source
}
