package io.blockwire.csi.node;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.csi.model.HostSecrets;
import io.blockwire.csi.model.Publication;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.InputException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The fuzz harness for the driver's parsers. An input is text, which is read as a mount table, and as a publish context
 * and a Secret with one KEY=VALUE on each line. The harness runs on one thread.
 */
public final class CsiInputFuzzer {
    private CsiInputFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        String text = new String(data, UTF_8);
        Map<String, String> map = text.lines()
                .map(line -> line.split("=", 2))
                .filter(pair -> pair.length == 2)
                .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1], (first, _) -> first));
        assertThat(Mount.parse(text)).allMatch(mount -> !mount.point().isEmpty());
        try {
            Publication publication = Publication.parse(map);
            assertThat(Publication.parse(publication.toMap()).connect()).isEqualTo(publication.connect());
            assertThat(publication.host().nqn()).matches(Nqn::isValid);
        } catch (InputException e) {
            assertThat(e.getMessage()).isNotBlank();
        }
        try {
            assertThat(HostSecrets.parse(map).keys()).isSubsetOf(map.keySet());
        } catch (InputException e) {
            assertThat(e.getMessage()).isNotBlank();
        }
    }

    public static List<byte[]> seeds() {
        return Stream.of(MountTest.TABLE, """
                hostNqn=nqn.2026-12.io.blockwire.csi:node:a:6f1c1f6e-4b57-4c0e-9d0a-3e5b1c2d7a90
                uuid=8aa6a662-a579-4e2f-90ff-f5c33258f951
                transport=auto
                addresses=nvme+tcp://192.0.2.1:4420,nvme+rdma://[2001:db8::1]:4420
                ioQueues=4
                readOnly=false
                secretKeys=hostSecret,tlsKey
                """, """
                hostSecret=DHHC-1:00:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:
                tlsKey=NVMeTLSkey-1:01:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:
                """)
                .map(text -> text.getBytes(UTF_8))
                .toList();
    }
}
