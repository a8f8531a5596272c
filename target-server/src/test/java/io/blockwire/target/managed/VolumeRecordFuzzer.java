package io.blockwire.target.managed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.state.StateFileFormat;
import io.blockwire.target.testing.Secrets;
import java.net.URLEncoder;
import java.util.List;
import java.util.Optional;

/**
 * The fuzz harness for the record of a managed volume. An input is the record's rows, and gets a valid header and
 * checksum. The harness runs on one thread.
 */
public final class VolumeRecordFuzzer {
    private static final String ID = "7d444840-9dc0-41d1-b245-5ffdce74fad2";

    private VolumeRecordFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> {
            Optional<StoredVolume> stored;
            try {
                stored = decode(new String(steps.getFirst().rest(), UTF_8));
            } catch (FabricException e) {
                assertThat(e.getMessage()).contains("is damaged");
                return;
            }
            stored.filter(each -> !each.encode().isEmpty()).ifPresent(each -> {
                assertThat(StoredVolume.decode(each.encode())).contains(each);
                assertThat(each.volume().imagesInUse())
                        .noneMatch(image -> image.image().contains("/"));
            });
        });
    }

    static Optional<StoredVolume> decode(String rows) {
        String body = "blockwire-state 1 record\n" + rows;
        return StateFileFormat.decode(
                "record",
                body + "crc32c %08x\n".formatted(RawSocket.crc(body.getBytes(UTF_8))),
                "the record",
                StoredVolume::decode);
    }

    public static List<byte[]> seeds() {
        String volume = "volume name=db identity=" + ID + " block=512 source=a%40s created=1"
                + " image=db.1.img truncated= size=4096 iops=5 bandwidth=0\n";
        return List.of(
                FuzzStep.of(
                        volume,
                        "host host=iqn.2026-12.a:b table=web read-only=true needs-secret=false"
                                + " secret=twelve+bytes target-secret= secret-owner=admin denied=false"
                                + " needs-tls-key=true plain-text=iscsi addresses=192.0.2.0%2F24 tls-keys="
                                + URLEncoder.encode(Secrets.TLS_KEY, UTF_8) + "\n",
                        "snapshot name=s uuid=" + ID + " image=db.1 snapshot=s.2 size=512 block=512 created=2\n"),
                FuzzStep.of(
                        volume,
                        "leftover image=db.3.img snapshot=\nlock operation=move client=local id=" + ID + "\n",
                        "pending coordinator=a transaction=" + ID + "\nnext-",
                        volume));
    }
}
