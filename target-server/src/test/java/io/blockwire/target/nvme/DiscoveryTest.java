package io.blockwire.target.nvme;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests what the Discovery log says of TLS, and the discovery subsystem's own entry and NQN. */
class DiscoveryTest extends TargetTestBase {
    private static final String OPEN = "listen = ['nvme+rdma://127.0.0.1', 'nvme+tcp://127.0.0.1:0',"
            + " {address = 'nvme+tcp://127.0.0.2:0', tls = 'required'}]\n"
            + TargetFixture.export("default", "ram:1M") + Secrets.HOST_TABLE;
    private static final String WITH_KEY = OPEN + "tls-key-file = 'host.psk'\n";

    @BeforeEach
    void serve() {
        fixture.write("host.psk", Secrets.TLS_KEY);
        fixture.start(OPEN);
    }

    private RawRdmaQueue discovery(String nqn) {
        return RawRdmaQueue.controller(fixture.target, nqn, 0);
    }

    private static List<ByteBuffer> entries(RawRdmaQueue discovery, int subtype) {
        ByteBuffer log = discovery.reading(Capsule.log(0x70, 8192), 8192);
        return IntStream.rangeClosed(1, log.getInt(8))
                .mapToObj(i -> log.slice(i * 1024, 1024).order(log.order()))
                .filter(entry -> entry.get(2) == subtype)
                .toList();
    }

    /** Returns the port id, the secure channel bits of TREQ, and for TCP the SECTYPE of each subsystem's entry. */
    private List<String> security() {
        return entries(discovery(Capsule.DISCOVERY), 2).stream()
                .map(entry ->
                        entry.getShort(4) + " " + (entry.get(3) & 3) + (entry.get(0) == 3 ? " " + entry.get(768) : ""))
                .toList();
    }

    private static String nqnAt(ByteBuffer data, int offset) {
        return UTF_8.decode(data.slice(offset, 256)).toString().replace("\0", "");
    }

    @Test
    void aHostIsToldOfTheListenersThatItCanUseAndWhereToUseTls() {
        assertThat(security()).containsExactly("1 0", "2 0 0");
        fixture.reload(WITH_KEY);
        assertThat(security()).containsExactly("2 1 2", "3 1 2");
        fixture.reload(WITH_KEY + "allow-plain-text = ['nvme+rdma', 'nvme+tcp']");
        assertThat(security()).containsExactly("1 0", "2 2 2", "3 1 2");
    }

    @Test
    void aNewKeyIsAChangeOfTheLog() {
        RawRdmaQueue discovery = discovery(Capsule.DISCOVERY);
        assertOk(discovery.run(Capsule.of(0x09, 0, 0x0B, 1 << 31)));
        discovery.send(Capsule.of(0x0C, 0));

        fixture.reload(WITH_KEY);

        assertThat(discovery.next().result()).isEqualTo(0x70_F002);
    }

    @Test
    void theOwnEntryAndIdentifyNameAUniqueNqnThatOutlastsARestart() {
        RawRdmaQueue discovery = discovery(Capsule.DISCOVERY);
        ByteBuffer own = entries(discovery, 3).getFirst();
        String unique = nqnAt(own, 256);

        assertThat(unique)
                .startsWith("nqn.2014-08.org.nvmexpress:uuid:")
                .isEqualTo(nqnAt(discovery.reading(Capsule.of(0x06, 0, 1), 4096), 768));
        assertThat(own.getShort(10)).as("DUPRETINFO and EPCSD").isEqualTo((short) 3);
        fixture.restart();
        assertThat(entries(discovery(unique), 2)).hasSize(2);
    }
}
