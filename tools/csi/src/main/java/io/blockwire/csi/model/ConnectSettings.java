package io.blockwire.csi.model;

import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How nodes connect to a volume. It comes from the StorageClass, and is kept in the PersistentVolume as the volume
 * context. Immutable.
 *
 * @param addresses the paths to connect; if empty, all listeners of the target
 * @param ioQueues the I/O queues on each path
 */
public record ConnectSettings(Transport transport, List<Address> addresses, int ioQueues) {
    public static final List<String> KEYS = List.of("transport", "addresses", "ioQueues");

    /** Each volume has its own controllers, so a queue for each of a node's CPUs would mostly waste memory. */
    private static final int DEFAULT_IO_QUEUES = 4;

    private static final int MAX_IO_QUEUES = 256;

    public enum Transport {
        TCP,
        RDMA,
        /** RDMA where the node has it, and otherwise TCP. */
        AUTO;

        public boolean permits(Address address) {
            return this == AUTO || address.needsRdma() == (this == RDMA);
        }
    }

    public static ConnectSettings from(Parameters parameters) {
        ConnectSettings settings = new ConnectSettings(
                parameters
                        .get("transport", text -> EnumNames.parse(Transport.class, text))
                        .orElse(Transport.AUTO),
                parameters.get("addresses", ConnectSettings::parseAddresses).orElse(List.of()),
                parameters
                        .get("ioQueues", text -> (int) Parameters.number(text, 1, MAX_IO_QUEUES))
                        .orElse(DEFAULT_IO_QUEUES));
        if (!settings.addresses.isEmpty() && settings.addresses.stream().noneMatch(settings.transport::permits)) {
            throw new InputException("none of the addresses has the transport " + EnumNames.name(settings.transport));
        }
        return settings;
    }

    private static List<Address> parseAddresses(String text) {
        List<String> words =
                Stream.of(text.split("[,\\s]+")).filter(word -> !word.isEmpty()).toList();
        if (!words.stream().allMatch(word -> word.matches("(?i)nvme\\+(tcp|rdma)://.*"))) {
            throw new InputException("list only nvme+tcp:// and nvme+rdma:// addresses, with commas between them");
        }
        return words.stream().map(Address::parse).toList();
    }

    public Map<String, String> toMap() {
        Map<String, String> map =
                new HashMap<>(Map.of("transport", EnumNames.name(transport), "ioQueues", Integer.toString(ioQueues)));
        if (!addresses.isEmpty()) {
            map.put("addresses", addresses.stream().map(Address::toString).collect(Collectors.joining(",")));
        }
        return map;
    }
}
