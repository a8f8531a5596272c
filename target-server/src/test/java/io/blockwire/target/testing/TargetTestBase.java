package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** The base class of tests that each get a new {@link TargetFixture}. The test's thread owns it. */
public abstract class TargetTestBase {
    protected TargetFixture fixture;

    @BeforeEach
    void createFixture(@TempDir Path folder) {
        fixture = new TargetFixture(folder);
    }

    @AfterEach
    void closeFixture() {
        fixture.close();
    }

    protected static byte[] filled(int length, int value) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) value);
        return bytes;
    }

    protected static void assertStatus(Capsule.Response response, int status, boolean dnr) {
        assertThat(response)
                .extracting(Capsule.Response::status, Capsule.Response::dnr)
                .containsExactly(status, dnr);
    }

    protected static void assertOk(Capsule.Response response) {
        assertThat(response.status()).isZero();
    }
}
