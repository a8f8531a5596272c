package io.blockwire.target.scsi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests what a logged-in SCSI host sees after a reload: unit attentions, hidden LUNs, path states and disconnects. */
class ScsiReloadTest extends ScsiTestBase {
    @Test
    void growthWriteProtectionAndANewLunEachRaiseOneUnitAttention() {
        ScsiHost host = serve("a.img,size=1M");
        assertThat(fixture.reload(exporting("a.img,size=1M"))).isEmpty();
        assertThat(host.unitAttentions(0)).isEmpty();
        assertThat(fixture.reload(exporting("a.img,size=2M", "ram:1M")))
                .allMatch(change -> change.endsWith("affects attached host " + ScsiHost.NAME));
        host.reading(0, "12 00 00 0024", 36).goodData();
        assertThat(host.reading(0, "03 00 0000 ff", 255).goodData().getChar(12))
                .as("REQUEST SENSE")
                .isEqualTo((char) 0x2A09);
        assertThat(List.of(host.unitAttentions(0), host.unitAttentions(1)))
                .containsExactly(List.of(0x06_3F0E), List.of());
        assertThat(host.reading(0, "25 00", 8).goodData().getInt(0)).isEqualTo(4095);
        assertThatThrownBy(() -> fixture.reload(exporting("a.img,size=2M,ro", "ram:1M")))
                .hasMessageContaining("needs --force");
        fixture.forceReload(exporting("a.img,size=2M,ro", "ram:1M"));
        assertThat(host.unitAttentions(0)).containsExactly(0x06_2A01);
        assertThat(host.reading(0, "1a 00 3f 00 04", 4).goodData().get(2)).isEqualTo((byte) 0x90);
    }

    @Test
    void aLunThatWasReplacedStaysHiddenAcrossALostConnectionUntilALogout() {
        ScsiHost host = serve("a.img,size=1M");
        host.close();
        fixture.target.awaitConnections(0);
        fixture.forceReload(exporting("b.img,size=1M"));
        host = connectTo(TCP).login();
        assertThat(host.writeBlocks(0, filled(512, 1)).code()).isEqualTo(0x05_2500);
        assertThat(host.exchange(IscsiPdu.of(0x46, 0x80)).opcode()).isEqualTo(0x26);
        assertThat(connectTo(TCP).login().readBlocks(0, 512)).containsOnly(0);
    }

    @Test
    void aLunWithANewVolumeIsHiddenFromTheHostsThatSawTheOldVolume() {
        ScsiHost host = serve("a.img,size=1M");
        fixture.forceReload(exporting("b.img,size=1M"));
        assertThat(host.writeBlocks(0, filled(512, 1)).code()).isEqualTo(0x05_2500);
        assertThat(loginAnotherHost("2", TCP).readBlocks(0, 512)).containsOnly(0);
        fixture.forceReload(exporting("a.img,size=1M"));
        assertThat(host.unitAttentions(0)).containsExactly(0x06_3F0E);
        host.writeBlocks(0, filled(512, 1)).goodData();
    }

    @Test
    void anInaccessibleListenerIsAPortInStandbyAndEveryPathGetsAUnitAttention() {
        ScsiHost host = serve("ram:1M");
        ScsiHost second = connectTo(OTHER_TCP).login();
        fixture.reload(exporting("ram:1M")
                .replace("'iscsi://127.0.0.2:0'", "{ address = 'iscsi://127.0.0.2:0', ana = 'inaccessible' }"));
        assertThat(List.of(host.unitAttentions(0), second.unitAttentions(0))).containsOnly(List.of(0x06_2A06));
        assertThat(second.writeBlocks(0, new byte[512]).code()).isEqualTo(0x02_040B);
        ByteBuffer groups = second.reading(0, "a3 0a 00000000 00001000", 4096).goodData();
        assertThat(IntStream.range(0, 3).mapToObj(i -> groups.get(4 + 12 * i) + " " + (int) groups.getChar(6 + 12 * i)))
                .containsExactly("0 " + portId(TCP), "2 " + portId(OTHER_TCP), "0 " + portId(ISER));
    }

    private int portId(int port) {
        return fixture.target.target.ports().get(port).id();
    }

    @ParameterizedTest
    @CsvSource({
        "allow-any-host = true,hosts = [],restricted to its listed hosts",
        "true,true;iqn = 'iqn.2026-12.com.example:new',to iqn.2026-12.com.example:new",
        "true,true;listen = ['iser://127.0.0.1'],export default: listeners changed from all to iser"
    })
    void aReloadThatInvalidatesAHostsLoginDisconnectsTheHost(String old, String changed, String change) {
        ScsiHost host = serve("ram:1M");
        assertThat(fixture.reload(exporting("ram:1M").replace(old, changed.replace(';', '\n'))))
                .singleElement()
                .asString()
                .contains(change, ScsiHost.NAME);
        host.awaitEnd();
    }

    @Test
    void anOfflineVolumeReportsBecomingReadyUntilItIsOnlineAgain() throws IOException {
        serve("a.img,size=1M", "ram:1M");
        fixture.close();
        Files.move(fixture.path("a.img"), fixture.path("away.img"));
        fixture.restart();
        ScsiHost host = connectTo(TCP).login();
        assertThat(host.writeBlocks(0, new byte[512]).code()).isEqualTo(0x02_0401);
        host.reading(0, "12 01 b2 00ff", 255).goodData();
        Files.move(fixture.path("away.img"), fixture.path("a.img"));
        RdmaProviderFixture.until(
                () -> host.writeBlocks(0, new byte[512]).code() == 0,
                () -> fixture.target.advance(Duration.ofMillis(100)));
    }
}
