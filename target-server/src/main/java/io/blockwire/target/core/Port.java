package io.blockwire.target.core;

import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.PathState;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.util.Optional;

/** A listener that is bound. */
public final class Port {
    /** It leaves four bits of a SCSI port id for the gateway. */
    public static final int MAX_ID = 0xFFF;

    private final int id;
    private final Address configured;
    private final Address address;
    private final boolean wildcard;
    private final String domain;
    private volatile PathState state;

    public Port(int id, ListenerConfig listener, InetSocketAddress bound) {
        this.id = id;
        configured = listener.address();
        address = SocketAddresses.numeric(configured.scheme(), bound);
        wildcard = bound.getAddress().isAnyLocalAddress();
        state = listener.state();
        domain = listener.domain();
    }

    /** From 1, and the same for as long as it is bound. To SCSI hosts it is the portal group tag. */
    public int id() {
        return id;
    }

    public Address configured() {
        return configured;
    }

    /** Numeric, with the real port. */
    public Address address() {
        return address;
    }

    public String domain() {
        return domain;
    }

    public Address.CommandSet commandSet() {
        return address.scheme().commandSet();
    }

    /** Whether a host first connects an admin queue here and then its I/O queues, instead of one connection for all. */
    public boolean hasAdminQueues() {
        return commandSet() == Address.CommandSet.NVME;
    }

    /** Whether it stands for whichever address a host asks at. */
    public boolean wildcard() {
        return wildcard;
    }

    /** Where a host that reached us at {@code askedAt} finds it. Empty if we know of no address of its family. */
    public Optional<Address> addressFrom(Address askedAt) {
        if (!wildcard) {
            return Optional.of(address);
        }
        return askedAt.isIpv6() == address.isIpv6()
                ? Optional.of(new Address(address.scheme(), askedAt.host(), address.port()))
                : Optional.empty();
    }

    public PathState state() {
        return state;
    }

    public void setState(PathState newState) {
        state = newState;
    }
}
