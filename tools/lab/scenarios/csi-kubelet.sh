# shellcheck shell=bash disable=SC2016
# After one `helm install`, kubelet runs a pod on volumes over RDMA and TCP, whose data survives restarts of everything.
[[ -n $EMULATED ]] || fail "kubelet changes the settings of its machine, so this scenario runs only in the guest"
start_apiserver
start_controller_manager deployment replicaset daemonset root-ca-certificate-publisher node-lifecycle
start_kubelet blockwire-target.blockwire.svc
modprobe -a tls gcm nvme-tcp
echo $((10 * TIMEOUT_FACTOR)) >/sys/module/nvme_tcp/parameters/tls_handshake_timeout
kubectl -n blockwire create secret generic keys --from-literal "tlsKey=$(blockwire key generate tls)" \
  --from-literal "hostSecret=$(blockwire key generate dhchap)"
# The emulated CPUs are too slow for the sidecars' usual leases, and for a second replica.
helm install blockwire "$CHART" -n blockwire -f - <<YAML
target: {node: n1, folder: $WORK/target, rdma: true, options: [--no-warm-up, --pool-size=128M]}
storageClass: {secret: keys, parameters: {ioQueues: 1}}
node: {tlshd: true}
controller: {replicas: 1}
images: {javaOptions: "$BLOCKWIRE_JAVA_OPTS"}
sidecars: {repository: localhost, options: [--leader-election=false]}
YAML
kubectl create -f - <<YAML
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: rdma}, provisioner: csi.blockwire.io,
  allowVolumeExpansion: true, parameters: {transport: rdma, ioQueues: "1", csi.storage.k8s.io/fstype: xfs}}
YAML
{
  claim tcp 32Mi
  claim rdma 320Mi 'storageClassName: "rdma"'
  claim raw 8Mi 'storageClassName: "rdma", volumeMode: "Block", accessModes: ["ReadWriteOncePod"]'
} | kubectl create -f -

start_pod() {
  kubectl create -f - <<YAML
apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: app
      image: localhost/busybox:lab
      volumeMounts: [{name: tcp, mountPath: /tcp}, {name: rdma, mountPath: /rdma}]
      volumeDevices: [{name: raw, devicePath: /dev/raw}]
  volumes:
    - {name: tcp, persistentVolumeClaim: {claimName: tcp}}
    - {name: rdma, persistentVolumeClaim: {claimName: rdma}}
    - {name: raw, persistentVolumeClaim: {claimName: raw}}
YAML
  kubectl wait pod/app --for condition=Ready --timeout 15m
}

delete_pod() {
  kubectl delete pod app --timeout 10m
  await 120 has_none volumeattachments
  expect "the controllers that are left" "$(ls /sys/class/nvme)" ''
  expect "the TLS keys that are left" "$(grep ' I-.* psk .*:local\.' /proc/keys || true)" ''
}

in_pod() {
  kubectl exec app -- sh -ec "$1"
}

write_data() {
  in_pod 'for file in /tcp/data /rdma/data /dev/raw; do dd if=/dev/urandom of=$file bs=64k count=32 conv=fsync; done'
}

checksums() {
  in_pod 'for file in /tcp/data /rdma/data /dev/raw; do dd if=$file bs=64k count=32 iflag=direct | md5sum; done' | xargs
}

# pid_of PATTERN: prints the pid of the container's process whose command line matches.
pid_of() {
  local pid
  for pid in $(ctr tasks list | awk '$3 == "RUNNING" { print $2 }'); do
    if tr '\0' ' ' <"/proc/$pid/cmdline" | grep -qE "$1"; then echo "$pid"; fi
  done
}

has_states() {
  [[ $(sort -u /sys/class/nvme/*/state) == "$1" ]]
}

await 120 kubectl get serviceaccount default
start_pod
expect "the transports" "$(sort /sys/class/nvme/*/transport | xargs)" 'rdma rdma tcp'
expect "the count of controllers with TLS" "$(cat /sys/class/nvme/*/tls_key | grep -c .)" 1
write_data
written=$(checksums)
delete_pod
start_pod
expect "the data in a new pod" "$(checksums)" "$written"
report "the data survived the pod's deletion, over RDMA and over TCP with TLS"

# The pod writes while the target is dead.
kill -9 "$(pid_of 'blockwire.jar serve')"
await 60 has_states connecting
in_pod 'for folder in /tcp /rdma; do dd if=$folder/data of=$folder/copy conv=fsync; mv $folder/copy $folder/data; done'
await 120 has_states live
expect "the data after the target's restart" "$(checksums)" "$written"
report "the data survived a kill of the target"

mapfile -t drivers < <(pid_of 'blockwire-csi.jar')
expect "the count of the driver's processes" "${#drivers[@]}" 2
kill -9 "${drivers[@]}"
expect "the data without a driver" "$(checksums)" "$written"
kubectl patch pvc rdma -p '{"spec": {"resources": {"requests": {"storage": "640Mi"}}}}'
await_field pvc/rdma .status.capacity.storage 640Mi
(($(in_pod 'df -m /rdma' | awk 'END { print $2 }') > 550)) || fail "the file system has not grown"
delete_pod
start_pod
expect "the data after the driver's restart" "$(checksums)" "$written"
report "the data survived a kill of the driver, and a claim grew in use"

delete_pod
kubectl delete pvc --all
await 120 has_none pv
expect "the files left in the storage" "$(ls "$WORK/target/volumes")" ''
