package io.blockwire.csi.node;

import io.blockwire.csi.model.CallLocks;
import io.blockwire.csi.model.Service;
import io.blockwire.csi.spec.NodeExpandVolumeRequest;
import io.blockwire.csi.spec.NodeGetCapabilitiesResponse;
import io.blockwire.csi.spec.NodeGetInfoResponse;
import io.blockwire.csi.spec.NodeGrpc;
import io.blockwire.csi.spec.NodePublishVolumeRequest;
import io.blockwire.csi.spec.NodeServiceCapability.RPC;
import io.blockwire.csi.spec.NodeStageVolumeRequest;
import io.blockwire.csi.spec.NodeUnpublishVolumeRequest;
import io.blockwire.csi.spec.NodeUnstageVolumeRequest;
import io.grpc.ServerServiceDefinition;
import java.util.EnumSet;

/** Assembles CSI's Node service. Stateless. */
public final class NodeService {
    private NodeService() {}

    public static ServerServiceDefinition of(String nodeId) {
        CallLocks locks = new CallLocks();
        PathMonitor monitor = new PathMonitor(locks);
        monitor.start();
        MountCalls mounts = new MountCalls(nodeId, locks, monitor);
        UsageCalls usage = new UsageCalls(locks, monitor);
        return new Service(NodeGrpc.SERVICE_NAME)
                .query(NodeGrpc.getNodeGetCapabilitiesMethod(), _ -> capabilities())
                .query(
                        NodeGrpc.getNodeGetInfoMethod(),
                        _ -> NodeGetInfoResponse.newBuilder().setNodeId(nodeId).build())
                .change(NodeGrpc.getNodeStageVolumeMethod(), mounts::stage, NodeStageVolumeRequest::getVolumeId)
                .change(NodeGrpc.getNodeUnstageVolumeMethod(), mounts::unstage, NodeUnstageVolumeRequest::getVolumeId)
                .change(NodeGrpc.getNodePublishVolumeMethod(), mounts::publish, NodePublishVolumeRequest::getVolumeId)
                .change(
                        NodeGrpc.getNodeUnpublishVolumeMethod(),
                        mounts::unpublish,
                        NodeUnpublishVolumeRequest::getVolumeId)
                .change(NodeGrpc.getNodeExpandVolumeMethod(), usage::expand, NodeExpandVolumeRequest::getVolumeId)
                .query(NodeGrpc.getNodeGetVolumeStatsMethod(), usage::stats)
                .build();
    }

    /** Lists every capability in csi.proto, which has only those that the driver implements. */
    private static NodeGetCapabilitiesResponse capabilities() {
        NodeGetCapabilitiesResponse.Builder response = NodeGetCapabilitiesResponse.newBuilder();
        EnumSet.complementOf(EnumSet.of(RPC.Type.UNKNOWN, RPC.Type.UNRECOGNIZED))
                .forEach(type ->
                        response.addCapabilitiesBuilder().getRpcBuilder().setType(type));
        return response.build();
    }
}
