# shellcheck shell=bash
# csi-sanity passes with real attachments: a file system over NVMe/RDMA, and a raw device over NVMe/TCP.
serve_storage "nvme+rdma://$ADDRESS" "nvme+tcp://$ADDRESS:4421"
start_controller
start_node
echo 'iops: "50000"' >"$WORK/attributes.yaml"

for run in mount:rdma block:tcp; do
  printf '%s\n' "transport: ${run#*:}" 'ioQueues: "1"' >"$WORK/parameters.yaml"
  "$LAB_CSI_TOOLS/csi-sanity" --csi.endpoint "$WORK/node.sock" --csi.controllerendpoint "$WORK/controller.sock" \
    --csi.mountdir "$WORK/mount" --csi.stagingdir "$WORK/staging" --csi.testvolumeaccesstype "${run%:*}" \
    --csi.testvolumesize $((32 << 20)) --csi.testvolumeexpandsize $((64 << 20)) \
    --csi.testvolumeparameters "$WORK/parameters.yaml" --csi.testvolumemutableparameters "$WORK/attributes.yaml" \
    --ginkgo.no-color --ginkgo.v | tee "$WORK/sanity.out"
  report "$run: $(grep '^SUCCESS!' "$WORK/sanity.out")"
  expect "the files left in the storage" "$(ls "$WORK/volumes")" ''
done
stop_target
