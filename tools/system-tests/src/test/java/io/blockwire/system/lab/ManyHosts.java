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
 * A program that {@code tools/lab} runs to connect many hosts: {@code ManyHosts COUNT ADDRESS...}. It connects COUNT
 * hosts and prints "connected". After a line on standard input it disconnects them, connects and disconnects COUNT
 * more, and prints "reconnected". It runs on the main thread.
 */
public final class ManyHosts {
    private static final int DEPTH = 127;
    private static final int BLOCK = 16 << 10;

    private ManyHosts() {}

    public static void main(String[] args) throws IOException {
        int count = Integer.parseInt(args[0]);
        List<Address> addresses = Stream.of(args).skip(1).map(Address::parse).toList();
        try (Initiator initiator = Initiator.builder()
                .keepAlive(Duration.ofMinutes(2))
                .timeout(Duration.ofMinutes(4))
                .build()) {
            try (Closer hosts = new Closer()) {
                for (int i = 0; i < count; i++) {
                    hosts.add(connectAndVerify(initiator, addresses.get(i % addresses.size()), i));
                }
                System.out.println("connected");
                System.in.read();
            }
            for (int i = 0; i < count; i++) {
                connectAndVerify(initiator, addresses.get(i % addresses.size()), i)
                        .close();
            }
            System.out.println("reconnected");
        }
    }

    /** Connects a host with an admin queue and an I/O queue, and checks that it can write a block and read it back. */
    private static Resource connectAndVerify(Initiator initiator, Address address, int index) throws DeviceException {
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
