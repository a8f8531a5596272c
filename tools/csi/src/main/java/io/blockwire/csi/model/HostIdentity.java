package io.blockwire.csi.model;

import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The NVMe host as which a node connects during one publication of one volume. Its NQN is never allowed a second time,
 * so a controller that is left from an earlier publication cannot reconnect. The NQN contains the node's id, so the
 * volume's list of hosts is the list of its publications. Immutable.
 */
public record HostIdentity(String nodeId, UUID hostId) {
    private static final String NQN_PREFIX = "nqn.2026-12.io.blockwire.csi:";
    private static final String NODE_PREFIX = "node:";

    /** Keeps the NQN within its 223 bytes. */
    private static final int MAX_NODE_NAME = 128;

    private static final Pattern NODE_ID = Pattern.compile(NODE_PREFIX + "[a-z0-9.-]{1," + MAX_NODE_NAME + "}");
    private static final Pattern NQN = Pattern.compile(
            Pattern.quote(NQN_PREFIX) + "(" + NODE_ID + "):([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})");

    public static String nodeIdOf(String nodeName) {
        return NODE_PREFIX + Names.fit(nodeName, MAX_NODE_NAME);
    }

    public static boolean isNodeId(String text) {
        return NODE_ID.matcher(text).matches();
    }

    public static HostIdentity fresh(String nodeId) {
        return new HostIdentity(nodeId, UUID.randomUUID());
    }

    /** Returns empty if the driver has not made the NQN. */
    public static Optional<HostIdentity> parse(String nqn) {
        Matcher parts = NQN.matcher(nqn);
        return parts.matches()
                ? Optional.of(new HostIdentity(parts.group(1), UUID.fromString(parts.group(2))))
                : Optional.empty();
    }

    public String nqn() {
        return NQN_PREFIX + nodeId + ":" + hostId;
    }
}
