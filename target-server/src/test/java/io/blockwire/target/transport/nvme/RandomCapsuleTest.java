package io.blockwire.target.transport.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.SteppedTarget;
import java.util.List;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Tests that randomly corrupted NVMe/RDMA capsules harm neither the target nor another host. */
class RandomCapsuleTest {
    /** Sends valid commands with a few bytes changed, which reach much more of the code than random bytes do. */
    @Property(seed = "2", tries = 20)
    void noCapsuleHarmsTheTargetOrAnotherHost(@ForAll long seed, @ForAll DeviceProfile profile) {
        SplittableRandom random = new SplittableRandom(seed);
        try (SteppedTarget target = new SteppedTarget(RdmaProviderFixture.soft(profile), config -> config)) {
            RawRdmaQueue bystander = RawRdmaQueue.controller(target).ioQueue(1, 4);
            for (int round = 0; round < 10; round++) {
                try (RawRdmaQueue admin = RawRdmaQueue.controller(target);
                        RawRdmaQueue io = admin.ioQueue(1, 8);
                        RawRdmaQueue fresh = RawRdmaQueue.accepted(target, 2, 8)) {
                    for (int i = 0; i < 60; i++) {
                        RawRdmaQueue queue = List.of(admin, io, io, fresh).get(random.nextInt(4));
                        if (!queue.peer.wasClosed() && queue.peer.sends.availableWrs() > 0) {
                            queue.sendBytes(mutated(queue, random));
                            target.settle();
                        }
                    }
                }
                target.awaitConnections(2);
            }
            byte[] data = RdmaProviderFixture.randomBytes(8192, seed);
            bystander.writing(Capsule.write(0, 16), data);
            assertThat(bystander.reading(Capsule.read(0, 16), 8192).array()).isEqualTo(data);
        }
    }

    private static byte[] mutated(RawRdmaQueue queue, SplittableRandom random) {
        List<Capsule> valid = List.of(
                queue.withKeyedSgl(Capsule.read(5, 16), 0, 8192),
                queue.withKeyedSgl(Capsule.write(5, 16), 0, 8192),
                Capsule.write(5, 1).withInCapsuleData(new byte[512]),
                Capsule.read(5, 1)
                        .sgl(0x31, 0, 16)
                        .append(Capsule.descriptor(0x40, queue.peer.base, 512, queue.peer.region.rkey())),
                queue.withKeyedSgl(Capsule.of(0x06, 1, random.nextInt(4)), 0, 4096),
                queue.withKeyedSgl(Capsule.of(0x02, 0, 127 << 16 | random.nextInt(6)), 0, 512),
                Capsule.of(0x09 + random.nextInt(2), 0, random.nextInt(16), random.nextInt()),
                Capsule.of(0x0C, 0),
                Capsule.getProperty(0x1C),
                Capsule.connect(2, 7, 0).withInCapsuleData(Capsule.connectData(2, Export.DEFAULT_NQN, Capsule.HOST)));
        byte[] capsule = valid.get(random.nextInt(valid.size())).toBytes();
        for (int changes = random.nextInt(3); changes > 0; changes--) {
            capsule[random.nextInt(Math.min(capsule.length, 80))] =
                    (byte) (random.nextBoolean() ? 0xFF : random.nextInt());
        }
        return capsule;
    }
}
