# Set either target.node, or cluster and api.urls. docs/kubernetes.md is the guide.

# Begins the name of each of this cluster's volumes: up to 20 lower-case letters, digits and '-'. Clusters that share a
# target need different names. It must never change. With target.node, the default is "local".
cluster: ""

api:
  # The target's API, as https://HOST[:PORT]. For a Ceph pool, list each gateway.
  urls: []
  # A Secret in the release's namespace, with the API's token as "token" and its certificate or CA as "ca.crt".
  secret: blockwire-api

# A target inside the cluster, to try Blockwire. It uses the ports 4420, 4421 and 9421 of its node.
target:
  # The name of the node that runs it and holds all data.
  node: ""
  folder: /var/lib/blockwire-kubernetes
  # Also serve NVMe/RDMA. The target's container is then privileged, to open the node's RDMA devices.
  rdma: false
  # More options for `blockwire serve`.
  options: []
  resources: {}

storageClass:
  create: true
  name: blockwire
  default: false
  reclaimPolicy: Delete
  # ext4 or xfs.
  fsType: ext4
  mountOptions: []
  # Any of storage, transport, addresses, ioQueues and blockSize.
  parameters: {}
  # A Secret in the release's namespace, with any of hostSecret, targetSecret and tlsKey.
  secret: ""

# The Secrets that StorageClasses of your own name, and those that earlier volumes still name. The driver may read only
# these, and storageClass.secret.
otherSecrets: []

# It is left out, with the snapshotter, if the cluster does not have the VolumeSnapshot API.
snapshotClass:
  create: true
  name: blockwire
  deletionPolicy: Delete

controller:
  # With two, volumes can still be detached from a dead node that ran one of them.
  replicas: 2
  # Reports an offline volume as an event of its claim. This sidecar may list all pods and nodes.
  healthMonitor: false
  # Set both priority classes to "" if the cluster allows them only in kube-system, as GKE does.
  priorityClassName: system-cluster-critical
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: 10m, memory: 128Mi}

node:
  kubeletDir: /var/lib/kubelet
  # Runs tlshd, which TLS needs on each node. Leave it off if the nodes run their own.
  tlshd: false
  # The target inside the cluster has it too.
  priorityClassName: system-node-critical
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{operator: Exists}]
  resources:
    requests: {cpu: 10m, memory: 128Mi}

images:
  # Where you have put the images blockwire and blockwire-csi. "localhost" is for images imported on each node.
  repository: localhost
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Entries of the form {name: SECRET}.
  pullSecrets: []
  # More options for the JVMs.
  javaOptions: ""

sidecars:
  repository: registry.k8s.io/sig-storage
  tags:
    csi-provisioner: v6.1.1
    csi-attacher: v4.10.0
    csi-resizer: v2.0.0
    csi-snapshotter: v8.4.0
    csi-external-health-monitor-controller: v0.16.0
    csi-node-driver-registrar: v2.15.0
  # More options for the controller's sidecars.
  options: []
  resources:
    requests: {cpu: 5m, memory: 24Mi}
