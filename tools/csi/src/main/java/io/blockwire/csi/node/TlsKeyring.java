package io.blockwire.csi.node;

import io.blockwire.csi.model.HostIdentity;
import io.blockwire.csi.model.Names;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps each publication's TLS key in the kernel's keyring, where the node's tlshd finds it. Stateless. */
final class TlsKeyring {
    private static final Logger LOG = LoggerFactory.getLogger(TlsKeyring.class);

    /** A key's identity in /proc/keys: its version, host, subsystem and digest. */
    private static final Pattern IDENTITY = Pattern.compile(" psk +(NVMe1R0[12] (\\S+) (\\S+) [A-Za-z0-9+/=]+)");

    private TlsKeyring() {}

    static boolean hasKey(String volumeId, String hostNqn) {
        return identitiesOf(volumeId).anyMatch(identity -> identity.contains(hostNqn));
    }

    static void insert(String volumeId, HostIdentity host, TlsKey key) {
        // Inserting a key again would revoke the one that the other paths reconnect with.
        if (!hasKey(volumeId, host.nqn())) {
            String _ = Programs.require(
                    "nvme",
                    "check-tls-key",
                    "--insert",
                    "--identity=1",
                    "--keydata=" + key.reveal(),
                    "--hostnqn=" + host.nqn(),
                    "--subsysnqn=" + Names.subsystemOf(volumeId));
        }
    }

    /**
     * Revokes the keys of all of the volume's publications. A key that cannot be revoked is only logged, because its
     * host is denied at the unpublication.
     */
    static void revokeAll(String volumeId) {
        identitiesOf(volumeId)
                .map(TlsKeyring::revoke)
                .filter(result -> result.status() != 0)
                .forEach(result -> LOG.warn(
                        "a TLS key of volume {} stays in the keyring: {}",
                        volumeId,
                        SafeText.printable(result.failure())));
    }

    /** Only a keyring session that has the NVMe keyring may revoke its keys, so this starts one. */
    private static Programs.Result revoke(String identity) {
        return Programs.run(
                "keyctl",
                "session",
                "-",
                "sh",
                "-c",
                "keyctl link %:.nvme @s && nvme tls-key --revoke=\"$0\"",
                identity);
    }

    /** The kernel lists a revoked key with the flag R, until it removes it. */
    private static Stream<String> identitiesOf(String volumeId) {
        return Sysfs.read(Path.of("/proc/keys"))
                .lines()
                .filter(line -> line.contains(" I-"))
                .flatMap(line -> IDENTITY.matcher(line).results())
                .filter(key -> HostIdentity.parse(key.group(2)).isPresent()
                        && key.group(3).equals(Names.subsystemOf(volumeId)))
                .map(key -> key.group(1));
    }
}
