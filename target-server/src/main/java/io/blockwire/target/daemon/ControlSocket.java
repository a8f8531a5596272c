package io.blockwire.target.daemon;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.linux.ShortSocketPath;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.wire.text.SafeText;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.Stream;
import jdk.net.ExtendedSocketOptions;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Unix domain socket in the state folder on which a daemon receives reload requests, from its own user and root
 * only. A connection carries one request and one response. The client and the daemon must be of the same release.
 * Thread-safe: it serves the requests on threads of its own, which are named {@code bw-order-N}.
 */
public final class ControlSocket implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(ControlSocket.class);
    private static final String PROTOCOL_VERSION = "blockwire reload 1";
    /**
     * The most characters in one line of a message. Longer lines are truncated, since {@code writeUTF} takes at most
     * 65,535 bytes, and a character takes up to 3 bytes.
     */
    private static final int MAX_LINE_CHARS = 16_000;

    /**
     * The most requests served at a time, since each needs a thread and a file descriptor. Further clients wait to be
     * accepted.
     */
    private static final int MAX_CONCURRENT_REQUESTS = 8;

    private final Path path;
    private final UserPrincipal owner;
    private volatile ServerSocketChannel server;

    /** The options of {@code blockwire reload}. {@code accepted} holds the volumes named with {@code --accept}. */
    public record ReloadRequest(boolean dryRun, boolean force, Set<String> accepted) {}

    /** The exit status and output of {@code blockwire reload}. If the status is not 0, the last line is the error. */
    public record ReloadResponse(int status, List<String> lines) {}

    /** Binds the socket. The caller must hold the state folder's lock. Requests wait until {@link #start}. */
    ControlSocket(StateDirectory state) throws IOException {
        path = state.controlSocket();
        Files.deleteIfExists(path);
        server = bind(path);
        owner = Files.getOwner(path);
    }

    private static ServerSocketChannel bind(Path path) throws IOException {
        ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try (ShortSocketPath name = new ShortSocketPath(path)) {
            server.bind(UnixDomainSocketAddress.of(name.path()));
            Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-------"));
            return server;
        } catch (IOException e) {
            server.close();
            throw e;
        }
    }

    /** Binds the socket again if its file has been deleted. */
    synchronized void repair() {
        try {
            if (server.isOpen() && Files.notExists(path)) {
                ServerSocketChannel old = server;
                server = bind(path);
                old.close();
            }
        } catch (IOException e) {
            // The daemon calls this method again in a second.
        }
    }

    void start(Function<ReloadRequest, ReloadResponse> handler) {
        for (int i = 0; i < MAX_CONCURRENT_REQUESTS; i++) {
            Thread.ofPlatform().name("bw-order-" + i).daemon().start(() -> {
                while (server.isOpen()) {
                    try {
                        serve(server.accept(), handler);
                    } catch (IOException e) {
                        LockSupport.parkNanos(
                                TimeUnit.SECONDS.toNanos(1)); // the socket is closed, or descriptors ran out
                    } catch (RuntimeException bug) {
                        LOG.error("a control request has failed", bug);
                    }
                }
            });
        }
    }

    private void serve(SocketChannel client, Function<ReloadRequest, ReloadResponse> handler) {
        try (client) {
            UserPrincipal user =
                    client.getOption(ExtendedSocketOptions.SO_PEERCRED).user();
            ReloadResponse response;
            if (user.equals(owner) || user.getName().equals("root")) {
                List<String> fields = read(client);
                response = fields.size() >= 3 && fields.getFirst().equals(PROTOCOL_VERSION)
                        ? handler.apply(new ReloadRequest(
                                Boolean.parseBoolean(fields.get(1)),
                                Boolean.parseBoolean(fields.get(2)),
                                Set.copyOf(fields.subList(3, fields.size()))))
                        : new ReloadResponse(
                                Cli.FAILED,
                                List.of("the daemon runs another release;"
                                        + " use that release's `blockwire reload`, or send SIGHUP"));
            } else {
                LOG.warn("refused a control request from user {}", SafeText.printable(user.getName()));
                response =
                        new ReloadResponse(Cli.FAILED, List.of("only " + owner.getName() + " may control this daemon"));
            }
            write(
                    client,
                    Stream.concat(Stream.of(Integer.toString(response.status)), response.lines.stream())
                            .toList());
        } catch (IOException e) {
            LOG.info("a control client has disconnected: {}", SafeText.printable(e.getMessage()));
        }
    }

    /** Sends a request to the daemon that uses the state folder, and waits for the response. */
    public static ReloadResponse send(StateDirectory state, ReloadRequest request) {
        try {
            if (!state.isLocked()) {
                throw new TargetException(
                        ErrorCode.NOT_FOUND,
                        "no daemon is running in " + state
                                + "; start one with `blockwire serve`, or name its --state-dir");
            }
            try (ShortSocketPath name = new ShortSocketPath(state.controlSocket());
                    SocketChannel daemon = SocketChannel.open(UnixDomainSocketAddress.of(name.path()))) {
                write(
                        daemon,
                        Stream.concat(
                                        Stream.of(
                                                PROTOCOL_VERSION,
                                                String.valueOf(request.dryRun),
                                                String.valueOf(request.force)),
                                        request.accepted.stream())
                                .toList());
                List<String> lines = read(daemon);
                return new ReloadResponse(Integer.parseInt(lines.getFirst()), lines.subList(1, lines.size()));
            }
        } catch (EOFException e) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE, "the daemon closed the connection without a response; see its log");
        } catch (IOException e) {
            throw new TargetException(
                    ErrorCode.NOT_PERMITTED,
                    "cannot reach the daemon in " + state + " (" + Platform.reason(e)
                            + "); only its own user and root can control it");
        }
    }

    /** Reads one message: a 32-bit count, followed by that many strings in {@code writeUTF} format. */
    private static List<String> read(SocketChannel from) throws IOException {
        DataInputStream in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(from)));
        List<String> lines = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            lines.add(in.readUTF());
        }
        return lines;
    }

    private static void write(SocketChannel to, List<String> lines) throws IOException {
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(to)));
        out.writeInt(lines.size());
        for (String line : lines) {
            out.writeUTF(line.substring(0, Math.min(line.length(), MAX_LINE_CHARS)));
        }
        out.flush();
    }

    @Override
    public synchronized void close() {
        try {
            server.close();
            Files.deleteIfExists(path);
        } catch (IOException e) {
            LOG.warn("cannot remove {}: {}", SafeText.quoted(path.toString()), Platform.reason(e));
        }
    }
}
