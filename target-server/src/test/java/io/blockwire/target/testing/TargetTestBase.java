package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A test with a {@link TargetFixture} of its own. */
public abstract class TargetTestBase {
    protected TargetFixture fixture;

    @BeforeEach
    void makeSite(@TempDir Path folder) {
        fixture = new TargetFixture(folder);
    }

    @AfterEach
    void closeSite() {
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
