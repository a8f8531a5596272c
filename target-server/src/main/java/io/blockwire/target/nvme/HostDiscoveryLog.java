package io.blockwire.target.nvme;

import io.blockwire.target.config.Export;
import io.blockwire.target.core.Port;
import io.blockwire.wire.nvme.DiscoveryLog;
import io.blockwire.wire.text.Address;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The entries of the Discovery log page that one host sees, ordered by port (NVMe-oF 1.1, "Discovery Log Page"). The
 * log can have an entry for every export on every port, and a host reads only a few at a time, so each entry is built
 * when it is read. The conductor (control-plane) thread owns it.
 */
final class HostDiscoveryLog extends AbstractList<DiscoveryLog.Entry> {
    private final Index index;

    /** The positions, in {@link Index#exports}, of the exports that allow the host. */
    private final BitSet allowed;

    /**
     * The address at which the host reached the discovery controller. Log entries give it as the address of a port that
     * listens on the wildcard address.
     */
    private final Address discoveryAddress;

    private final List<PortEntries> portEntries = new ArrayList<>();
    private int size;

    /**
     * The exports and their ports, from which the logs of all hosts are built.
     *
     * @param byPort for each NVMe port, the positions in {@code exports} of the exports on that port
     */
    record Index(List<Export> exports, Map<Port, BitSet> byPort) {
        static Index of(List<Export> exports, List<Port> ports) {
            Map<Port, BitSet> byPort = new LinkedHashMap<>();
            ports.stream()
                    .filter(port -> port.commandSet() == Address.CommandSet.NVME)
                    .forEach(port -> byPort.put(port, select(exports, export -> export.isOn(port.configured()))));
            return new Index(exports, byPort);
        }

        /** Returns the positions of the exports that the host may connect to. */
        BitSet exportsAllowing(String host) {
            return select(exports, export -> export.admits(host));
        }

        private static BitSet select(List<Export> exports, Predicate<Export> which) {
            BitSet positions = new BitSet();
            IntStream.range(0, exports.size())
                    .filter(i -> which.test(exports.get(i)))
                    .forEach(positions::set);
            return positions;
        }
    }

    /** The consecutive log entries of one port. {@code first} is the number of its first entry in the log. */
    private static final class PortEntries {
        final Address address;
        final int portId;
        final int first;
        private final BitSet exports;

        /** The set bits of {@link #exports}, or null until an entry of this port is read. */
        private int @Nullable [] positions;

        PortEntries(Address address, int portId, int first, BitSet exports) {
            this.address = address;
            this.portId = portId;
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

    HostDiscoveryLog(Index index, BitSet allowed, Address discoveryAddress) {
        this.index = index;
        this.allowed = allowed;
        this.discoveryAddress = discoveryAddress;
        index.byPort.forEach((port, onPort) -> port.addressFrom(discoveryAddress)
                .ifPresent(address -> {
                    BitSet exports = (BitSet) onPort.clone();
                    exports.and(allowed);
                    portEntries.add(new PortEntries(address, port.id(), size, exports));
                    size += exports.cardinality();
                }));
    }

    /**
     * Returns a cache key. Two logs that are built from the same {@link Index} have the same entries if their keys are
     * equal.
     */
    List<Object> key() {
        return List.of(allowed, discoveryAddress);
    }

    @Override
    public DiscoveryLog.Entry get(int number) {
        int at = portEntries.size() - 1;
        while (portEntries.get(at).first > number) {
            at--;
        }
        PortEntries entries = portEntries.get(at);
        Export export = index.exports.get(entries.exportPosition(number));
        return new DiscoveryLog.Entry(entries.address, entries.portId, export.nqn());
    }

    @Override
    public int size() {
        return size;
    }
}
