package io.blockwire.fabric.ceph;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests the messages that operators get about Ceph keys and image settings. It needs no cluster and no Ceph library.
 */
class CephMessagesTest {
    /** A made-up aes256k key: the Base64 of the type, a creation time, the length, and the bytes 0, 1, 2 and so on. */
    private static final String AES256K = "AgABAAAAAQAAACAAAAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

    @TempDir
    private Path folder;

    private String write(String name, String text) throws IOException {
        return Files.writeString(folder.resolve(name), text).toString();
    }

    @Test
    void anAes256kKeyReportsAnOldLibraryHoweverTheKeyringIsConfigured() throws IOException {
        String keyring = write("ceph.client.gateway.keyring", "[client.gateway]\n\tkey = " + AES256K + "\n");
        String bare = write("bare.conf", "[global]\n");
        String conf = write("ceph.conf", "[client]\nkeyring = " + folder + "/$cluster.$name.keyring # ours\n");
        assertThat(new String[] {
                    KeyringDiagnosis.explainUndecodable(keyring, bare, "", "client.gateway"),
                    KeyringDiagnosis.explainUndecodable("", bare, "--keyring " + keyring, "client.gateway"),
                    KeyringDiagnosis.explainUndecodable("", conf, "", "client.gateway")
                })
                .allSatisfy(message -> assertThat(message)
                        .startsWith("this machine's librbd is too old for the aes256k key in '" + keyring + "'")
                        .contains("install librbd1 of Ceph 19.2.6, 20.2.4 or later")
                        .doesNotContain(AES256K));
    }

    @Test
    void aDamagedKeyringDoesNotReportAnOldLibrary() throws IOException {
        String keyring = write("keyring", "[client.gateway]\nkey = AQAB\n# key = " + AES256K + "\n");
        assertThat(KeyringDiagnosis.explainUndecodable(keyring, write("ceph.conf", ""), "", "client.gateway"))
                .startsWith("librbd cannot decode the key")
                .endsWith("check Ceph's configuration and keyring");
    }

    @Test
    void anImageWhoseReadsTakeTheLockHasAWarning() {
        byte[] defaultFeatures = {0x3D, 0, 0, 0, 0, 0, 0, 0};
        byte[] journalingAndDataPool = {(byte) 0xFD, 0, 0, 0, 0, 0, 0, 0};
        byte[] onlyLayering = {0x01, 0, 0, 0, 0, 0, 0, 0};
        Map<String, String> copyOnRead = Map.of("rbd_clone_copy_on_read", "true");
        assertThat(RbdImage.exclusiveLockWarning(defaultFeatures, Map.of("rbd_clone_copy_on_read", "false")))
                .isEmpty();
        assertThat(RbdImage.exclusiveLockWarning(onlyLayering, copyOnRead)).isEmpty();
        assertThat(RbdImage.exclusiveLockWarning(journalingAndDataPool, Map.of())
                        .orElseThrow())
                .startsWith("has the journaling feature, so a read through another gateway takes the image's lock");
        assertThat(RbdImage.exclusiveLockWarning(defaultFeatures, copyOnRead).orElseThrow())
                .startsWith("has rbd_clone_copy_on_read");
    }
}
