package io.blockwire.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.initiator.BlockDevice;
import io.blockwire.target.embedded.EmbeddedTarget;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * The base class of tests that run the CLI commands in this JVM, against an embedded target. The test's thread owns it.
 */
@Timeout(120)
public abstract class InProcessCommandTestBase {
    protected static final int MIB = 1 << 20;

    @TempDir
    protected Path folder;

    @AutoClose
    protected EmbeddedTarget target;

    /** A CLI command's exit status, standard output and standard error. */
    protected record Outcome(int status, String out, String err) {}

    @BeforeEach
    void startTarget() throws IOException {
        target = EmbeddedTarget.start(16 * MIB);
    }

    protected static Outcome run(String... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = Main.commandLine()
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(arguments);
        return new Outcome(status, out.toString(), err.toString());
    }

    /** Runs {@code bench} against the embedded target. {@code flags} are separated by spaces. */
    protected Outcome bench(String flags) {
        return run(("bench --target=" + target.uri() + " " + flags).split(" "));
    }

    protected static void assertSucceeds(Outcome outcome) {
        assertThat(outcome.status).as(outcome.err).isZero();
    }

    protected static void assertFails(Outcome outcome, int status, String... texts) {
        assertThat(outcome.err).contains(texts);
        assertThat(outcome.status).isEqualTo(status);
    }

    protected byte[] stored(int position, int length) throws IOException {
        return Arrays.copyOfRange(Files.readAllBytes(target.image()), position, position + length);
    }

    protected void store(long position, byte[] bytes) throws IOException {
        try (BlockDevice disk = BlockDevice.open(target.uri())) {
            disk.write(position, bytes);
        }
    }
}
