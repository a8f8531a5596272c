package io.blockwire.csi.controller;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.Timestamp;
import io.blockwire.csi.api.Gateways;
import io.blockwire.csi.model.CallLocks;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.Names;
import io.blockwire.csi.model.Parameters;
import io.blockwire.csi.spec.CreateSnapshotRequest;
import io.blockwire.csi.spec.CreateSnapshotResponse;
import io.blockwire.csi.spec.DeleteSnapshotRequest;
import io.blockwire.csi.spec.DeleteSnapshotResponse;
import io.blockwire.csi.spec.ListSnapshotsRequest;
import io.blockwire.csi.spec.ListSnapshotsResponse;
import io.blockwire.csi.spec.Snapshot;
import io.grpc.Status;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The calls that take, list and delete snapshots. Thread-safe. */
record SnapshotCalls(Inventory inventory, CallLocks locks) {
    private static Snapshot snapshotOf(JsonNode snapshot) {
        Instant created = Instant.parse(snapshot.path("created").asText());
        String volume = snapshot.path("volume").asText();
        return Snapshot.newBuilder()
                .setSnapshotId(volume + "@" + snapshot.path("name").asText())
                .setSourceVolumeId(volume)
                .setSizeBytes(snapshot.path("size_bytes").asLong())
                .setCreationTime(Timestamp.newBuilder()
                        .setSeconds(created.getEpochSecond())
                        .setNanos(created.getNano()))
                .setReadyToUse(true) // the target lists a snapshot only when it is complete
                .build();
    }

    /** In CSI a snapshot's name is unique among all volumes, and on the target only within its volume. */
    CreateSnapshotResponse create(CreateSnapshotRequest request) {
        String name = Names.snapshotName(CsiException.required(request.getName(), "name"));
        String volume = CsiException.required(request.getSourceVolumeId(), "source volume id");
        Parameters _ = new Parameters(request.getParametersMap(), "the VolumeSnapshotClass", List.of());
        // If several volumes have a snapshot of that name, the requested volume's is preferred.
        Snapshot snapshot = snapshotOf(locks.call(
                "snapshot " + name,
                () -> inventory.snapshots("name=" + name + "&").stream()
                        .min(Comparator.comparing(
                                existing -> !existing.path("volume").asText().equals(volume)))
                        .orElseGet(() -> take(volume, name))));
        if (!snapshot.getSourceVolumeId().equals(volume)) {
            throw new CsiException(
                    Status.Code.ALREADY_EXISTS,
                    "snapshot " + name + " exists, of volume " + snapshot.getSourceVolumeId());
        }
        return CreateSnapshotResponse.newBuilder().setSnapshot(snapshot).build();
    }

    private JsonNode take(String volume, String name) {
        return inventory
                .volume(volume)
                .gateway()
                .change("POST", "snapshots", Map.of("snapshots", List.of(Map.of("volume", volume, "name", name))))
                .at("/snapshots/0");
    }

    DeleteSnapshotResponse delete(DeleteSnapshotRequest request) {
        String id = request.getSnapshotId();
        String volume = id.replaceFirst("@.*", "");
        inventory.checkNotMisnamed(volume, _ -> true);
        if (inventory.names().isSnapshot(id)) {
            // This throws if the volume, with its snapshots, was moved out of the token's storages.
            Optional<Gateways.Answer> _ = inventory.findVolume(volume);
        }
        inventory
                .findSnapshot(id)
                .ifPresent(found -> found.gateway().change("DELETE", Inventory.snapshotPath(id), Map.of()));
        return DeleteSnapshotResponse.getDefaultInstance();
    }

    ListSnapshotsResponse list(ListSnapshotsRequest request) {
        Stream<JsonNode> found = request.getSnapshotId().isEmpty()
                ? inventory.snapshots("").stream()
                : inventory.findSnapshot(request.getSnapshotId()).map(Gateways.Answer::json).stream();
        String volume = request.getSourceVolumeId();
        Page<Snapshot> page = Page.of(
                found.map(SnapshotCalls::snapshotOf)
                        .filter(snapshot ->
                                volume.isEmpty() || snapshot.getSourceVolumeId().equals(volume)),
                Snapshot::getSnapshotId,
                request.getMaxEntries(),
                request.getStartingToken(),
                inventory.names()::isSnapshot);
        ListSnapshotsResponse.Builder response =
                ListSnapshotsResponse.newBuilder().setNextToken(page.nextToken());
        page.items().forEach(snapshot -> response.addEntriesBuilder().setSnapshot(snapshot));
        return response.build();
    }
}
