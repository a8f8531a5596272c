package io.blockwire.target.testing;

import io.blockwire.fabric.Resource;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;

/**
 * The {@code openssl} program as a TLS peer with one external PSK. A test exchanges plain text with it through the
 * loopback socket at {@link #plainText}.
 */
public final class Openssl implements Resource {
    private final Process process;
    private final ServerSocket relay;

    private Openssl(List<String> command) {
        process = TargetFixture.call(() -> new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start());
        relay = TargetFixture.call(() -> new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
        Thread.ofPlatform().daemon().start(this::relay);
    }

    /** Starts {@code openssl s_client}, which offers its default suites and not only the PSK's. */
    public static Openssl client(Path folder, int port, String identity, byte[] psk, String... options) {
        List<String> command =
                new ArrayList<>(List.of("openssl", "s_client", "-quiet", "-connect", "127.0.0.1:" + port));
        command.addAll(List.of("-psk_identity", identity, "-psk_session", sessionFile(folder, psk)));
        command.addAll(List.of(options));
        return new Openssl(command);
    }

    /** Writes an {@code SSL_SESSION} in PEM, which is the only way to give the program a PSK for SHA-384. */
    public static String sessionFile(Path folder, byte[] psk) {
        String suite = psk.length == 32 ? "1301" : "1302";
        String fields = "020101" + "02020304" + "0402" + suite + "0400" + "04%02x".formatted(psk.length)
                + HexFormat.of().formatHex(psk);
        byte[] der = HexFormat.of().parseHex("30%02x".formatted(fields.length() / 2) + fields);
        String pem = "-----BEGIN SSL SESSION PARAMETERS-----\n"
                + Base64.getMimeEncoder().encodeToString(der) + "\n-----END SSL SESSION PARAMETERS-----\n";
        return TargetFixture.call(() -> Files.writeString(Files.createTempFile(folder, "psk", ".pem"), pem))
                .toString();
    }

    public InetSocketAddress plainText() {
        return (InetSocketAddress) relay.getLocalSocketAddress();
    }

    public boolean hasExited() {
        return !process.isAlive();
    }

    private void relay() {
        try (Socket test = relay.accept()) {
            test.setTcpNoDelay(true);
            Thread.ofPlatform().daemon().start(() -> copyToProgram(test));
            process.getInputStream().transferTo(test.getOutputStream());
        } catch (IOException e) {
            // The test has ended.
        }
    }

    private void copyToProgram(Socket test) {
        byte[] bytes = new byte[1 << 16];
        try {
            for (int length; (length = test.getInputStream().read(bytes)) > 0; ) {
                process.getOutputStream().write(bytes, 0, length);
                process.getOutputStream().flush();
            }
        } catch (IOException e) {
            // The program has exited.
        }
    }

    @Override
    public void close() {
        process.destroyForcibly();
        TargetFixture.call(() -> {
            relay.close();
            return process.waitFor();
        });
    }
}
