package io.blockwire.csi;

import com.google.protobuf.BoolValue;
import io.blockwire.csi.model.Service;
import io.blockwire.csi.spec.GetPluginCapabilitiesResponse;
import io.blockwire.csi.spec.GetPluginInfoResponse;
import io.blockwire.csi.spec.IdentityGrpc;
import io.blockwire.csi.spec.PluginCapability;
import io.blockwire.csi.spec.ProbeResponse;
import io.grpc.ServerServiceDefinition;
import java.util.Objects;

/** CSI's Identity service, which is the same for the controller and the node plugin. Stateless. */
final class IdentityService {
    static final String DRIVER = "csi.blockwire.io";
    static final String VERSION =
            Objects.requireNonNullElse(IdentityService.class.getPackage().getImplementationVersion(), "dev");

    private IdentityService() {}

    static ServerServiceDefinition definition() {
        return new Service(IdentityGrpc.SERVICE_NAME)
                .query(
                        IdentityGrpc.getGetPluginInfoMethod(),
                        _ -> GetPluginInfoResponse.newBuilder()
                                .setName(DRIVER)
                                .setVendorVersion(VERSION)
                                .build())
                .query(IdentityGrpc.getGetPluginCapabilitiesMethod(), _ -> capabilities())
                // It does not ask the target, because a restart of the driver would not help a target that is down.
                .query(
                        IdentityGrpc.getProbeMethod(),
                        _ -> ProbeResponse.newBuilder()
                                .setReady(BoolValue.of(true))
                                .build())
                .build();
    }

    private static GetPluginCapabilitiesResponse capabilities() {
        GetPluginCapabilitiesResponse.Builder response = GetPluginCapabilitiesResponse.newBuilder();
        response.addCapabilitiesBuilder().getServiceBuilder().setType(PluginCapability.Service.Type.CONTROLLER_SERVICE);
        response.addCapabilitiesBuilder()
                .getVolumeExpansionBuilder()
                .setType(PluginCapability.VolumeExpansion.Type.ONLINE);
        return response.build();
    }
}
