package io.blockwire.target.testing;

/**
 * Constant DH-HMAC-CHAP keys in nvme-cli's format, and the TOML that configures them. The keys also serve as CHAP
 * passwords.
 */
public final class Secrets {
    public static final String HOST = "DHHC-1:00:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:";
    public static final String TARGET = "DHHC-1:01:xmJwf1U7ft4huxPjTaQIQfZfCmUbyj8LcukJiWIytx5h1akD:";
    /** The same key material as {@link #HOST}, but marked for transformation with SHA-384. */
    public static final String ANOTHER = HOST.replace(":00:", ":02:");

    /** A TOML table that names the NVMe and SCSI test hosts. A test may append keys to it. */
    public static final String HOST_TABLE = "[host.h]\nnqn = '" + Capsule.HOST + "'\niqn = '" + ScsiHost.NAME + "'\n";

    public static final String SECRET_FILE_KEYS = "secret-file = 'host.key'\ntarget-secret-file = 'target.key'\n";

    public static final String TLS_KEY = "NVMeTLSkey-1:01:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:";
    public static final String ANOTHER_TLS_KEY = "NVMeTLSkey-1:01:AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyAl7OaH:";
    public static final String TLS_KEY_SHA384 =
            "NVMeTLSkey-1:02:VRLbtnN9AQb2WXW3c9+wEf/DRLz0QuLdbYvEhwtdWwP/w0S89ELi3W2LxIcLXVsDn8kXZQ==:";

    private Secrets() {}

    public static void write(TargetFixture fixture) {
        fixture.write("host.key", HOST + "\n");
        fixture.write("target.key", TARGET + "\n");
    }
}
