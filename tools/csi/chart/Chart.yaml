apiVersion: v2
name: blockwire
description: Blockwire's CSI driver, which gives pods disks over NVMe/TCP and NVMe/RDMA
type: application
version: 0.1.0-SNAPSHOT
appVersion: 0.1.0-SNAPSHOT
