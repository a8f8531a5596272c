package io.blockwire.target.config.toml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ManagementConfig;
import io.blockwire.target.config.ModelAndSerial;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Tests the loading of a main configuration file and its additional files (fragments), and that each error is reported
 * with file, line and cause.
 */
class ConfigLoaderTest extends TargetTestBase {
    private static final String CLEAN = """
            listen = ["nvme+tcp://192.0.2.1", { address = "nvme+rdma://192.0.2.2", ana = "non-optimized" }]

            [export.db]
            hosts = ["web1", "nqn.2026-12.com.example:web2"]
            listen = ["nvme+tcp://192.0.2.1:4420"]

            [export.db.volume.7]
            source = "file:db.img"
            size = "100G"
            block = 4096
            read-only = true

            [host.web1]
            nqn = "nqn.2026-12.com.example:web1"
            """;

    private List<String> problems() {
        return new ConfigLoader(fixture.path("blockwire.toml"), 1L << 30)
                .problems().stream()
                        .map(problem -> problem.toString().replace(fixture.folder + "/", ""))
                        .toList();
    }

    @Test
    void twoExportsMayShareAnIqnOnlyWithoutAScsiListener() {
        String exports = TargetFixture.export("my_db") + TargetFixture.export("My-DB");
        assertThat(fixture.configure(exports).exports())
                .map(Export::iqn)
                .containsOnly("iqn.2026-12.io.blockwire:my-db");
        fixture.write("blockwire.toml", "listen = 'ISCSI://192.0.2.1'\n" + exports);
        assertThat(problems())
                .containsExactly(
                        "blockwire.toml:4: the IQN iqn.2026-12.io.blockwire:my-db is already used at blockwire.toml:2");
    }

    @Test
    void everyKeyIsRead() {
        Address tcp = Address.parse("nvme+tcp://192.0.2.1");
        VolumeSpec volume = new VolumeSpec(VolumeSpec.Kind.FILE, fixture.path("db.img"), 100L << 30, 4096, true);
        assertThat(fixture.configure(CLEAN))
                .isEqualTo(new ServiceConfig(
                        List.of(
                                new ListenerConfig(tcp, PathState.OPTIMIZED),
                                new ListenerConfig(Address.parse("nvme+rdma://192.0.2.2"), PathState.NON_OPTIMIZED)),
                        List.of(new Export(
                                "db",
                                "nqn.2026-12.io.blockwire:db",
                                "iqn.2026-12.io.blockwire:db",
                                Export.srpGuidOf("nqn.2026-12.io.blockwire:db"),
                                new TreeMap<>(Map.of(7, volume)),
                                Map.of(),
                                Set.of("nqn.2026-12.com.example:web1", "nqn.2026-12.com.example:web2"),
                                Set.of(),
                                false,
                                Set.of(tcp),
                                ModelAndSerial.NONE,
                                Map.of())),
                        Map.of(),
                        List.of(),
                        List.of(),
                        new ManagementConfig(
                                List.of(), Map.of("web1", Set.of("nqn.2026-12.com.example:web1")), Map.of(), null)));
    }

    @Test
    void encodingLineEndingsLetterCaseAndSpacesDoNotChangeTheResult() throws IOException {
        ServiceConfig clean = fixture.configure(CLEAN);
        String loose = CLEAN.replace("file:db.img", " FILE: ./db.img ")
                .replace("100G", "100 gib")
                .replace("non-optimized", "Non_Optimized")
                .replace("nvme+tcp", "NVMe+TCP")
                .replace("4096", "'4K'")
                .replace("true", "'True'")
                .replace("\"web1\"", "\" web1 \"")
                .replace("\n", " \t\n  ");
        for (byte[] bytes : List.of(
                ("\uFEFF" + CLEAN.replace("\n", "\r\n")).getBytes(StandardCharsets.UTF_8),
                ("\uFEFF" + CLEAN).getBytes(StandardCharsets.UTF_16LE),
                CLEAN.getBytes(StandardCharsets.UTF_16),
                CLEAN.strip().replace('\n', '\r').getBytes(StandardCharsets.UTF_8),
                loose.getBytes(StandardCharsets.UTF_8))) {
            Files.write(fixture.path("blockwire.toml"), bytes);
            assertThat(fixture.service()).isEqualTo(clean);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "size =|szie =|9: 'szie' is not a key here; the nearest is 'size'",
                "hosts =|Hosts =|4: 'Hosts' is not a key here; the nearest is 'hosts'",
                "[export.db]|[exports.db]|3: 'exports' is not a key here; the nearest is 'export'",
                "read-only|readonly|11: 'readonly' is not a key here; the nearest is 'read-only'",
                "ana =|anna =|1: 'anna' is not a key here; the nearest is 'ana'",
                "\"100G\"|100G|9: not valid TOML",
                "100G|1000|9: size: the size must be a positive multiple of the 4096-byte block",
                "100G|1.1T|9: size: '1.1T' is not a whole number of bytes",
                "4096|1024|10: block: the block size must be 512 or 4096",
                "true|'yes'|11: read-only: 'yes' is not true or false",
                "file:db.img|tape:db|8: source: 'tape' is not one of ram, null, file",
                "file:db.img|db.img,size=1G|8: source: the size is given twice",
                "file:db.img|ram|8: only 1 GiB of this machine's memory is left",
                "volume.7|volume.0|7: '0' is not a volume number",
                "[export.db.volume.7]|[[export.db.volume]]|7: write each volume under a heading such as",
                "\"web1\",|\"wbe1\",|4: 'wbe1' is not an NQN, an IQN, an SRP port id (0x and 32 hex"
                        + " digits) or the name of a [host.NAME];" + " the nearest is 'web1'",
                "192.0.2.1:4420|192.0.2.9|5: nvme+tcp://192.0.2.9:4420 is not among the listeners",
                "nvme+rdma://192.0.2.2|nvme+tcp://192.0.2.1|1: nvme+tcp://192.0.2.1:4420 is listed twice",
                "non-optimized|fast|1: ana: 'fast' is not one of optimized, non-optimized, inaccessible",
                "nqn = \"nqn.|nqn = \"\\u001b[2J|14: nqn: '\\x1b[2J2026-12.com.example:web1' is not an NQN",
                "nqn = \"nqn.|iqn = \"nqn.|14: iqn: 'nqn.2026-12.com.example:web1' is not an IQN",
                "[host.web1]|[export.db]|13: not valid TOML"
            })
    void aMistakeGetsFileLineAndCause(String right, String wrong, String problem) {
        fixture.write("blockwire.toml", CLEAN.replace(right, wrong));
        assertThat(problems()).singleElement().asString().startsWith("blockwire.toml:" + problem);
        assertThatThrownBy(fixture::service).isInstanceOf(InputException.class);
    }

    @Test
    void aMistakeInAnInlineTableGetsItsLine() {
        fixture.write("blockwire.toml", "#\n[export.a]\nvolume.1 = {source = 'ram:1M',]\n[export.b]\nhosts = []\n");
        assertThat(problems()).singleElement().asString().startsWith("blockwire.toml:3: not valid TOML at column 31");

        String list = "[export.a]\nhosts = [\n" + "  'h',\n".repeat(20) + "]\n";
        fixture.write("blockwire.toml", list + "volume.1 = {source = 'ram:1M',]\n[export.b]\nhosts = []\n");
        assertThat(problems()).singleElement().asString().startsWith("blockwire.toml:24: not valid TOML");
    }

    @Test
    void aMissingUndecodableEmptyOversizedOrTooDeeplyNestedFileIsReported() throws IOException {
        assertThat(problems()).containsExactly("blockwire.toml: cannot be read: it does not exist");
        Files.write(fixture.path("blockwire.toml"), "\n# café\n".getBytes(StandardCharsets.ISO_8859_1));
        assertThat(problems()).containsExactly("blockwire.toml:2: this is not UTF-8; save the file as UTF-8");
        fixture.write("blockwire.toml", "\n");
        assertThat(problems()).singleElement().asString().contains("the file is empty");
        fixture.write("blockwire.toml", "#".repeat((4 << 20) + 1));
        assertThat(problems()).singleElement().asString().contains("larger than 4 MiB");
        fixture.write("blockwire.toml", "listen = " + "[".repeat(50_000));
        assertThat(problems()).hasSize(1);
    }

    @Test
    void fragmentsShareHostsAndAnInvalidFragmentLosesOnlyItsOwnExports() {
        fixture.write("blockwire.d/a.toml", "[export.a]\nhosts = ['web1', 'late']\n");
        fixture.write("blockwire.d/b.toml", "[export.b]\n[export.db]\n");
        fixture.write(
                "blockwire.d/c.toml",
                TargetFixture.export("c", fixture.path("db.img").toString()));
        fixture.write("blockwire.d/d.toml", "listen = []\n[host.late]\nnqn = 'nqn.2026-12.com.example:late'\n");
        fixture.write("blockwire.d/e.toml", "[host.web1]\nnqn = 'nqn.2026-12.com.example:impostor'\n");
        fixture.write("blockwire.d/.a.toml", "an editor's copy");
        fixture.write("blockwire.d/a.toml~", "another");
        ServiceConfig service = fixture.configure(CLEAN);
        assertThat(service.exports()).map(Export::name).containsExactly("db", "a");
        assertThat(service.exports().getLast().hosts())
                .containsOnly("nqn.2026-12.com.example:web1", "nqn.2026-12.com.example:late");
        assertThat(problems())
                .containsExactly(
                        "blockwire.d/b.toml:2: export 'db' is already used at blockwire.toml:3",
                        "blockwire.d/c.toml:4: 'db.img' is already used at blockwire.toml:8",
                        "blockwire.d/d.toml:1: a fragment may have only exports, hosts and"
                                + " [ceph]; listeners belong in the main file",
                        "blockwire.d/e.toml:1: host 'web1' is defined with another NQN, IQN, SRP port id,"
                                + " secret or limit at blockwire.toml:13");
    }

    @Test
    void theMainFileStaysValidIfItNamesAHostOfAnInvalidFragment() {
        fixture.write("blockwire.d/hosts.toml", "[host.a]\nnqn = 'nqn.a'\n[hots.b]\nnqn = 'nqn.b'\n");
        assertThat(fixture.configure("[export.db]\nhosts = ['a', 'b']\n")
                        .exports()
                        .getFirst()
                        .hosts())
                .containsOnly("nqn.a");
    }

    @Test
    void anExportWithoutHostsAdmitsNobody() {
        assertThat(fixture.configure("[export.a]\n[export.b]\nhosts = []\n").exports())
                .hasSize(2)
                .noneMatch(export -> export.admits(Capsule.HOST) || export.admits(""));
    }
}
