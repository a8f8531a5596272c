package io.blockwire.csi.controller;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.csi.api.Gateways;
import io.blockwire.csi.model.Access;
import io.blockwire.csi.model.CallLocks;
import io.blockwire.csi.model.ConnectSettings;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.HostIdentity;
import io.blockwire.csi.model.HostSecrets;
import io.blockwire.csi.model.Parameters;
import io.blockwire.csi.model.Publication;
import io.blockwire.csi.spec.ControllerPublishVolumeRequest;
import io.blockwire.csi.spec.ControllerPublishVolumeResponse;
import io.blockwire.csi.spec.ControllerUnpublishVolumeRequest;
import io.blockwire.csi.spec.ControllerUnpublishVolumeResponse;
import io.blockwire.wire.text.SafeText;
import io.grpc.Status;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The calls that give a node access to a volume and take it away. A publication is one {@link HostIdentity} among the
 * volume's allowed hosts. Thread-safe.
 */
record PublishCalls(Inventory inventory, CallLocks locks) {
    static Stream<HostIdentity> publicationsOf(JsonNode volume) {
        return volume.path("hosts").valueStream().flatMap(grant -> identityOf(grant).stream());
    }

    private static Optional<HostIdentity> identityOf(JsonNode grant) {
        return HostIdentity.parse(grant.path("host").asText());
    }

    /** Names an allowed host for a message. An operator needs its NQN to deny it. */
    static String describe(JsonNode grant) {
        return identityOf(grant).map(HostIdentity::nodeId).orElse("a host outside Kubernetes") + ", as "
                + grant.path("host").asText()
                + "; if no VolumeAttachment has that host, remove it with `blockwire volume deny`";
    }

    ControllerPublishVolumeResponse publish(ControllerPublishVolumeRequest request) {
        String id = CsiException.required(request.getVolumeId(), "volume id");
        String node = CsiException.required(request.getNodeId(), "node id");
        Access access = Access.of(request.getVolumeCapability());
        HostSecrets secrets = HostSecrets.parse(request.getSecretsMap());
        ConnectSettings wanted = ConnectSettings.from(new Parameters(
                request.getVolumeContextMap(), "the PersistentVolume's volumeAttributes", ConnectSettings.KEYS));
        if (!HostIdentity.isNodeId(node)) {
            throw new CsiException(Status.Code.NOT_FOUND, "no node of this driver has the id " + SafeText.quoted(node));
        }
        boolean readOnly = request.getReadonly() || access.isReadOnly();
        Publication publication = locks.call(CallLocks.keyOf(id), () -> {
            Gateways.Answer listed = inventory.volume(id);
            Gateways.Answer found = hostsOf(listed, node).isEmpty() ? listed : awaitEnforced(listed);
            ConnectSettings connect = Paths.choose(
                    wanted,
                    secrets.tls() != null,
                    () -> inventory.gateways().withOthers(found, Inventory.volumePath(id)));
            HostIdentity host = repeat(found, node, readOnly, secrets)
                    .orElseGet(() -> allow(found, node, access, readOnly, secrets));
            return new Publication(
                    host,
                    UUID.fromString(found.json().at("/identifiers/uuid").asText()),
                    connect,
                    readOnly,
                    secrets.keys());
        });
        return ControllerPublishVolumeResponse.newBuilder()
                .putAllPublishContext(publication.toMap())
                .build();
    }

    /**
     * Returns the node's publication, if it has one. That host is not allowed again: the request could be delayed until
     * after an unpublication, and would then let the node's old controllers back in.
     */
    private static Optional<HostIdentity> repeat(
            Gateways.Answer volume, String node, boolean readOnly, HostSecrets secrets) {
        for (JsonNode grant : volume.json().path("hosts")) {
            Optional<HostIdentity> host =
                    identityOf(grant).filter(each -> each.nodeId().equals(node));
            if (host.isPresent()) {
                if (grant.path("read_only").asBoolean() != readOnly
                        || grant.path("needs_secret").asBoolean() != (secrets.host() != null)
                        || grant.path("tls_keys").isEmpty() != (secrets.tls() == null)) {
                    throw new CsiException(
                            Status.Code.ALREADY_EXISTS,
                            "the volume is already attached to " + node + ", with other access or secrets");
                }
                return host;
            }
        }
        return Optional.empty();
    }

    private static HostIdentity allow(
            Gateways.Answer volume, String node, Access access, boolean readOnly, HostSecrets secrets) {
        JsonNode others = volume.json().path("hosts");
        if (access.isSingleNode() && !others.isEmpty()) {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "the volume is for one node at a time, and is still attached to " + describe(others.path(0)));
        }
        HostIdentity host = HostIdentity.fresh(node);
        // With exclusive, the target repeats the check above atomically, against another instance of the driver.
        Map<String, Object> body =
                new HashMap<>(Map.of("host", host.nqn(), "read_only", readOnly, "exclusive", access.isSingleNode()));
        Optional.ofNullable(secrets.host()).ifPresent(secret -> body.put("secret", secret.reveal()));
        Optional.ofNullable(secrets.target()).ifPresent(secret -> body.put("target_secret", secret.reveal()));
        Optional.ofNullable(secrets.tls()).ifPresent(key -> body.put("tls_keys", List.of(key.reveal())));
        JsonNode _ = volume.gateway().changeHosts(pathOf(volume) + "/allow", body);
        return host;
    }

    /** Returns only when no write of the node can land. Without a node id, it unpublishes the volume from all nodes. */
    ControllerUnpublishVolumeResponse unpublish(ControllerUnpublishVolumeRequest request) {
        String node = request.getNodeId();
        inventory.checkNotMisnamed(
                request.getVolumeId(),
                volume -> publicationsOf(volume).findAny().isPresent());
        return locks.call(CallLocks.keyOf(request.getVolumeId()), () -> {
            inventory.findVolume(request.getVolumeId()).ifPresent(volume -> {
                Consumer<Gateways.Answer> denyListed =
                        listing -> hostsOf(listing, node).forEach(host -> deny(volume, host));
                denyListed.accept(volume); // first, so that the node loses its access even while the disk has stalled
                denyListed.accept(awaitEnforced(volume));
            });
            return ControllerUnpublishVolumeResponse.getDefaultInstance();
        });
    }

    /**
     * Waits until the volume's list of hosts has its full effect, and returns the volume with that list. A plain GET
     * does not suffice: a host leaves the list before its writes have ended, and a gateway that has lost Ceph shows the
     * last list that it knew. Denying any host, even an unknown one, reads the stored list and waits for it.
     */
    private static Gateways.Answer awaitEnforced(Gateways.Answer volume) {
        return deny(volume, HostIdentity.fresh(HostIdentity.nodeIdOf("none")));
    }

    /** Returns a node's publications or, for an empty node id, all. */
    private static List<HostIdentity> hostsOf(Gateways.Answer volume, String node) {
        return publicationsOf(volume.json())
                .filter(host -> node.isEmpty() || host.nodeId().equals(node))
                .toList();
    }

    private static Gateways.Answer deny(Gateways.Answer volume, HostIdentity host) {
        return new Gateways.Answer(
                volume.gateway(),
                volume.gateway()
                        .changeHosts(pathOf(volume) + "/deny", Map.of("host", host.nqn(), "forget", true))
                        .path("volume"));
    }

    private static String pathOf(Gateways.Answer volume) {
        return Inventory.volumePath(volume.json().path("name").asText());
    }
}
