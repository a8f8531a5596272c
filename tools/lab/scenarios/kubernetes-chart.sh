# shellcheck shell=bash
# An apiserver accepts the Helm chart, and containerd runs both images, with the configuration that the chart makes.
start_apiserver
inside=(--set target.node=n1)
outside=(--set 'cluster=prod,api.urls={https://192.0.2.7,https://192.0.2.8},storageClass.secret=keys,node.tlshd=true'
  --set 'controller.healthMonitor=true,storageClass.parameters.ioQueues=2')
helm lint --strict "$CHART" "${inside[@]}"
helm lint --strict "$CHART" "${outside[@]}"
refuses 'set target.node' helm template "$CHART"
refuses 'tranport' helm template "$CHART" "${inside[@]}" --set storageClass.parameters.tranport=tcp
refuses 'target.rdma' helm template "$CHART" "${inside[@]}" --set storageClass.parameters.transport=RDMA

# The real CRD is in no package. This one has the fields that the chart sets, and no others.
kubectl create -f - <<YAML
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: volumesnapshotclasses.snapshot.storage.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: snapshot.storage.k8s.io
  scope: Cluster
  names: {kind: VolumeSnapshotClass, plural: volumesnapshotclasses}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {driver: {type: string}, deletionPolicy: {type: string}}}}
YAML
await 30 kubectl get volumesnapshotclasses
helm template blockwire "$CHART" -n blockwire "${outside[@]}" -a snapshot.storage.k8s.io/v1 |
  kubectl apply --dry-run=server --validate=strict -f -

# secret KEY: prints a value of the Secret that the chart has made.
secret() {
  kubectl -n blockwire get secret blockwire-target -o json | jq -r --arg key "$1" '.data[$key] | @base64d'
}
helm install blockwire "$CHART" -n blockwire "${inside[@]}"
token=$(secret token)
helm upgrade blockwire "$CHART" -n blockwire "${inside[@]}"
[[ $(secret token) == "$token" ]] || fail "an upgrade has changed the token"
refuses 'must not change' helm upgrade blockwire "$CHART" -n blockwire --reuse-values --set cluster=other
expect "the classes" "$(kubectl get storageclass,volumesnapshotclass -o jsonpath='{.items[*].metadata.name}')" 'blockwire blockwire'
expect "the controller's right to read Secrets" \
  "$(kubectl auth can-i get secrets -n blockwire --as system:serviceaccount:blockwire:blockwire-controller || true)" no
# The controller's pod meets Kubernetes' strictest profile.
kubectl label namespace default pod-security.kubernetes.io/warn=restricted
kubectl -n blockwire get deployment blockwire-controller -o json | jq '.metadata = {name: "strict"}' |
  kubectl create --dry-run=server --warnings-as-errors -f -

start_containerd native "$ROOT"/tools/target/dist/*.oci.tar
mkdir "$WORK"/{api,config,csi,data,tmp}
for key in token ca.crt api.key; do (umask 077 && secret "$key" >"$WORK/api/$key"); done
kubectl -n blockwire get configmap blockwire-target -o json | jq -r '.data[]' >"$WORK/config/blockwire.toml"
printf '127.0.0.1 localhost\n%s blockwire-target.blockwire.svc\n' "$ADDRESS" >"$WORK/hosts"
mount --bind "$WORK/hosts" /etc/hosts
mounts=()
for folder in api config csi data tmp; do mounts+=(--mount "type=bind,src=$WORK/$folder,dst=/$folder,options=rbind"); done

# run_container DEPLOYMENT: runs its first container, with the image's entry point and the chart's arguments.
run_container() {
  local container image command
  container=$(kubectl -n blockwire get deployment "blockwire-$1" -o json | jq '.spec.template.spec.containers[0]')
  image=$(jq -r .image <<<"$container")
  mapfile -t command < <(entry_point "$image" && jq -r '.args[]' <<<"$container")
  start_program "$1" ctr run --rm --net-host --read-only --cgroup '' --cpu-shares 0 --env XDG_STATE_HOME=/data "${mounts[@]}" \
    "$image" "$1" "${command[@]}"
}

entry_point() {
  local manifest
  manifest=$(ctr images list "name==$1" | awk 'NR == 2 { print $3 }')
  ctr content get "$(ctr content get "$manifest" | jq -r .config.digest)" | jq -r '.config.Entrypoint[]'
}

run_container target
await 60 grep -qx ready "$OUT/$SCENARIO.target.log"
run_container controller
await 60 test -S "$WORK/csi/csi.sock"
ln -s csi/csi.sock "$WORK/controller.sock"
csi CreateVolume "\"name\": \"db\", \"volume_capabilities\": [$EXT4]"
expect "the published path" "$(csi ControllerPublishVolume "\"volume_id\": \"local.db\", \"node_id\": \"node:n1\",
  \"volume_capability\": $EXT4" | jq -r .publishContext.addresses)" "nvme+tcp://$ADDRESS:4420"
ctr tasks exec --exec-id list target blockwire volume list | grep local.db
for program in 'nvme version' 'mkfs.ext4 -V' 'mkfs.xfs -V' 'xfs_growfs -V' 'blkid -V' 'mount -V' 'dmesg -V' 'modprobe -V' 'tlshd --version'; do
  # shellcheck disable=SC2086 # it has two words
  ctr tasks exec --exec-id "${program% *}" controller $program
done
if grep -E 'WARN|ERROR|Exception' "$OUT/$SCENARIO".{target,controller}.log; then fail "a container has logged a warning"; fi
report "the chart installs; both images run, and the driver's container made a volume in the target's"
