package io.blockwire.target.catalog;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.testing.TargetFixture;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Tests configured identifiers (UUID, NGUID, EUI-64, NAA and serial number), with which a volume keeps the identifiers
 * that it had on another target.
 */
class VolumeIdentifiersTest extends ScsiTestBase {
    private static final String DISK = exporting("disk.img,size=1M");
    private static final String UUID = "uuid = 'uuid.0A1B2C3D-0000-4000-8000-00000000000f'\n";

    private static String hex(ByteBuffer bytes, int from, int length) {
        return HexFormat.of().formatHex(bytes.array(), from, from + length);
    }

    @Test
    void nvmeHostsSeeOnlyTheConfiguredIdentifiers() {
        fixture.start(DISK.replace("= true", "= true\nmodel = 'Linux'\nserial = 'f00d'") + UUID
                + "eui64 = '00:11:22:33:44:55:66:77'\n");
        RawRdmaQueue admin = fixture.admin();
        assertThat(hex(admin.reading(Capsule.of(0x06, 1, 3), 4096), 0, 36))
                .isEqualTo("010800000011223344556677" + "031000000a1b2c3d00004000800000000000000f" + "04010000");
        assertThat(hex(admin.reading(Capsule.of(0x06, 1, 0), 4096), 104, 24))
                .isEqualTo("0".repeat(32) + "0011223344556677");
        assertThat(new String(admin.reading(Capsule.of(0x06, 0, 1), 4096).array(), 4, 60, US_ASCII))
                .isEqualTo("%-20s%-40s".formatted("f00d", "Linux"));
    }

    @Test
    void scsiHostsSeeTheWwnAndTheSerialNumber() {
        fixture.start(DISK + "naa = 'naa.6001405aabbccddeeff0011223344556'\nserial = 'aabbccdd-eeff'\n");
        ScsiHost host = connectTo(TCP).login();
        assertThat(hex(page(host, "83"), 4, 20)).isEqualTo("010300106001405aabbccddeeff0011223344556");
        assertThat(new String(page(host, "80").array(), US_ASCII).substring(4)).isEqualTo("aabbccdd-eeff");
    }

    private static ByteBuffer page(ScsiHost host, String code) {
        host.start(IscsiPdu.command(0, "1201" + code + "00ff00", ScsiHost.READS, 255), new byte[0]);
        return host.finish().goodData();
    }

    @Test
    void withAHostAttachedAChangeNeedsForceAndRemovesTheOldNamespace() {
        fixture.start(DISK);
        RawRdmaQueue io = fixture.io();
        assertThatThrownBy(() -> fixture.reload(DISK + UUID))
                .hasMessageContaining("volume default/1: identifiers changed (uuid)");
        fixture.forceReload(DISK + UUID);
        assertThat(io.run(Capsule.flush()).status()).isNotZero();
        assertThat(hex(
                        fixture.admin("default", TargetFixture.OTHER_HOST, 0).reading(Capsule.of(0x06, 1, 3), 4096),
                        4,
                        4))
                .isEqualTo("0a1b2c3d");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "source = 'b.img'\\nuuid = '0a1b2c3d00004000800000000000000f'|is already used",
                "source = 'ram:1M'\\nnguid = '1a1b2c3d00004000800000000000000f'|is empty after a restart",
                "source = 'b.img'\\nnguid = '00000000-0000-0000-0000-000000000000'|all zeroes",
                "source = 'b.img'\\nnaa = '36001405aabbccddeeff0011223344556'|starting with 6"
            })
    void anIdentifierThatWouldMisleadHostsIsRefused(String table, String cause) {
        assertThatThrownBy(() ->
                        fixture.configure(DISK + UUID + "[export.default.volume.2]\n" + table.replace("\\n", "\n")))
                .hasMessageContaining(cause);
    }
}
