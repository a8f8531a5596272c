# shellcheck shell=bash
# Functions that run a Kubernetes cluster of one machine, with RBAC, at ADDRESS. Only for a guest or for namespaces.

# shellcheck disable=SC2034 # the scenarios read it
CHART=$ROOT/tools/csi/chart
# There is no kube-proxy, so the apiserver itself has the address of its Service.
SERVICE_ADDRESS=198.51.100.1

# start_program NAME COMMAND...: runs it until the scenario ends.
start_program() {
  "${@:2}" >>"$OUT/$SCENARIO.$1.log" 2>&1 3>&- &
  disown $!
  defer kill -9 $!
}

# write_kubeconfig FILE TOKEN
write_kubeconfig() {
  jq -n --arg server "https://$ADDRESS" --arg ca "$WORK/certs/apiserver.crt" --arg token "$2" '{apiVersion: "v1",
    kind: "Config", "current-context": "lab", contexts: [{name: "lab", context: {cluster: "lab", user: "lab"}}],
    clusters: [{name: "lab", cluster: {server: $server, "certificate-authority": $ca}}],
    users: [{name: "lab", user: {token: $token}}]}' >"$1"
  chmod 600 "$1"
}

start_apiserver() {
  export PATH=$PATH:$CACHE/kubernetes/bin KUBECONFIG=$WORK/kubeconfig HOME=$WORK
  ip address add "$SERVICE_ADDRESS/32" dev lo && defer ip address del "$SERVICE_ADDRESS/32" dev lo
  openssl ecparam -name prime256v1 -genkey -noout -out "$WORK/accounts.key"
  echo 'admin,admin,1,system:masters' >"$WORK/tokens"
  start_program etcd etcd --data-dir "$WORK/etcd" --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
  start_program apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$ADDRESS" \
    --secure-port 443 --cert-dir "$WORK/certs" --token-auth-file "$WORK/tokens" --authorization-mode RBAC \
    --service-account-key-file "$WORK/accounts.key" --service-account-signing-key-file "$WORK/accounts.key" \
    --service-account-issuer https://localhost --service-cluster-ip-range "$SERVICE_ADDRESS/24" --allow-privileged \
    --kubelet-preferred-address-types InternalIP
  write_kubeconfig "$KUBECONFIG" admin
  await 120 curl -skf -H 'Authorization: Bearer admin' "https://$ADDRESS/readyz"
  kubectl create namespace blockwire
}

# start_controller_manager CONTROLLER...: runs the controllers of volumes, and these.
start_controller_manager() {
  local controllers=(persistentvolume-{binder,attach-detach,protection,expander} persistentvolumeclaim-protection
    volumeattributesclass-protection serviceaccount "$@")
  start_program controller-manager kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false \
    --flex-volume-plugin-dir "$WORK/flex" --root-ca-file "$WORK/certs/apiserver.crt" --kube-api-qps 200 \
    --kube-api-burst 400 --controllers "$(printf '%s-controller\n' "${controllers[@]}" | paste -sd,)"
}

install_snapshot_api() {
  kubectl apply -f "$LAB_CSI_TOOLS/crd"
  kubectl wait --for condition=established crd --all --timeout 5m
  start_program snapshot-controller "$LAB_CSI_TOOLS/snapshot-controller" --kubeconfig "$KUBECONFIG"
}

# start_containerd SNAPSHOTTER IMAGE-FILE...
start_containerd() {
  local image
  export CONTAINERD_ADDRESS=$WORK/containerd.sock CONTAINERD_NAMESPACE=k8s.io CONTAINERD_SNAPSHOTTER=$1
  cat >"$WORK/containerd.toml" <<TOML
version = 2
root = "$WORK/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "$CONTAINERD_ADDRESS"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:lab"
disable_apparmor = true
containerd.snapshotter = "$1"
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$WORK/cni" }
TOML
  start_program containerd containerd --config "$WORK/containerd.toml"
  await 60 test -S "$CONTAINERD_ADDRESS"
  for image in "${@:2}"; do ctr --connect-timeout 2m images import "$image"; done
}

# start_kubelet DNS-NAME: makes this machine the node n1, with a network for pods, in which DNS-NAME resolves to ADDRESS.
start_kubelet() {
  modprobe -a bridge veth loop
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  for folder in /var/lib/kubelet /var/lib/cni /var/log/pods; do mount_at tmpfs "$folder" -t tmpfs; done
  mount --make-rshared /
  mkdir -p "$WORK/cni"
  jq -n '{cniVersion: "0.4.0", name: "lab", plugins: [{type: "bridge", bridge: "pods", isDefaultGateway: true,
    ipam: {type: "host-local", subnet: "203.0.113.0/24"}}]}' >"$WORK/cni/lab.conflist"
  start_containerd overlayfs "$ROOT"/tools/target/dist/*.oci.tar "$OUT"/images/*.oci.tar
  start_program dns dnsmasq --keep-in-foreground --conf-file --no-resolv --no-hosts --local=/#/ --pid-file \
    --bind-interfaces --listen-address "$ADDRESS" --host-record "$1.cluster.local,$ADDRESS"
  cat >"$WORK/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $ADDRESS
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix://$CONTAINERD_ADDRESS
runtimeRequestTimeout: 10m
clusterDNS: [$ADDRESS]
clusterDomain: cluster.local
resolvConf: ""
failSwapOn: false
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {}
YAML
  defer remove_containers
  start_program kubelet kubelet --config "$WORK/kubelet.yaml" --kubeconfig "$KUBECONFIG" --hostname-override n1 --node-ip "$ADDRESS"
  start_program scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false
}

remove_containers() {
  cp -rL /var/log/pods "$OUT/$SCENARIO.pods"
  kubectl get events --all-namespaces >"$OUT/$SCENARIO.events.log"
  ctr tasks list --quiet | timeout 60 xargs ctr tasks delete --force
}

# claim NAME SIZE [SPEC-FIELDS]: prints a PersistentVolumeClaim, by default of the chart's StorageClass.
claim() {
  jq -cn --arg name "$1" --arg size "$2" '{apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: {name: $name},
    spec: ({storageClassName: "blockwire", accessModes: ["ReadWriteOnce"], resources: {requests: {storage: $size}}} + {'"${3:-}"'})}'
}

# await_field OBJECT JSONPATH VALUE
await_field() {
  kubectl wait "$1" --for "jsonpath={$2}=$3" --timeout $((120 * TIMEOUT_FACTOR))s
}

# take_snapshot NAME CLAIM
take_snapshot() {
  kubectl create -f - <<<"---
    {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: $1},
    spec: {volumeSnapshotClassName: blockwire, source: {persistentVolumeClaimName: $2}}}"
  await_field "volumesnapshot/$1" .status.readyToUse true
}

# has_none KIND,KIND...
has_none() {
  [[ -z $(kubectl get "$1" --all-namespaces -o name || echo failed) ]]
}
