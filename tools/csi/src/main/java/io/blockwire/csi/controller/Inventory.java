package io.blockwire.csi.controller;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.csi.api.Gateways;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.Names;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.grpc.Status;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Finds the volumes, snapshots and storages of one cluster. Its lookups treat those of other clusters as absent.
 * Thread-safe.
 */
record Inventory(Gateways gateways, Names names) {
    static String volumePath(String id) {
        return "volumes/" + id;
    }

    static String snapshotPath(String id) {
        return volumePath(id.replace("@", "/snapshots/"));
    }

    /**
     * Returns empty if the cluster has no such volume. Throws if the volume was moved out of the token's storages,
     * because it would otherwise pass as detached or deleted.
     */
    Optional<Gateways.Answer> findVolume(String id) {
        return names.isVolume(CsiException.required(id, "volume id"))
                ? gateways.find(volumePath(id) + "?report_hidden=true")
                : Optional.empty();
    }

    /**
     * Throws if the id is not this cluster's, but the target has such a volume and {@code matters} holds for it. That
     * happens if the cluster's name was changed, and a call must then not report the volume as detached or deleted.
     */
    void checkNotMisnamed(String id, Predicate<JsonNode> matters) {
        if (!names.isVolume(id)
                && Names.isValid(id)
                && gateways.find(volumePath(id))
                        .map(Gateways.Answer::json)
                        .filter(matters)
                        .isPresent()) {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "volume " + id + " was left as it is, because its name does not begin with this cluster's, "
                            + names.cluster() + "; if the cluster's name was changed, change it back");
        }
    }

    Gateways.Answer volume(String id) {
        return findVolume(id).orElseThrow(() -> notFound("volume", id));
    }

    Optional<Gateways.Answer> findSnapshot(String id) {
        return names.isSnapshot(CsiException.required(id, "snapshot id"))
                ? gateways.find(snapshotPath(id))
                : Optional.empty();
    }

    Gateways.Answer snapshot(String id) {
        return findSnapshot(id).orElseThrow(() -> notFound("snapshot", id));
    }

    private CsiException notFound(String kind, String id) {
        return new CsiException(
                Status.Code.NOT_FOUND,
                "the target has no " + kind + " " + SafeText.quoted(id) + " of cluster " + names.cluster()
                        + (id.startsWith(names.cluster() + ".")
                                ? ""
                                : ", whose names begin with '" + names.cluster() + ".'"));
    }

    List<JsonNode> volumes() {
        return gateways.first(gateway -> gateway.list("volumes", "")).stream()
                .filter(volume -> names.isVolume(volume.path("name").asText()))
                .toList();
    }

    /** {@code query} is as for {@link Gateway#list}. */
    List<JsonNode> snapshots(String query) {
        return gateways.first(gateway -> gateway.list("snapshots", query)).stream()
                .filter(snapshot -> names.isVolume(snapshot.path("volume").asText()))
                .toList();
    }

    /** Returns the named storage or, for an empty name, the token's only storage or the one named default. */
    Gateways.Answer storage(String name) {
        return gateways.first(gateway -> {
            List<JsonNode> storages =
                    gateway.get("storages").path("storages").valueStream().toList();
            String wanted = name.isEmpty() ? "default" : name;
            JsonNode storage = storages.stream()
                    .filter(each ->
                            each.path("name").asText().equals(wanted) || (name.isEmpty() && storages.size() == 1))
                    .findFirst()
                    .orElseThrow(() -> new InputException("the target has no storage " + SafeText.quoted(wanted)
                            + " for the driver's token; set storage in the StorageClass to one of "
                            + storages.stream()
                                    .map(each -> each.path("name").asText())
                                    .toList()));
            if (!storage.path("state").asText().equals("online")) {
                throw new CsiException(
                        Status.Code.UNAVAILABLE,
                        "storage " + storage.path("name").asText() + " is offline: "
                                + storage.path("problem").asText());
            }
            return new Gateways.Answer(gateway, storage);
        });
    }
}
