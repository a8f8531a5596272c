package io.blockwire.csi.model;

import io.blockwire.wire.text.InputException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a node needs to attach a volume. Kubernetes keeps it in the VolumeAttachment, as the publish context. It has no
 * secret. Immutable.
 *
 * @param uuid the UUID of the volume's namespace, by which the node finds the disk
 * @param connect has the paths, as IP addresses
 * @param secretKeys the keys of the Secret with which the host was allowed
 */
public record Publication(
        HostIdentity host, UUID uuid, ConnectSettings connect, boolean readOnly, Set<String> secretKeys) {
    private static final String SOURCE = "the publish context";

    /** Ignores unknown keys, because a controller may be of a later release than the node plugin. */
    public static Publication parse(Map<String, String> context) {
        Parameters values = new Parameters(context, SOURCE, List.copyOf(context.keySet()));
        Publication publication = new Publication(
                values.require(
                        "hostNqn",
                        nqn -> HostIdentity.parse(nqn)
                                .orElseThrow(() -> new InputException("the driver has not made it"))),
                values.require("uuid", Publication::parseUuid),
                ConnectSettings.from(values),
                values.require("readOnly", Boolean::parseBoolean),
                values.require(
                        "secretKeys",
                        text -> Stream.of(text.split(","))
                                .filter(key -> !key.isEmpty())
                                .collect(Collectors.toSet())));
        if (publication.connect.addresses().isEmpty()) {
            throw new InputException(SOURCE + " has no addresses");
        }
        return publication;
    }

    private static UUID parseUuid(String text) {
        try {
            return UUID.fromString(text);
        } catch (IllegalArgumentException e) {
            throw new InputException("it is not a UUID");
        }
    }

    public Map<String, String> toMap() {
        Map<String, String> map = connect.toMap();
        map.put("hostNqn", host.nqn());
        map.put("uuid", uuid.toString());
        map.put("readOnly", Boolean.toString(readOnly));
        map.put("secretKeys", String.join(",", new TreeSet<>(secretKeys)));
        return map;
    }
}
