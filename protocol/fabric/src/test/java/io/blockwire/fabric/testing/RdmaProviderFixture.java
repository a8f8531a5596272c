package io.blockwire.fabric.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.fabric.verbs.VerbsProvider;
import io.blockwire.wire.text.Address;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * An RDMA provider for the tests that run against every provider, and helpers that those tests share. Immutable.
 *
 * @param host the IP address to listen on
 */
public record RdmaProviderFixture(String name, Supplier<RdmaProvider> opener, String host) {
    /** The factor for limits of real time. Code runs about 20 times slower under {@code tools/aarch64/test}. */
    public static final int SLOWDOWN = Boolean.getBoolean("blockwire.test.emulated") ? 20 : 1;

    /** The name of {@link #all}, for JUnit's {@code MethodSource}. */
    public static final String SOURCE = "io.blockwire.fabric.testing.RdmaProviderFixture#all";

    /**
     * Returns the providers to test, which are variants of the soft provider: one that imitates each real device, one
     * without SRQs, and one that speaks iWARP over TCP. If the system property {@code blockwire.test.verbs} gives a
     * device's IP address, returns only the verbs provider.
     */
    public static List<RdmaProviderFixture> all() {
        String verbs = System.getProperty("blockwire.test.verbs");
        if (verbs != null) {
            return List.of(new RdmaProviderFixture("verbs", VerbsProvider::open, verbs));
        }
        List<RdmaProviderFixture> fixtures = new ArrayList<>(Stream.of(DeviceProfile.values())
                .filter(profile -> profile != DeviceProfile.BLOCKWIRE) // which the iWARP fixture runs for real
                .map(RdmaProviderFixture::soft)
                .toList());
        fixtures.add(new RdmaProviderFixture(
                "soft without SRQs", () -> new SoftTestProvider(DeviceProfile.CONNECTX, false), "127.0.0.1"));
        fixtures.add(iwarp());
        return fixtures;
    }

    public static RdmaProviderFixture soft(DeviceProfile profile) {
        return new RdmaProviderFixture("soft as " + profile, () -> new SoftTestProvider(profile), "127.0.0.1");
    }

    public static RdmaProviderFixture iwarp() {
        return new RdmaProviderFixture("soft over iWARP", () -> SoftTestProvider.iwarp(System::nanoTime), "127.0.0.1");
    }

    /** Returns the address to listen on, with port 0 so that a free port is chosen. */
    public Address address() {
        return new Address(Address.Scheme.NVME_RDMA, host, 0);
    }

    /** Closes a provider. For the soft provider, fails the test if any object created from it is still open. */
    public static void closeAndCheckLeaks(RdmaProvider provider) {
        provider.close();
        if (provider instanceof SoftTestProvider soft) {
            assertThat(soft.resourceCounts().open()).as("objects left open").isEmpty();
        }
    }

    /** Runs {@code step} until the condition holds. The limit of 30 s only turns a hang into a test failure. */
    public static void until(BooleanSupplier condition, Runnable step) {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30L * SLOWDOWN);
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError("timed out waiting for the condition");
            }
            step.run();
            Thread.yield();
        }
    }

    public static byte[] randomBytes(int length, long seed) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    @Override
    public String toString() {
        return name;
    }
}
