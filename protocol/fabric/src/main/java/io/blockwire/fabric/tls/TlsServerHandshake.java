package io.blockwire.fabric.tls;

import static java.util.Objects.requireNonNull;

import io.blockwire.bindings.ssl.ssl_h;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.wire.auth.PskIdentity;
import io.blockwire.wire.auth.TlsPsk;
import java.io.ByteArrayOutputStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The target's side of one TLS handshake. It never blocks. One thread at a time may use it.
 *
 * <p>An identity may fit several PSKs: it does not always tell the derivation, and in version 0 it does not tell an old
 * key from a new one. libssl takes one PSK for an identity, and fails if the ClientHello's binder does not match it. So
 * the ClientHello is kept, and given to a new {@code SSL} object for each PSK in turn. The host sees only the last try.
 */
public final class TlsServerHandshake implements Resource {
    /** The first byte of a TLS connection. No NVMe/TCP PDU has that type. */
    public static final int FIRST_BYTE = ssl_h.SSL3_RT_HANDSHAKE();

    public static final String WRONG_KEY = "the host's TLS key is wrong";

    /** The most bytes that a host may send before the handshake is complete. Known hosts send fewer than 2,000. */
    private static final int MAX_INPUT_BYTES = 16 << 10;

    /** Where a handshake stands after {@link #advance}. */
    public enum Progress {
        /** Call again when the socket is readable. */
        NEEDS_INPUT,
        /** Look up the {@link #offered} identities, call {@link #use}, and call again. */
        NEEDS_PSKS,
        /** Call {@link #takeStream}. */
        COMPLETE
    }

    private final TcpSocket socket;
    private final ByteArrayOutputStream input = new ByteArrayOutputStream();
    private final Libssl.PskSource source = new Libssl.PskSource() {
        @Override
        public @Nullable TlsPsk psk() {
            return candidates == null ? null : candidates.peek();
        }

        @Override
        public int onClientHello(byte[] preSharedKeyExtension) {
            TlsPsk psk = psk();
            if (candidates == null) {
                offered = PskIdentity.offeredIn(preSharedKeyExtension);
                return ssl_h.SSL_CLIENT_HELLO_RETRY();
            } else if (psk == null) {
                return ssl_h.SSL_CLIENT_HELLO_ERROR();
            }
            requireNonNull(ssl).restrictTo(psk.identity().suite());
            return ssl_h.SSL_CLIENT_HELLO_SUCCESS();
        }
    };

    private @Nullable SslConnection ssl;
    private List<PskIdentity> offered = List.of();

    /** The PSKs that have not failed, with the one in use first. Null until {@link #use}. */
    private @Nullable Deque<TlsPsk> candidates;

    private String causeOfNoPsk = "";

    /** The socket remains the caller's to close. */
    public TlsServerHandshake(TcpSocket socket) {
        this.socket = socket;
    }

    /** Returns the NVMe identities in the host's ClientHello, or none until that has arrived. */
    public List<PskIdentity> offered() {
        return offered;
    }

    /** Gives the PSKs that the host may have. If there are none, the handshake fails for {@code cause}. */
    public void use(List<TlsPsk> psks, String cause) {
        causeOfNoPsk = cause;
        candidates = new ArrayDeque<>(psks);
    }

    /**
     * Takes the input that has arrived, and answers it.
     *
     * @throws FabricException if the handshake has failed; the message is the cause, for the operator
     */
    public Progress advance() {
        if (ssl == null) {
            TlsLibrary.load();
            ssl = new SslConnection(socket, true);
        }
        Progress progress = runLibssl();
        if (progress != Progress.NEEDS_INPUT) {
            return progress;
        }
        SslConnection connection = requireNonNull(ssl);
        long length = connection.receive();
        if (length < 0) {
            throw new FabricException("the TLS handshake broke off: " + socket.failureText(length));
        }
        input.writeBytes(connection.copyOfReceived(length));
        progress = runLibssl();
        if (progress != Progress.COMPLETE && input.size() > MAX_INPUT_BYTES) {
            throw new FabricException("the TLS handshake is longer than " + MAX_INPUT_BYTES + " bytes");
        }
        return progress;
    }

    private Progress runLibssl() {
        while (true) {
            SslConnection connection = requireNonNull(ssl);
            boolean complete = connection.handshake(source);
            if (!complete && connection.wantsClientHelloCallback()) {
                return Progress.NEEDS_PSKS;
            } else if (complete ? connection.hasUsedPsk() : connection.wantsInput()) {
                keepOnlyCurrentPsk();
                if (connection.send() <= 0) {
                    throw new FabricException("the TLS handshake broke off: the host does not take the answer");
                }
                return complete ? Progress.COMPLETE : Progress.NEEDS_INPUT;
            }
            long error = Libssl.takeError();
            if (candidates == null || candidates.size() <= 1) {
                long _ = connection.send(); // the alert
                throw new FabricException(causeOf(error));
            }
            candidates.remove();
            ssl = new SslConnection(socket, true);
            connection.close();
            ssl.feed(input.toByteArray());
        }
    }

    private String causeOf(long error) {
        if (candidates != null && candidates.isEmpty()) {
            return causeOfNoPsk;
        }
        return (error & ssl_h.ERR_REASON_MASK()) == ssl_h.SSL_R_BINDER_DOES_NOT_VERIFY()
                ? WRONG_KEY
                : "the TLS handshake failed: " + Libssl.reasonText(error);
    }

    /** Drops the other PSKs, because libssl has accepted the binder and is about to answer. */
    private void keepOnlyCurrentPsk() {
        while (candidates != null && candidates.size() > 1) {
            candidates.removeLast();
        }
    }

    /** Returns the stream of a complete handshake, which the caller closes. */
    public TlsStream takeStream() {
        TlsStream stream = new TlsStream(socket, requireNonNull(ssl), requireNonNull(source.psk()));
        ssl = null;
        return stream;
    }

    @Override
    public void close() {
        if (ssl != null) {
            ssl.close();
            ssl = null;
        }
    }
}
