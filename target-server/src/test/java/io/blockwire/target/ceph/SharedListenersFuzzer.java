package io.blockwire.target.ceph;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.referral.Referral;
import io.blockwire.wire.nvme.DiscoveryLog;
import io.blockwire.wire.text.Address;
import java.util.List;

/**
 * The fuzz harness for the listeners that another gateway has published. An input is the rows, and gets a valid header
 * and checksum. The harness runs on one thread.
 */
public final class SharedListenersFuzzer {
    private SharedListenersFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> {
            String body = "blockwire-state 1 listeners.1\n"
                    + new String(steps.getFirst().rest(), UTF_8);
            String text = body + "crc32c %08x\n".formatted(RawSocket.crc(body.getBytes(UTF_8)));
            List<Referral> referrals = SharedListeners.decode("listeners.1", text, "c");
            for (Referral each : Referral.nearest(referrals, Address.parse(Address.LOOPBACK), "default")) {
                DiscoveryLog.Entry entry = new DiscoveryLog.Entry(
                        DiscoveryLog.Subtype.REFERRAL,
                        each.address(),
                        each.portId(),
                        each.nqn(),
                        DiscoveryLog.Tls.NONE);
                assertThat(DiscoveryLog.encode(1, List.of(entry), 32, 0, 2048).byteSize())
                        .isEqualTo(2048);
            }
        });
    }

    public static List<byte[]> seeds() {
        String row = "listener client=c nqn=nqn.a address=nvme%2Btcp%3A%2F%2F192.0.2.1%3A1 "
                + "port=1 tls=optional domain=default\n";
        return List.of(
                FuzzStep.of(row, row.replace("192.0.2.1", "%5B%3A%3A1%5D").replace("tcp", "rdma")));
    }
}
