package io.blockwire.target.nvme;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.Port;
import io.blockwire.wire.auth.TlsPsk;
import io.blockwire.wire.nvme.DiscoveryLog;
import io.blockwire.wire.text.Address;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The entries of the Discovery log page that one host sees: the exports by port, and then the discovery subsystems
 * (NVMe 2.1, "Discovery Log Page"). The log can have an entry for every export on every port, and a host reads only a
 * few at a time, so each entry is built when it is read. The conductor (control-plane) thread owns it.
 */
final class HostDiscoveryLog extends AbstractList<DiscoveryLog.Entry> {
    private final Index index;
    private final Access access;

    /**
     * The address at which the host reached the discovery controller. Log entries give it as the address of a port that
     * listens on the wildcard address.
     */
    private final Address discoveryAddress;

    private final List<PortEntries> portEntries = new ArrayList<>();
    private final List<DiscoveryLog.Entry> discoveryEntries;
    private int exportEntries;

    /** An NVMe port, with the TLS mode that it had when the index was built. */
    record ListedPort(Port port, TlsMode tls) {}

    /**
     * The exports that one host may connect to, as positions in {@link Index#exports}.
     *
     * @param withTls those for which the host has a TLS key
     * @param plainTcp those that admit the host over TCP in plain text
     */
    record Access(BitSet withTls, BitSet plainTcp, BitSet rdma) {
        BitSet on(ListedPort listed) {
            boolean isRdma = listed.port.address().needsRdma();
            BitSet exports = (BitSet) (isRdma ? rdma : withTls).clone();
            if (!isRdma && listed.tls == TlsMode.OPTIONAL) {
                exports.or(plainTcp);
            }
            return exports;
        }

        DiscoveryLog.Tls tlsOf(int position, ListedPort listed) {
            if (listed.port.address().needsRdma() || !withTls.get(position)) {
                return DiscoveryLog.Tls.NONE;
            }
            return listed.tls == TlsMode.OPTIONAL && plainTcp.get(position)
                    ? DiscoveryLog.Tls.OPTIONAL
                    : DiscoveryLog.Tls.REQUIRED;
        }
    }

    /**
     * The exports and their ports, from which the logs of all hosts are built.
     *
     * @param byPort for each NVMe port, the positions in {@code exports} of the exports on that port
     */
    record Index(List<Export> exports, Map<ListedPort, BitSet> byPort) {
        static Index of(List<Export> exports, List<ListedPort> ports) {
            Map<ListedPort, BitSet> byPort = new LinkedHashMap<>();
            for (ListedPort listed : ports) {
                BitSet positions = new BitSet();
                IntStream.range(0, exports.size())
                        .filter(i -> exports.get(i).isOn(listed.port.configured()))
                        .forEach(positions::set);
                byPort.put(listed, positions);
            }
            return new Index(exports, byPort);
        }

        /**
         * Returns the exports that the host may connect to from the address of {@code asking}. A host that has shown
         * one TLS key is not told of an export for which it needs another.
         */
        Access accessOf(String host, ConnectionHandle asking, Map<String, HostSettings> configured) {
            Access access = new Access(new BitSet(), new BitSet(), new BitSet());
            TlsPsk shown = asking.tls();
            for (int i = 0; i < exports.size(); i++) {
                Export export = exports.get(i);
                HostSecurity security = export.admits(host) ? HostSecurity.of(host, configured, export) : null;
                if (security != null
                        && security.allowsAddress(asking.peerAddress())
                        && (shown == null
                                || !export.security().containsKey(host)
                                || security.tlsKeys().isEmpty()
                                || security.tlsKeys().contains(shown.key()))) {
                    access.withTls.set(i, !security.tlsKeys().isEmpty());
                    access.plainTcp.set(i, security.allowsPlainText(Address.Scheme.NVME_TCP));
                    access.rdma.set(i, security.allowsPlainText(Address.Scheme.NVME_RDMA));
                }
            }
            return access;
        }
    }

    /** The consecutive log entries of one port. {@code first} is the number of its first entry in the log. */
    private static final class PortEntries {
        final Address address;
        final ListedPort listed;
        final int first;
        private final BitSet exports;

        /** The set bits of {@link #exports}, or null until an entry of this port is read. */
        private int @Nullable [] positions;

        PortEntries(Address address, ListedPort listed, int first, BitSet exports) {
            this.address = address;
            this.listed = listed;
            this.first = first;
            this.exports = exports;
        }

        /** Returns the position in {@link Index#exports} of the export that log entry {@code number} describes. */
        int exportPosition(int number) {
            if (positions == null) {
                positions = exports.stream().toArray();
            }
            return positions[number - first];
        }
    }

    HostDiscoveryLog(Index index, Access access, Address discoveryAddress, List<DiscoveryLog.Entry> discoveryEntries) {
        this.index = index;
        this.access = access;
        this.discoveryAddress = discoveryAddress;
        this.discoveryEntries = discoveryEntries;
        index.byPort.forEach((listed, onPort) -> listed.port
                .addressFrom(discoveryAddress)
                .ifPresent(address -> {
                    BitSet exports = access.on(listed);
                    exports.and(onPort);
                    portEntries.add(new PortEntries(address, listed, exportEntries, exports));
                    exportEntries += exports.cardinality();
                }));
    }

    /**
     * Returns a cache key. Two logs that are built from the same {@link Index} have the same entries if their keys are
     * equal.
     */
    List<Object> key() {
        return List.of(access, discoveryAddress, discoveryEntries);
    }

    @Override
    public DiscoveryLog.Entry get(int number) {
        if (number >= exportEntries) {
            return discoveryEntries.get(number - exportEntries);
        }
        int at = portEntries.size() - 1;
        while (portEntries.get(at).first > number) {
            at--;
        }
        PortEntries entries = portEntries.get(at);
        int position = entries.exportPosition(number);
        return new DiscoveryLog.Entry(
                DiscoveryLog.Subtype.NVM,
                entries.address,
                entries.listed.port.id(),
                index.exports.get(position).nqn(),
                access.tlsOf(position, entries.listed));
    }

    @Override
    public int size() {
        return exportEntries + discoveryEntries.size();
    }
}
