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
 * The entries of the discovery log that one host sees, listener by listener. The log has up to exports times listeners
 * entries and a host reads a few at a time, so an entry is made only when it is read. It belongs to the conductor.
 */
final class DiscoveryView extends AbstractList<DiscoveryLog.Entry> {
    private final Index index;
    private final BitSet admitted;
    private final Address askedAt;
    private final List<Section> sections = new ArrayList<>();
    private int size;

    /**
     * The part that is the same for all hosts.
     *
     * @param byPort for each NVMe listener, the positions of the exports that are on it
     */
    record Index(List<Export> exports, Map<Port, BitSet> byPort) {
        static Index of(List<Export> exports, List<Port> ports) {
            Map<Port, BitSet> byPort = new LinkedHashMap<>();
            ports.stream()
                    .filter(port -> port.commandSet() == Address.CommandSet.NVME)
                    .forEach(port -> byPort.put(port, select(exports, export -> export.isOn(port.configured()))));
            return new Index(exports, byPort);
        }

        /** The positions of the exports that the host may connect to. */
        BitSet admitting(String host) {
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

    /** The entries of one listener, from number {@code first} on. */
    private static final class Section {
        final Address address;
        final int portId;
        final int first;
        final BitSet exports;
        int @Nullable [] positions;

        Section(Address address, int portId, int first, BitSet exports) {
            this.address = address;
            this.portId = portId;
            this.first = first;
            this.exports = exports;
        }
    }

    DiscoveryView(Index index, BitSet admitted, Address askedAt) {
        this.index = index;
        this.admitted = admitted;
        this.askedAt = askedAt;
        index.byPort.forEach((port, onPort) -> port.addressFrom(askedAt).ifPresent(address -> {
            BitSet exports = (BitSet) onPort.clone();
            exports.and(admitted);
            sections.add(new Section(address, port.id(), size, exports));
            size += exports.cardinality();
        }));
    }

    /** Equal for two views of one index that have the same entries for the same reason. */
    List<Object> key() {
        return List.of(admitted, askedAt);
    }

    @Override
    public DiscoveryLog.Entry get(int number) {
        int at = sections.size() - 1;
        while (sections.get(at).first > number) {
            at--;
        }
        Section section = sections.get(at);
        if (section.positions == null) {
            section.positions = section.exports.stream().toArray();
        }
        Export export = index.exports.get(section.positions[number - section.first]);
        return new DiscoveryLog.Entry(section.address, section.portId, export.nqn());
    }

    @Override
    public int size() {
        return size;
    }
}
