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
 * The socket in the state folder through which a daemon takes orders, from its own user and from root alone. One
 * connection carries one order and its answer. Only the same release understands them.
 */
public final class ControlSocket implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(ControlSocket.class);
    private static final String GREETING = "blockwire reload 1";
    private static final int MAX_LINE = 16_000;

    /** Each takes a thread and a descriptor. Further ones wait to be accepted. */
    private static final int MAX_ORDERS = 8;

    private final Path path;
    private final UserPrincipal owner;
    private volatile ServerSocketChannel server;

    /** The options of a reload. */
    public record Order(boolean dryRun, boolean force, Set<String> accepted) {}

    /** What the command prints, and its exit status. If that is not 0, the last line is the error. */
    public record Answer(int status, List<String> lines) {}

    /** Call it with the folder locked. Orders wait until it is {@link #start started}. */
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

    /** Makes the socket again if it has been deleted. */
    synchronized void repair() {
        try {
            if (server.isOpen() && Files.notExists(path)) {
                ServerSocketChannel old = server;
                server = bind(path);
                old.close();
            }
        } catch (IOException e) {
            // The next round tries again.
        }
    }

    void start(Function<Order, Answer> handler) {
        for (int i = 0; i < MAX_ORDERS; i++) {
            Thread.ofPlatform().name("bw-order-" + i).daemon().start(() -> {
                while (server.isOpen()) {
                    try {
                        serve(server.accept(), handler);
                    } catch (IOException e) {
                        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1)); // closed, or out of descriptors
                    } catch (RuntimeException bug) {
                        LOG.error("an order has failed", bug);
                    }
                }
            });
        }
    }

    private void serve(SocketChannel client, Function<Order, Answer> handler) {
        try (client) {
            UserPrincipal user =
                    client.getOption(ExtendedSocketOptions.SO_PEERCRED).user();
            Answer answer;
            if (user.equals(owner) || user.getName().equals("root")) {
                List<String> words = read(client);
                answer = words.size() >= 3 && words.getFirst().equals(GREETING)
                        ? handler.apply(new Order(
                                Boolean.parseBoolean(words.get(1)),
                                Boolean.parseBoolean(words.get(2)),
                                Set.copyOf(words.subList(3, words.size()))))
                        : new Answer(
                                Cli.FAILED,
                                List.of("the daemon is of another release; use its own command, or SIGHUP"));
            } else {
                LOG.warn("refused an order from user {}", SafeText.printable(user.getName()));
                answer = new Answer(Cli.FAILED, List.of("only " + owner.getName() + " may control this daemon"));
            }
            write(
                    client,
                    Stream.concat(Stream.of(Integer.toString(answer.status)), answer.lines.stream())
                            .toList());
        } catch (IOException e) {
            LOG.info("an order's sender has gone: {}", SafeText.printable(e.getMessage()));
        }
    }

    /** Gives an order to the daemon of a folder, and waits for its answer. */
    public static Answer send(StateDirectory state, Order order) {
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
                                        Stream.of(GREETING, String.valueOf(order.dryRun), String.valueOf(order.force)),
                                        order.accepted.stream())
                                .toList());
                List<String> lines = read(daemon);
                return new Answer(Integer.parseInt(lines.getFirst()), lines.subList(1, lines.size()));
            }
        } catch (EOFException e) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE, "the daemon ended the order without an answer; see its log");
        } catch (IOException e) {
            throw new TargetException(
                    ErrorCode.NOT_PERMITTED,
                    "cannot reach the daemon in " + state + " (" + Platform.reason(e)
                            + "); only its own user and root can control it");
        }
    }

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
            out.writeUTF(line.substring(0, Math.min(line.length(), MAX_LINE)));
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
