package io.blockwire.csi.controller;

import io.blockwire.csi.api.Gateways;
import io.blockwire.csi.model.CallLocks;
import io.blockwire.csi.model.Names;
import io.blockwire.csi.model.Service;
import io.blockwire.csi.spec.ControllerExpandVolumeRequest;
import io.blockwire.csi.spec.ControllerGetCapabilitiesResponse;
import io.blockwire.csi.spec.ControllerGrpc;
import io.blockwire.csi.spec.ControllerModifyVolumeRequest;
import io.blockwire.csi.spec.ControllerServiceCapability.RPC;
import io.blockwire.csi.spec.CreateSnapshotRequest;
import io.blockwire.csi.spec.CreateVolumeRequest;
import io.blockwire.csi.spec.DeleteSnapshotRequest;
import io.blockwire.csi.spec.DeleteVolumeRequest;
import io.grpc.ServerServiceDefinition;
import java.util.EnumSet;

/** Assembles CSI's Controller service. Stateless. */
public final class ControllerService {
    private ControllerService() {}

    public static ServerServiceDefinition of(Gateways gateways, Names names) {
        Inventory inventory = new Inventory(gateways, names);
        CallLocks locks = new CallLocks();
        VolumeCalls volumes = new VolumeCalls(inventory);
        VolumeQueries queries = new VolumeQueries(inventory);
        PublishCalls publications = new PublishCalls(inventory, locks);
        SnapshotCalls snapshots = new SnapshotCalls(inventory, locks);
        return new Service(ControllerGrpc.SERVICE_NAME)
                .query(ControllerGrpc.getControllerGetCapabilitiesMethod(), _ -> capabilities())
                .change(ControllerGrpc.getCreateVolumeMethod(), volumes::create, CreateVolumeRequest::getName)
                .change(ControllerGrpc.getDeleteVolumeMethod(), volumes::delete, DeleteVolumeRequest::getVolumeId)
                .change(
                        ControllerGrpc.getControllerExpandVolumeMethod(),
                        volumes::expand,
                        ControllerExpandVolumeRequest::getVolumeId)
                .change(
                        ControllerGrpc.getControllerModifyVolumeMethod(),
                        volumes::modify,
                        ControllerModifyVolumeRequest::getVolumeId)
                .change(
                        ControllerGrpc.getControllerPublishVolumeMethod(),
                        publications::publish,
                        request -> request.getVolumeId() + " to " + request.getNodeId())
                .change(
                        ControllerGrpc.getControllerUnpublishVolumeMethod(),
                        publications::unpublish,
                        request -> request.getVolumeId() + " from " + request.getNodeId())
                .query(ControllerGrpc.getValidateVolumeCapabilitiesMethod(), queries::validate)
                .query(ControllerGrpc.getControllerGetVolumeMethod(), queries::get)
                .query(ControllerGrpc.getListVolumesMethod(), queries::list)
                .query(ControllerGrpc.getGetCapacityMethod(), queries::capacity)
                .change(ControllerGrpc.getCreateSnapshotMethod(), snapshots::create, CreateSnapshotRequest::getName)
                .change(
                        ControllerGrpc.getDeleteSnapshotMethod(),
                        snapshots::delete,
                        DeleteSnapshotRequest::getSnapshotId)
                .query(ControllerGrpc.getListSnapshotsMethod(), snapshots::list)
                .build();
    }

    /** Lists every capability in csi.proto, which has only those that the driver implements. */
    private static ControllerGetCapabilitiesResponse capabilities() {
        ControllerGetCapabilitiesResponse.Builder response = ControllerGetCapabilitiesResponse.newBuilder();
        EnumSet.complementOf(EnumSet.of(RPC.Type.UNKNOWN, RPC.Type.UNRECOGNIZED))
                .forEach(type ->
                        response.addCapabilitiesBuilder().getRpcBuilder().setType(type));
        return response.build();
    }
}
