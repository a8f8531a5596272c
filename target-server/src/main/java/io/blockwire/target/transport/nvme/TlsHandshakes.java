package io.blockwire.target.transport.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.tls.TlsServerHandshake;
import io.blockwire.fabric.tls.TlsStream;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.HostAccess;
import io.blockwire.target.nvme.NvmeControlPlane;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.transport.tcp.TcpConnectionControl;
import io.blockwire.wire.auth.PskIdentity;
import io.blockwire.wire.auth.TlsKey;
import java.net.InetAddress;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * The TLS handshakes of new NVMe/TCP connections (NVMe/TCP 1.1, "Transport Specific Address Subtype and TLS"). The
 * conductor (control-plane) thread owns it. It waits for the sockets and looks up the keys, and libssl runs on the
 * {@link AuthExecutor}. A poller gets the socket only when the handshake is complete.
 *
 * <p>Until its Connect, a connection is under the limits and the timeout of all unattached connections. libssl's
 * memory is not in the buffer pool, so the number of handshakes has a limit of its own.
 */
final class TlsHandshakes {
    private final NvmeControlPlane service;
    private final Epoll epoll;

    /** The unfinished handshakes of each peer address, oldest first. */
    private final Map<InetAddress, SequencedSet<Handshake>> byPeer = new HashMap<>();

    private int count;

    TlsHandshakes(NvmeControlPlane service, Conductor conductor) {
        this.service = service;
        epoll = conductor.epoll();
    }

    /**
     * Takes over a connection's socket, which no poller may be watching. If there are too many handshakes, the oldest
     * one of the address with the most is ended.
     */
    void begin(TcpConnectionControl control) {
        Handshake handshake = new Handshake(control);
        if (!control.lendSocket(handshake::cancel)) {
            return;
        }
        byPeer.computeIfAbsent(control.peerAddress(), _ -> new LinkedHashSet<>())
                .add(handshake);
        count++;
        handshake.awaitInput();
        if (count > Limits.TLS_HANDSHAKES) {
            Collections.max(byPeer.values(), Comparator.comparingInt(Set::size))
                    .getFirst()
                    .fail("the TLS handshake stalled, and too many others were waiting");
        }
    }

    /** One handshake. While {@link #running}, the cryptography thread owns its socket and its libssl state. */
    private final class Handshake {
        private final TcpConnectionControl control;
        private final TlsServerHandshake tls;

        /** The identity that refusals are listed under: the first that the host has offered. */
        private @Nullable PskIdentity named;

        private boolean hasInput;
        private boolean watched;
        private boolean running;
        private boolean refused;
        private volatile boolean cancelled;

        /** The result of the last step. The cryptography thread writes it. */
        private TlsServerHandshake.Progress progress = TlsServerHandshake.Progress.NEEDS_INPUT;

        Handshake(TcpConnectionControl control) {
            this.control = control;
            tls = new TlsServerHandshake(control.socket());
        }

        void awaitInput() {
            try {
                epoll.add(control.socket().fd(), this::onReadable);
                watched = true;
            } catch (FabricException e) {
                fail(String.valueOf(e.getMessage()));
            }
        }

        private void unwatch() {
            if (watched) {
                watched = false;
                epoll.remove(control.socket().fd());
            }
        }

        private void onReadable() {
            long first =
                    hasInput ? TlsServerHandshake.FIRST_BYTE : control.socket().peek();
            if (first == TcpSocket.NO_INPUT) {
                return;
            } else if (first < 0) {
                control.end("the host disconnected"); // as a health check does, so it is not a refusal
            } else if (first != TlsServerHandshake.FIRST_BYTE) {
                fail(HostAccess.Denial.LISTENER_NEEDS_TLS.cause());
            } else if (!service.hasTlsKeys()) {
                fail("the host began a TLS handshake, but no host has a TLS key here");
            } else {
                hasInput = true;
                unwatch();
                step(() -> {});
            }
        }

        /** Runs {@code prepare} and then libssl on the cryptography thread. */
        private void step(Runnable prepare) {
            running = true;
            service.authExecutor()
                    .run(
                            control.remoteAddress().host(),
                            () -> {
                                if (!cancelled) {
                                    prepare.run();
                                    progress = tls.advance();
                                }
                            },
                            this::onStep);
        }

        private void onStep(@Nullable Throwable thrown) {
            running = false;
            if (cancelled) {
                giveBack(null);
            } else if (thrown != null) {
                fail(String.valueOf((thrown instanceof CompletionException ? requireNonNull(thrown.getCause()) : thrown)
                        .getMessage()));
            } else {
                switch (progress) {
                    case NEEDS_INPUT -> awaitInput();
                    case NEEDS_PSKS -> lookUpKeys();
                    case COMPLETE -> complete();
                }
            }
        }

        private void lookUpKeys() {
            Map<PskIdentity, List<TlsKey>> keys = new LinkedHashMap<>();
            tls.offered().forEach(identity -> keys.computeIfAbsent(identity, service::tlsKeysOf));
            named = keys.isEmpty() ? null : tls.offered().getFirst();
            String cause = keys.isEmpty()
                    ? "the host offered no TLS identity of NVMe"
                    : keys.values().stream().allMatch(List::isEmpty)
                            ? "the TLS identity is unknown: the host has no TLS key here for that subsystem"
                            : TlsServerHandshake.WRONG_KEY;
            step(() -> tls.use(
                    keys.entrySet().stream()
                            .flatMap(offer ->
                                    offer.getValue().stream().flatMap(key -> key.psksFor(offer.getKey()).stream()))
                            .limit(Limits.TLS_PSKS_TRIED)
                            .toList(),
                    cause));
        }

        private void complete() {
            TlsStream stream = tls.takeStream();
            named = stream.psk().identity();
            control.setTls(stream.psk());
            control.onRelease(() -> {
                Optional.ofNullable(stream.fault()).ifPresent(this::recordRefusal);
                stream.close();
            });
            leaveTable();
            giveBack(stream);
        }

        void fail(String cause) {
            recordRefusal(cause);
            control.end(cause);
        }

        private void recordRefusal(String cause) {
            refused = true;
            service.hostAccess()
                    .onRefused(
                            control, named == null ? "" : named.host(), named == null ? "" : named.subsystem(), cause);
        }

        /** Ends the handshake, because the connection is closing. {@code byFault} is true if it has timed out. */
        void cancel(boolean byFault) {
            if (byFault && !refused) {
                recordRefusal("the TLS handshake stalled");
            }
            cancelled = true;
            unwatch();
            leaveTable();
            if (!running) {
                giveBack(null);
            }
        }

        private void leaveTable() {
            count--;
            byPeer.computeIfPresent(control.peerAddress(), (_, set) -> set.remove(this) && set.isEmpty() ? null : set);
        }

        private void giveBack(@Nullable TlsStream stream) {
            tls.close();
            control.returnSocket(stream);
        }
    }
}
