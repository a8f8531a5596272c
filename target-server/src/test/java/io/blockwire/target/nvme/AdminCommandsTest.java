package io.blockwire.target.nvme;

import static io.blockwire.target.testing.TestSettings.withListen;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.wire.text.Address;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Tests Identify, the features and the log pages, against the specification's byte offsets and status codes. */
class AdminCommandsTest {
    private static final String HIDDEN = "nqn.2026-12.io.blockwire:hidden";

    @AutoClose
    private final SteppedTarget target = new SteppedTarget(
            RdmaProviderFixture.soft(DeviceProfile.CONNECTX),
            config -> withListen(
                            config,
                            List.of(
                                    Address.parse("nvme+rdma://127.0.0.1:4420"),
                                    Address.parse("nvme+rdma://0.0.0.0:4430"),
                                    Address.parse("nvme+rdma://[::]:4440"),
                                    Address.parse("nvme+rdma://[2001:db8::1]")))
                    .withExports(List.of(
                            config.service().exports().getFirst(), new Export(HIDDEN, List.of(), Set.of(), false))));

    private final RawRdmaQueue admin = RawRdmaQueue.controller(target);

    private static String text(ByteBuffer page, int at, int length) {
        return new String(page.array(), at, length, StandardCharsets.UTF_8).trim();
    }

    private static Capsule log(int id, int length, int offset) {
        return Capsule.of(0x02, -1, (length / 4 - 1) << 16 | id, 0, offset);
    }

    @Test
    void identifyControllerHasTheFieldsThatAFabricsHostNeeds() {
        ByteBuffer page = admin.reading(Capsule.of(0x06, 0, 1), 4096);
        assertThat(text(page, 4, 20)).matches("[0-9a-f]{20}");
        assertThat(text(page, 24, 40)).isEqualTo("Blockwire");
        assertThat(text(page, 768, 256)).isEqualTo(Export.DEFAULT_NQN);
        assertThat(page.get(77)).as("MDTS").isEqualTo((byte) 8);
        assertThat(page.getShort(78)).as("CNTLID").isEqualTo((short) admin.cntlid);
        assertThat(page.getShort(514)).as("MAXCMD").isEqualTo((short) 128);
        assertThat(page.getShort(520)).as("ONCS").isEqualTo((short) 0x32D);
        assertThat(page.getInt(536)).as("SGLS").isEqualTo(0x10_0005);
        assertThat(List.of(page.getInt(1792), page.getInt(1796)))
                .as("IOCCSZ, IORCSZ")
                .containsExactly(260, 1);
        assertThat(page.get(1803)).as("MSDBD").isEqualTo((byte) 32);
    }

    @Test
    void namespacesHaveTheirSizesAndDistinctIdentities() {
        assertThat(Arrays.copyOf(admin.reading(Capsule.of(0x06, 0, 2), 4096).array(), 12))
                .containsExactly(1, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0);
        assertThat(admin.reading(Capsule.of(0x06, 1, 2), 4096).getLong(0))
                .as("the NSIDs above 1")
                .isEqualTo(2);
        ByteBuffer ram = admin.reading(Capsule.of(0x06, 1, 0), 4096);
        ByteBuffer readOnly = admin.reading(Capsule.of(0x06, 2, 0), 4096);
        assertThat(List.of(ram.getLong(0), readOnly.getLong(0))).containsExactly(32768L, 262144L);
        assertThat(new byte[] {ram.get(130), readOnly.get(130), ram.get(99), readOnly.get(99)})
                .containsExactly(9, 12, 0, 1);
        assertThat(ram.getLong(104)).as("NGUID").isNotZero().isNotEqualTo(readOnly.getLong(104));
        ByteBuffer descriptors = admin.reading(Capsule.of(0x06, 1, 3), 4096);
        assertThat(List.of(descriptors.getInt(0), descriptors.getInt(20), descriptors.getInt(40)))
                .containsExactly(0x1002, 0x1003, 0x0104);
        assertThat(descriptors.getLong(4)).isEqualTo(ram.getLong(104));
        assertThat(admin.reading(Capsule.of(0x06, 3, 0), 4096).array())
                .as("an inactive namespace")
                .containsOnly(0);
    }

    @Test
    void invalidAdminCommandsGetTheSpecifiedStatus() {
        Map<Capsule, Integer> statuses = new LinkedHashMap<>();
        statuses.put(Capsule.of(0x80, 0), 0x001);
        statuses.put(admin.withKeyedSgl(Capsule.of(0x06, 0, 0x7F), 0, 4096), 0x002);
        statuses.put(admin.withKeyedSgl(Capsule.of(0x06, 0, 0), 0, 4096), 0x00B);
        statuses.put(admin.withKeyedSgl(Capsule.of(0x06, -2, 2), 0, 4096), 0x00B);
        statuses.put(admin.withKeyedSgl(Capsule.of(0x06, 0, 1), 0, 512), 0x00F);
        statuses.put(Capsule.of(0x06, 0, 1), 0x00F);
        statuses.put(admin.withKeyedSgl(log(0x02, 512, 0), 0, 2 << 20), 0x002);
        statuses.put(admin.withKeyedSgl(log(0x70, 1024, 0), 0, 1024), 0x109);
        statuses.put(admin.withKeyedSgl(log(0x02, 512, 516), 0, 512), 0x002);
        statuses.put(admin.withKeyedSgl(log(0x02, 512, 2), 0, 512), 0x002);
        statuses.put(Capsule.of(0x0A, 0, 0x08), 0x002);
        statuses.put(Capsule.of(0x09, 0, 0x8000_000B), 0x10D);
        statuses.put(Capsule.of(0x09, 0, 0x07, 0xFFFF), 0x002);
        statuses.put(Capsule.of(0x09, 0, 0x06, 0), 0x10E);
        assertThat(statuses.keySet())
                .map(command -> admin.run(command).status())
                .containsExactlyElementsOf(statuses.values());
    }

    @Test
    void getFeaturesReturnsTheValuesThatWereSet() {
        assertThat(admin.run(Capsule.of(0x09, 0, 0x07, 0x3F_003F)).result()).isEqualTo(0x7_0007);
        admin.run(Capsule.of(0x09, 0, 0x0B, 0x100));
        assertThat(admin.run(Capsule.of(0x0A, 0, 0x0B)).result()).isEqualTo(0x100);
        admin.run(Capsule.of(0x09, 0, 0x0F, 1234));
        assertThat(admin.run(Capsule.of(0x0A, 0, 0x0F)).result())
                .as("rounded up to KAS")
                .isEqualTo(1300);
        assertThat(admin.reading(Capsule.of(0x0A, 0, 0x81, 1), 16).get(0)).isEqualTo((byte) 0xAB);
        admin.ioQueue(1, 4);
        assertThat(admin.run(Capsule.of(0x09, 0, 0x07, 0)).status()).isEqualTo(0x00C);
    }

    @Test
    void theSmartLogCountsReadsAndWritesAndIsPaddedWithZeroes() {
        RawRdmaQueue io = admin.ioQueue(1, 4);
        io.writing(Capsule.write(0, 1001), RdmaProviderFixture.randomBytes(1001 * 512, 1));
        io.reading(Capsule.read(0, 128), 65536);
        io.reading(Capsule.read(0, 128), 65536);
        ByteBuffer page = admin.reading(log(0x02, 65536, 0), 65536);
        assertThat(List.of(page.getLong(32), page.getLong(48), page.getLong(64), page.getLong(80)))
                .containsExactly(1L, 2L, 2L, 1L);
        assertThat(Arrays.copyOfRange(page.array(), 512, 65536)).containsOnly(0);
    }

    @Test
    void discoveryListsTheHostsExportsAtAddressesThatItCanReach() {
        RawRdmaQueue discovery = RawRdmaQueue.controller(target, Capsule.DISCOVERY, 0);
        assertThat(discovery.reading(Capsule.of(0x06, 0, 1), 4096).get(111))
                .as("CNTRLTYPE")
                .isEqualTo((byte) 2);
        assertThat(discovery.reading(log(0x70, 16, 0), 16).getLong(8))
                .as("three exports, and its own entry")
                .isEqualTo(4);
        assertThat(IntStream.rangeClosed(1, 3).mapToObj(i -> discovery.reading(log(0x70, 1024, i * 1024), 1024)))
                .map(entry -> HexFormat.of().formatHex(entry.array(), 0, 10) + " " + text(entry, 512, 256) + " "
                        + text(entry, 32, 32) + " " + text(entry, 256, 256))
                .containsExactly(
                        "010102040100ffff2000 127.0.0.1 4420 " + Export.DEFAULT_NQN,
                        "010102040200ffff2000 127.0.0.1 4430 " + Export.DEFAULT_NQN,
                        "010202040400ffff2000 2001:db8::1 4420 " + Export.DEFAULT_NQN);
        assertThat(discovery
                        .run(discovery.withKeyedSgl(log(0x02, 512, 0), 0, 512))
                        .status())
                .isEqualTo(0x109);
    }
}
