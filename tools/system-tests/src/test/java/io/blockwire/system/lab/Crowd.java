package io.blockwire.system.lab;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.initiator.PolledQueue;
import io.blockwire.target.config.Export;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * Many hosts for the lab: {@code Crowd COUNT ADDRESS...}. It connects them all and prints "connected"; on a line of
 * input it disconnects them, connects and disconnects as often again, and prints "reconnected".
 */
public final class Crowd {
    private static final int DEPTH = 127;
    private static final int BLOCK = 16 << 10;

    private Crowd() {}

    public static void main(String[] args) throws IOException {
        int count = Integer.parseInt(args[0]);
        List<Address> addresses = Stream.of(args).skip(1).map(Address::parse).toList();
        try (Initiator initiator = Initiator.builder()
                .keepAlive(Duration.ofMinutes(2))
                .timeout(Duration.ofMinutes(4))
                .build()) {
            try (Closer hosts = new Closer()) {
                for (int i = 0; i < count; i++) {
                    hosts.add(visit(initiator, addresses.get(i % addresses.size()), i));
                }
                System.out.println("connected");
                System.in.read();
            }
            for (int i = 0; i < count; i++) {
                visit(initiator, addresses.get(i % addresses.size()), i).close();
            }
            System.out.println("reconnected");
        }
    }

    /** Connects a host with an admin and an I/O queue, and checks that a block of its own reads back. */
    private static Resource visit(Initiator initiator, Address address, int index) throws DeviceException {
        BlockDevice device = initiator.open(new VolumeUri(address, Export.DEFAULT_NQN, 1).toString());
        PolledQueue queue = device.openQueue(DEPTH, 2L * BLOCK);
        MemorySegment written = queue.buffers().asSlice(0, BLOCK).fill((byte) (index + 1));
        queue.write((long) index * BLOCK, 0, BLOCK, 0);
        queue.await((_, status) -> assertThat(status).isZero());
        queue.read((long) index * BLOCK, BLOCK, BLOCK, 0);
        queue.await((_, status) -> assertThat(status).isZero());
        assertThat(written.mismatch(queue.buffers().asSlice(BLOCK))).isEqualTo(-1);
        return () -> {
            queue.close();
            device.close();
        };
    }
}
