package io.blockwire.csi.controller;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.csi.api.Gateways;
import io.blockwire.csi.model.Access;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.HostIdentity;
import io.blockwire.csi.spec.ControllerGetVolumeRequest;
import io.blockwire.csi.spec.ControllerGetVolumeResponse;
import io.blockwire.csi.spec.GetCapacityRequest;
import io.blockwire.csi.spec.GetCapacityResponse;
import io.blockwire.csi.spec.ListVolumesRequest;
import io.blockwire.csi.spec.ListVolumesResponse;
import io.blockwire.csi.spec.ValidateVolumeCapabilitiesRequest;
import io.blockwire.csi.spec.ValidateVolumeCapabilitiesResponse;
import io.blockwire.csi.spec.Volume;
import io.blockwire.csi.spec.VolumeCapability;
import io.blockwire.csi.spec.VolumeCondition;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.grpc.Status;
import java.util.List;
import java.util.Optional;

/** The calls that report volumes, their health and a storage's capacity. Thread-safe. */
record VolumeQueries(Inventory inventory) {
    static Volume.Builder volumeOf(JsonNode volume) {
        Volume.Builder result = Volume.newBuilder()
                .setVolumeId(volume.path("name").asText())
                .setCapacityBytes(volume.path("size_bytes").asLong());
        String from = volume.path("from").asText("");
        if (from.contains("@")) {
            result.getContentSourceBuilder().getSnapshotBuilder().setSnapshotId(from);
        } else if (!from.isEmpty()) {
            result.getContentSourceBuilder().getVolumeBuilder().setVolumeId(from);
        }
        return result;
    }

    private static List<String> nodesOf(JsonNode volume) {
        return PublishCalls.publicationsOf(volume)
                .map(HostIdentity::nodeId)
                .distinct()
                .toList();
    }

    private static VolumeCondition conditionOf(JsonNode volume) {
        String problem = volume.path("problem").asText("");
        return VolumeCondition.newBuilder()
                .setAbnormal(!problem.isEmpty())
                .setMessage(SafeText.printable(
                        "the volume is " + volume.path("state").asText() + (problem.isEmpty() ? "" : ": " + problem)))
                .build();
    }

    ControllerGetVolumeResponse get(ControllerGetVolumeRequest request) {
        JsonNode volume = inventory.volume(request.getVolumeId()).json();
        return ControllerGetVolumeResponse.newBuilder()
                .setVolume(volumeOf(volume))
                .setStatus(ControllerGetVolumeResponse.VolumeStatus.newBuilder()
                        .addAllPublishedNodeIds(nodesOf(volume))
                        .setVolumeCondition(conditionOf(volume)))
                .build();
    }

    ListVolumesResponse list(ListVolumesRequest request) {
        Page<JsonNode> page = Page.of(
                inventory.volumes().stream(),
                volume -> volume.path("name").asText(),
                request.getMaxEntries(),
                request.getStartingToken(),
                inventory.names()::isVolume);
        ListVolumesResponse.Builder response = ListVolumesResponse.newBuilder().setNextToken(page.nextToken());
        for (JsonNode volume : page.items()) {
            response.addEntriesBuilder()
                    .setVolume(volumeOf(volume))
                    .getStatusBuilder()
                    .addAllPublishedNodeIds(nodesOf(volume))
                    .setVolumeCondition(conditionOf(volume));
        }
        return response.build();
    }

    ValidateVolumeCapabilitiesResponse validate(ValidateVolumeCapabilitiesRequest request) {
        if (request.getVolumeCapabilitiesCount() == 0) {
            throw new InputException("the request has no volume capabilities");
        }
        Gateways.Answer _ = inventory.volume(request.getVolumeId());
        ValidateVolumeCapabilitiesResponse.Builder response = ValidateVolumeCapabilitiesResponse.newBuilder();
        whyUnsupported(request.getVolumeCapabilitiesList())
                .ifPresentOrElse(
                        response::setMessage,
                        () -> response.getConfirmedBuilder()
                                .addAllVolumeCapabilities(request.getVolumeCapabilitiesList()));
        return response.build();
    }

    private static Optional<String> whyUnsupported(List<VolumeCapability> capabilities) {
        try {
            capabilities.forEach(Access::of);
            return Optional.empty();
        } catch (InputException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    /** Reports what can still be provisioned if the storage limits overcommit, and otherwise its free space. */
    GetCapacityResponse capacity(GetCapacityRequest request) {
        JsonNode storage = inventory
                .storage(ClassParameters.parse(request.getParametersMap()).storage())
                .json();
        if (!storage.path("free_bytes").isNumber()) {
            throw new CsiException(
                    Status.Code.UNAVAILABLE,
                    "storage " + storage.path("name").asText()
                            + " cannot tell its capacity; Ceph needs a manager daemon for that");
        }
        long available = storage.path("overcommit").isNumber()
                ? (long) (storage.path("size_bytes").asLong()
                                * storage.path("overcommit").asDouble())
                        - storage.path("provisioned_bytes").asLong()
                : storage.path("free_bytes").asLong();
        return GetCapacityResponse.newBuilder()
                .setAvailableCapacity(
                        whyUnsupported(request.getVolumeCapabilitiesList()).isPresent() ? 0 : Math.max(0, available))
                .build();
    }
}
