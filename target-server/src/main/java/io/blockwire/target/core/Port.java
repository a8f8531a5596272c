package io.blockwire.target.core;

import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.TlsMode;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.util.Optional;

/**
 * A bound listener: its id, its addresses, its trust domain (the group of listeners that share memory) and its ANA or
 * ALUA state and TLS mode. Only those last two change. The conductor (control-plane) thread sets them, and any thread
 * may read them.
 */
public final class Port {
    /**
     * The highest port id. It fills 12 bits of a 16-bit SCSI relative target port id, and leaves the top four bits for
     * the id of the Ceph gateway.
     */
    public static final int MAX_ID = 0xFFF;

    private final int id;
    private final Address configured;
    private final Address address;
    private final boolean wildcard;
    private final String domain;
    private volatile PathState state;
    private volatile TlsMode tls;

    public Port(int id, ListenerConfig listener, InetSocketAddress bound) {
        this.id = id;
        configured = listener.address();
        address = SocketAddresses.numeric(configured.scheme(), bound);
        wildcard = bound.getAddress().isAnyLocalAddress();
        state = listener.state();
        tls = listener.tls();
        domain = listener.domain();
    }

    /**
     * Returns the port's id, which is at least 1 and never changes. iSCSI hosts see it as the target portal group tag.
     */
    public int id() {
        return id;
    }

    /** Returns the listener's address as the configuration gives it. */
    public Address configured() {
        return configured;
    }

    /** Returns the address as it was bound: numeric, and with the actual port number. */
    public Address address() {
        return address;
    }

    /** Returns the name of the port's trust domain: the group of listeners that share memory pools. */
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

    /** Returns the text that tells one connection of a controller or session from the others, for the trace. */
    public String queueSuffix(int qid) {
        return address.isIscsi() ? "" : (hasAdminQueues() ? " queue " : " channel ") + qid;
    }

    /** Whether the port is bound to a wildcard address, such as 0.0.0.0. */
    public boolean wildcard() {
        return wildcard;
    }

    /**
     * Returns the address to list for this port in a discovery reply. {@code askedAt} is the target address that the
     * asking host connected to. A wildcard port is listed with the IP address of {@code askedAt}, or not at all if the
     * address families differ.
     */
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

    public TlsMode tls() {
        return tls;
    }

    public void setTls(TlsMode mode) {
        tls = mode;
    }
}
