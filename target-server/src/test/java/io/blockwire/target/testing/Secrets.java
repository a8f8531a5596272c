package io.blockwire.target.testing;

/** Two keys as nvme-cli writes them, which serve as CHAP passwords too. */
public final class Secrets {
    public static final String HOST = "DHHC-1:00:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:";
    public static final String TARGET = "DHHC-1:01:xmJwf1U7ft4huxPjTaQIQfZfCmUbyj8LcukJiWIytx5h1akD:";
    /** The host's, with a transformation. */
    public static final String ANOTHER = HOST.replace(":00:", ":02:");

    /** A table for the test hosts of both protocols, to which keys may be added. */
    public static final String TABLE = "[host.h]\nnqn = '" + Capsule.HOST + "'\niqn = '" + ScsiHost.NAME + "'\n";

    public static final String FILES = "secret-file = 'host.key'\ntarget-secret-file = 'target.key'\n";

    private Secrets() {}

    public static void write(TargetFixture fixture) {
        fixture.write("host.key", HOST + "\n");
        fixture.write("target.key", TARGET + "\n");
    }
}
