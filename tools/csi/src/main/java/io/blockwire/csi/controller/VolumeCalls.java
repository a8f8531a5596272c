package io.blockwire.csi.controller;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.csi.api.Gateways;
import io.blockwire.csi.model.Access;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.spec.ControllerExpandVolumeRequest;
import io.blockwire.csi.spec.ControllerExpandVolumeResponse;
import io.blockwire.csi.spec.ControllerModifyVolumeRequest;
import io.blockwire.csi.spec.ControllerModifyVolumeResponse;
import io.blockwire.csi.spec.CreateVolumeRequest;
import io.blockwire.csi.spec.CreateVolumeResponse;
import io.blockwire.csi.spec.DeleteVolumeRequest;
import io.blockwire.csi.spec.DeleteVolumeResponse;
import io.blockwire.csi.spec.VolumeContentSource;
import io.blockwire.wire.text.InputException;
import io.grpc.Status;
import java.util.HashMap;
import java.util.Map;

/**
 * The calls that create, grow, limit and delete a volume. Each makes one change, which the target makes atomic.
 * Thread-safe.
 */
record VolumeCalls(Inventory inventory) {
    CreateVolumeResponse create(CreateVolumeRequest request) {
        String id = inventory.names().volumeId(CsiException.required(request.getName(), "name"));
        long least = request.getVolumeCapabilitiesList().stream()
                .mapToLong(capability -> Access.of(capability).minBytes())
                .max()
                .orElseThrow(() -> new InputException("the request has no volume capabilities"));
        ClassParameters parameters = ClassParameters.parse(request.getParametersMap());
        Map<String, Object> body = new HashMap<>(ClassParameters.parseLimits(request.getAttributesMap()));
        SizeRange range = SizeRange.of(request.getCapacityRange());
        VolumeContentSource source = request.getVolumeContentSource();
        String from = source.hasSnapshot()
                ? source.getSnapshot().getSnapshotId()
                : source.getVolume().getVolumeId();

        Gateways.Answer storage = inventory.storage(parameters.storage());
        String storageName = storage.json().path("name").asText();
        if (inventory.gateways().hasSeveral()
                && !storage.json().path("kind").asText().equals("ceph")) {
            throw new InputException(
                    "storage " + storageName + " is a folder, which only one of the driver's gateways serves; use a"
                            + " Ceph storage, or give the driver only that daemon's address");
        }
        // The volume is looked up first, because a repetition must succeed even if the source has gone since.
        JsonNode volume = storage.gateway().find(Inventory.volumePath(id)).orElseGet(() -> {
            body.put("storage", storageName);
            if (request.hasVolumeContentSource()) {
                Gateways.Answer origin = source.hasSnapshot() ? inventory.snapshot(from) : inventory.volume(from);
                body.put("from", from);
                body.put(
                        "size_bytes",
                        range.choose(origin.json().path("size_bytes").asLong()));
            } else {
                body.put("block_size", parameters.blockSize());
                body.put("size_bytes", range.chooseForEmpty(least));
            }
            return storage.gateway()
                    .change("PUT", Inventory.volumePath(id), body)
                    .path("volume");
        });

        if (!range.contains(volume.path("size_bytes").asLong())
                || !volume.path("storage").asText().equals(storageName)
                || !volume.path("from").asText("").equals(from)
                || (from.isEmpty() && volume.path("block_size").asInt() != parameters.blockSize())) {
            throw new CsiException(
                    Status.Code.ALREADY_EXISTS,
                    "volume " + id + " exists, with another size, block size, storage or source");
        }
        return CreateVolumeResponse.newBuilder()
                .setVolume(VolumeQueries.volumeOf(volume)
                        .putAllVolumeContext(parameters.connect().toMap()))
                .build();
    }

    /** Keeps the volume's snapshots, which in Kubernetes outlive their claim. */
    DeleteVolumeResponse delete(DeleteVolumeRequest request) {
        String id = request.getVolumeId();
        inventory.checkNotMisnamed(id, _ -> true);
        inventory.findVolume(id).ifPresent(found -> {
            JsonNode hosts = found.json().path("hosts");
            if (!hosts.isEmpty()) { // the target refuses too, but advises --force
                throw new CsiException(
                        Status.Code.FAILED_PRECONDITION,
                        "volume " + id + " is still attached to " + PublishCalls.describe(hosts.path(0)));
            }
            JsonNode _ = found.gateway().change("DELETE", Inventory.volumePath(id) + "?keep_snapshots=true", Map.of());
        });
        return DeleteVolumeResponse.getDefaultInstance();
    }

    ControllerExpandVolumeResponse expand(ControllerExpandVolumeRequest request) {
        if (!request.hasCapacityRange()) {
            throw new InputException("the request has no capacity range");
        }
        SizeRange range = SizeRange.of(request.getCapacityRange());
        Gateways.Answer found = inventory.volume(request.getVolumeId());
        long size = found.json().path("size_bytes").asLong();
        if (size < range.required()) {
            size = range.choose(size);
            JsonNode _ = found.gateway()
                    .change(
                            "POST",
                            Inventory.volumePath(request.getVolumeId()) + "/resize",
                            Map.of("size_bytes", size));
        }
        return ControllerExpandVolumeResponse.newBuilder()
                .setCapacityBytes(size)
                // The target tells attached nodes of the new size, so only a file system needs a further step.
                .setNodeExpansionRequired(!request.getVolumeCapability().hasBlock())
                .build();
    }

    ControllerModifyVolumeResponse modify(ControllerModifyVolumeRequest request) {
        Gateways.Answer found = inventory.volume(request.getVolumeId());
        JsonNode _ = found.gateway()
                .change(
                        "POST",
                        Inventory.volumePath(request.getVolumeId()) + "/limit",
                        ClassParameters.parseLimits(request.getAttributesMap()));
        return ControllerModifyVolumeResponse.getDefaultInstance();
    }
}
