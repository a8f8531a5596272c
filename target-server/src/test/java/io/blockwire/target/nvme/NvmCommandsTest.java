package io.blockwire.target.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.CephTestCluster;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests the NVM command set on a store in memory, on a file and on Ceph. */
@Tag("volume-contract")
@ParameterizedClass
@MethodSource("sources")
class NvmCommandsTest extends TargetTestBase {
    private static final int MIB = 1 << 20;
    private static final int BLOCKS = 32768;

    @Parameter
    String source;

    private RawRdmaQueue admin;
    private RawRdmaQueue io;

    static List<String> sources() {
        return CephTestCluster.isEnabled() ? List.of("rbd") : List.of("ram:16M", "a.img,size=16M");
    }

    @BeforeEach
    void connect() {
        admin = (CephTestCluster.isEnabled()
                        ? fixture.start(TargetFixture.export(
                                        "default",
                                        "rbd:rbd/" + CephTestCluster.shared().createImage(16))
                                + CephTestCluster.shared().tomlTable())
                        : fixture.serve(source))
                .admin();
        io = admin.ioQueue(1, 16);
    }

    private static Capsule fusedCompare(int blocks, int value) {
        return Capsule.compare(4, blocks).u8(1, 0x41).cid(1).withInCapsuleData(filled(512 * blocks, value));
    }

    private static Capsule fusedWrite(int blocks, int value) {
        return Capsule.write(4, blocks).u8(1, 0x42).cid(2).withInCapsuleData(filled(512 * blocks, value));
    }

    /** Sends the commands, and returns their statuses in the order of their command identifiers. */
    private List<Integer> statuses(Capsule... commands) {
        io.send(commands);
        return Stream.generate(io::next)
                .limit(commands.length)
                .sorted(Comparator.comparing(Capsule.Response::cid))
                .map(Capsule.Response::status)
                .toList();
    }

    @Test
    void compareFindsOneWrongBitAnywhere() {
        byte[] data = RdmaProviderFixture.randomBytes(MIB, 1);
        io.writing(Capsule.write(1, 2048), data);
        assertOk(io.writing(Capsule.compare(1, 2048), data));
        for (int at : new int[] {0, 131071, 131072, MIB - 1}) {
            byte[] other = data.clone();
            other[at] ^= 1;
            assertStatus(io.writing(Capsule.compare(1, 2048), other), 0x285, true);
        }
    }

    @Test
    void aFusedWriteHappensOnlyIfItsCompareSucceeds() {
        assertThat(statuses(fusedCompare(8, 0), fusedWrite(8, 5))).containsExactly(0, 0);
        assertThat(statuses(fusedCompare(8, 0), fusedWrite(8, 6))).containsExactly(0x285, 0x009);
        assertThat(io.reading(Capsule.read(4, 8), 4096).array()).containsOnly(5);

        io.peer.put(0, filled(512, 5));
        assertThat(statuses(io.withKeyedSgl(Capsule.compare(4, 1).u8(1, 0x41).cid(1), 0, 512), fusedWrite(1, 7)))
                .as("the write's data comes first")
                .containsExactly(0, 0);
        assertThat(statuses(fusedCompare(1, 5), fusedWrite(1, 8))).containsExactly(0x285, 0x009);
        assertThat(io.reading(Capsule.read(4, 1), 512).array()).containsOnly(7);
    }

    @Test
    void anInvalidFusedPairWritesNothing() {
        assertThat(statuses(fusedWrite(1, 1))).containsExactly(0x00A);
        assertThat(statuses(fusedCompare(1, 0), Capsule.flush().cid(2))).containsExactly(0x00A, 0);
        assertThat(statuses(fusedCompare(1, 0), fusedWrite(2, 1))).containsExactly(0x002, 0x002);
        assertThat(statuses(fusedCompare(1, 0).u8(0, 0x01), fusedWrite(1, 1))).containsExactly(0x002, 0x009);
        assertThat(statuses(fusedCompare(1, 0), fusedWrite(1, 1).sgl(0x01, 0, 100)))
                .containsExactly(0x009, 0x00F);
        assertThat(statuses(
                        io.withKeyedSgl(Capsule.compare(4, 16).u8(1, 0x41).cid(1), 0, 8192),
                        io.withKeyedSgl(Capsule.write(4, 16).u8(1, 0x42).cid(2), 0, 8192)))
                .containsExactly(0x014, 0x009);
        assertThat(statuses(fusedWrite(1, 1).u8(1, 0x43))).containsExactly(0x002);
        assertThat(io.reading(Capsule.read(4, 16), 8192).array()).containsOnly(0);
        io.send(fusedCompare(1, 0));
        fixture.target.settle();
        assertThat(admin.run(Capsule.of(0x08, 0, 1 << 16 | 1)).result())
                .as("a fused command that waits for its partner can be aborted")
                .isZero();
        assertThat(List.of(io.next().status(), io.run(fusedWrite(1, 1)).status()))
                .containsExactly(0x007, 0x009);
        io.send(fusedCompare(1, 0)); // this Compare is still waiting when the connection ends
        fixture.target.settle();
    }

    @Test
    void randomChangesAgreeWithAModel() {
        SplittableRandom random = new SplittableRandom(4);
        boolean discardZeroes = (admin.reading(Capsule.of(0x06, 1, 0), 4096).get(33) & 7) == 1;
        assertThat(discardZeroes).isNotEqualTo(CephTestCluster.isEnabled());
        int span = 4096;
        byte[] model = new byte[2 * span * 512];
        for (int round = 0; round < 150; round++) {
            int blocks = random.nextInt(1, random.nextBoolean() ? 16 : 1500);
            int lba = random.nextInt(span - blocks) + round % 2 * span;
            int other = random.nextInt(span - blocks) + (1 - round % 2) * span;
            int kind = random.nextInt(6);
            byte[] data = kind < 3
                    ? RdmaProviderFixture.randomBytes(512 * blocks, round)
                    : kind == 3
                            ? Arrays.copyOfRange(model, 512 * other, 512 * (other + blocks))
                            : new byte[512 * blocks];
            assertOk(
                    switch (kind) {
                        case 3 ->
                            io.run(
                                    blocks == 1
                                            ? Capsule.copy(lba, other, 1)
                                            : Capsule.copy(lba, other, 1, other + 1, blocks - 1));
                        case 4 -> io.run(Capsule.writeZeroes(lba, blocks).u8(51, round & 2));
                        case 5 -> io.run(Capsule.discard(lba + 1, blocks - 1, 7, 0, lba, 1));
                        default -> io.writing(Capsule.write(lba, blocks), data);
                    });
            if (kind == 5 && !discardZeroes) {
                data = io.reading(Capsule.read(lba, blocks), data.length).array();
                for (int i = 0; i < data.length; i++) {
                    assertThat(data[i] == 0 || data[i] == model[512 * lba + i]).isTrue();
                }
            }
            System.arraycopy(data, 0, model, 512 * lba, data.length);
        }
        for (int at = 0; at < model.length; at += MIB) {
            assertThat(io.reading(Capsule.read(at / 512, 2048), MIB).array())
                    .isEqualTo(Arrays.copyOfRange(model, at, at + MIB));
        }
    }

    @Test
    void aWholeRangeListIsValidatedBeforeAnyBlockChanges() {
        io.writing(Capsule.write(0, 1), filled(512, 1));
        Map<Capsule, Integer> statuses = new LinkedHashMap<>();
        statuses.put(Capsule.discard(0, 1, BLOCKS, 1), 0x080);
        statuses.put(Capsule.discard(0, 1, -1, 2), 0x080);
        statuses.put(Capsule.discard(0, 1).u8(40, 1), 0x00F);
        statuses.put(Capsule.discard(0, 1).u8(44, 0x3), 0);
        statuses.put(Capsule.writeZeroes(0, BLOCKS + 1), 0x080);
        statuses.put(Capsule.copy(0, 8, 1, BLOCKS, 1), 0x080);
        statuses.put(Capsule.copy(BLOCKS - 1, 8, 2), 0x080);
        statuses.put(Capsule.copy(0, 8, 2, 2, 1), 0x187);
        statuses.put(Capsule.copy(0, 10000, 8192, 20000, 1), 0x183);
        statuses.put(Capsule.copy(0, 8, 1).u8(48, 128), 0x183);
        statuses.put(Capsule.copy(0, 8, 1).u8(49, 1), 0x002);
        assertThat(statuses.keySet())
                .map(command -> io.run(command).status())
                .containsExactlyElementsOf(statuses.values());
        assertThat(io.reading(Capsule.read(0, 1), 512).array()).containsOnly(1);
    }

    @Test
    void aDiscardMayDescribeAWholePageAsLinuxDoes() {
        io.writing(Capsule.write(0, 1), filled(512, 1));
        byte[] page = filled(4096, -1);
        System.arraycopy(Capsule.discard(0, BLOCKS).toBytes(), 64, page, 0, 16);
        assertOk(io.writing(Capsule.of(0x09, 1, 0, 4), page));
        assertThat(io.reading(Capsule.read(0, 1), 512).array()).containsOnly(0);
    }

    @Test
    void theErrorLogHasTheLastFailuresNewestFirst() {
        IntStream.rangeClosed(1, 70)
                .forEach(cid -> io.run(Capsule.writeZeroes(BLOCKS + cid, 1).cid(cid)));
        ByteBuffer log = admin.reading(Capsule.log(0x01, 4096), 4096);
        assertThat(HexFormat.of().formatHex(log.array(), 0, 28))
                .isEqualTo("4600000000000000" + "0100" + "4600" + "0081" + "ffff" + "4680000000000000" + "01000000");
        assertThat(log.getLong(63 * 64)).isEqualTo(7);
        assertThat(admin.reading(Capsule.log(0x02, 512), 512).getLong(176)).isEqualTo(70);
    }

    @Test
    void theEffectsLogListsExactlyTheSupportedCommands() {
        ByteBuffer log = admin.reading(Capsule.log(0x05, 4096), 4096);
        for (int opcode = 0; opcode < 256; opcode++) {
            assertThat(io.run(Capsule.of(opcode, 1)).status() != 0x001 && opcode != 0x7F)
                    .as("opcode %x", opcode)
                    .isEqualTo(log.getInt(1024 + 4 * opcode) != 0);
        }
        assertThat(IntStream.range(0, 256).filter(opcode -> log.getInt(1024 + 4 * opcode) == 0x10_0003))
                .containsExactly(0x01, 0x08, 0x09, 0x19);
    }
}
