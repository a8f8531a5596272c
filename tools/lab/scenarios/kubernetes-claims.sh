# shellcheck shell=bash
# With the real sidecars, a claim is bound, grown, limited, snapshotted, restored and cloned; 200 leave nothing behind.
# The sidecars are plain processes, with the options and the service account that the chart gives them.
start_apiserver
start_controller_manager
install_snapshot_api
serve_storage "nvme+tcp://$ADDRESS"
start_controller
helm install blockwire "$CHART" -n blockwire --set 'cluster=lab,api.urls={https://127.0.0.1},controller.healthMonitor=true'
write_kubeconfig "$WORK/sidecars" "$(kubectl -n blockwire create token blockwire-controller)"

start_sidecars() {
  local sidecar
  while read -ra sidecar; do
    start_program "${sidecar[0]}" "$LAB_CSI_TOOLS/${sidecar[0]}" "${sidecar[@]:1}" --csi-address "$WORK/controller.sock" \
      --kubeconfig "$WORK/sidecars" --leader-election-namespace blockwire
  done < <(kubectl -n blockwire get deployment blockwire-controller -o json |
    jq -r '.spec.template.spec.containers[1:][] | [.name, .args[]] | join(" ")')
}
start_sidecars

volume_of() {
  echo "lab.$(kubectl get pvc "$1" -o jsonpath='{.spec.volumeName}')"
}

# field CLAIM JQ-FILTER: prints what the target knows of the claim's volume.
field() {
  api "volumes/$(volume_of "$1")" | jq -rc "$2"
}

bind_claim() {
  claim "$@" | kubectl create -f -
  await_field "pvc/$1" .status.phase Bound
}

has_event() {
  kubectl get events --field-selector "involvedObject.name=$1" -o jsonpath='{.items[*].message}' | grep -F -- "$2"
}

has_data() {
  cmp -n 1M "$WORK/data" "$(field "$1" .source)"
}

bind_claim db 64Mi 'volumeMode: "Block"'
# The attacher needs only a CSINode. Our initiator then stands in for the node's kernel.
kubectl create -f - <<YAML
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1}, spec: {drivers: [{name: csi.blockwire.io, nodeID: "node:n1"}]}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: slow}, driverName: csi.blockwire.io,
  parameters: {iops: "500", bandwidth: 20Mi}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: wrong}, provisioner: csi.blockwire.io, parameters: {storage: fast}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: db}, spec: {attacher: csi.blockwire.io, nodeName: n1,
  source: {persistentVolumeName: $(volume_of db | cut -d. -f2)}}}
YAML
await_field volumeattachment/db .status.attached true
head -c 1M /dev/urandom >"$WORK/data"
blockwire copy "$WORK/data" "nvme+tcp://$ADDRESS/$(field db .identifiers.nqn)" \
  --host-nqn "$(kubectl get volumeattachment db -o jsonpath='{.status.attachmentMetadata.hostNqn}')"
kubectl delete volumeattachment db
expect "the hosts after the detachment" "$(field db .hosts)" '[]'

kubectl patch pvc db -p '{"spec": {"resources": {"requests": {"storage": "128Mi"}}}}'
await_field pvc/db .status.capacity.storage 128Mi
expect "the size" "$(field db .size_bytes)" $((128 << 20))
kubectl patch pvc db -p '{"spec": {"volumeAttributesClassName": "slow"}}'
await_field pvc/db .status.currentVolumeAttributesClassName slow
expect "the limits" "$(field db .limits)" '{"iops":500,"bandwidth":20971520}'

take_snapshot monday db
bind_claim clone 128Mi 'volumeMode: "Block", dataSource: {kind: "PersistentVolumeClaim", name: "db"}'
has_data clone
volume=$(kubectl get pvc db -o jsonpath='{.spec.volumeName}')
kubectl delete pvc db
kubectl wait --for delete "pv/$volume" --timeout 2m
bind_claim restored 256Mi 'volumeMode: "Block", volumeAttributesClassName: "slow",
  dataSource: {apiGroup: "snapshot.storage.k8s.io", kind: "VolumeSnapshot", name: "monday"}'
has_data restored
expect "the restored volume" "$(field restored '[.size_bytes, .limits.iops]')" "[$((256 << 20)),500]"

claim wrong 1Gi 'storageClassName: "wrong"' | kubectl create -f -
claim shared 1Gi 'accessModes: ["ReadWriteMany"]' | kubectl create -f -
await 60 has_event wrong "the target has no storage 'fast'"
await 60 has_event shared 'ReadWriteMany needs volumeMode: Block'
truncate -s 1M "$(field clone .source)"
await 150 has_event clone 'its image was truncated'
kubectl delete pvc,volumesnapshot --all

has_volumes() {
  (($(api volumes | jq '.volumes | length') >= $1))
}

# Deletes all claims with one request, and waits until the target has nothing left.
delete_all() {
  kubectl delete --raw /api/v1/namespaces/default/persistentvolumeclaims >/dev/null
  await 200 has_none pvc,pv,volumesnapshotcontents
  await 60 is_empty
}

is_empty() {
  [[ -z $(ls "$WORK/volumes") && -z $(find "$WORK/state" -name '*.record') ]]
}

for i in {1..200}; do claim "many-$i" 1Gi; done >"$WORK/many.json"
start=$SECONDS
kubectl create -f "$WORK/many.json" >/dev/null
await 200 has_volumes 200
made=$((SECONDS - start))
delete_all
report "200 claims got their volumes in $made s, and were gone $((SECONDS - start - made)) s later"

# The claims are deleted while their volumes are still being made.
kubectl create -f "$WORK/many.json" >/dev/null
delete_all

# The driver is killed while it makes volumes, and while it deletes them. The sidecars end with it.
restart_driver() {
  kill -9 "$DRIVER_PID"
  wait "$DRIVER_PID" || true
  start_controller
  start_sidecars
}

has_bound() {
  (($(kubectl get pvc --no-headers | grep -c Bound) == $1))
}

has_fewer_volumes() {
  ! has_volumes "$1"
}
kubectl create -f "$WORK/many.json" >/dev/null &
creating=$!
await 60 has_volumes 20
restart_driver
wait "$creating"
await 200 has_bound 200
expect "the count of volumes" "$(api volumes | jq '.volumes | length')" 200
kubectl delete --raw /api/v1/namespaces/default/persistentvolumeclaims >/dev/null
await 60 has_fewer_volumes 180
restart_driver
delete_all
if grep 'is forbidden: User' "$OUT/$SCENARIO".csi-*.log; then fail "a sidecar lacks a right"; fi
