package io.blockwire.fabric.tls;

import io.blockwire.bindings.ssl.SSL_client_hello_cb_fn;
import io.blockwire.bindings.ssl.SSL_psk_find_session_cb_func;
import io.blockwire.bindings.ssl.SSL_psk_use_session_cb_func;
import io.blockwire.bindings.ssl.libssl_h;
import io.blockwire.bindings.ssl.ssl_h;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.LibcCalls;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.auth.TlsPsk;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The process's one {@code SSL_CTX}, and the callbacks through which a handshake gets its PSK. Initialising this class
 * loads libssl. Thread-safe: the context never changes.
 */
final class Libssl {
    /** The handshake that the calling thread is running, for libssl's callbacks. */
    private static final ScopedValue<PskSource> SOURCE = ScopedValue.newInstance();

    private static final long CONTEXT = newContext();

    /** What libssl asks of a handshake. The methods must not throw, because libssl's frames lie beneath them. */
    interface PskSource {
        /** Returns the PSK to offer or to accept, or null if there is none. */
        @Nullable
        TlsPsk psk();

        /** Takes a ClientHello's {@code pre_shared_key} extension, and returns an {@code SSL_CLIENT_HELLO_} result. */
        default int onClientHello(byte[] preSharedKeyExtension) {
            return ssl_h.SSL_CLIENT_HELLO_ERROR();
        }
    }

    private Libssl() {}

    /** Does nothing itself. Calling it makes the JVM initialise this class. */
    static void initialise() {}

    /**
     * Calls a function of libssl. The caller casts the result to the function's type. The generated methods are not
     * used, because the JDK needs about 10 ms to link each of their signatures.
     */
    static long call(MemorySegment function, long... arguments) {
        long[] all = Arrays.copyOf(arguments, 5);
        return LibcCalls.plain(function, all[0], all[1], all[2], all[3], all[4]);
    }

    private static long newContext() {
        // libssl's exit handler would free its tables while other threads are still encrypting.
        call(libssl_h.OPENSSL_init_ssl$address(), ssl_h.OPENSSL_INIT_NO_ATEXIT(), 0);
        long context = checked(call(libssl_h.SSL_CTX_new$address(), call(libssl_h.TLS_method$address())));
        MemorySegment control = libssl_h.SSL_CTX_ctrl$address();
        call(control, context, ssl_h.SSL_CTRL_SET_MIN_PROTO_VERSION(), ssl_h.TLS1_3_VERSION(), 0);
        // Each connection must prove its key, so no session is resumed. Linux's host also cannot take a ticket.
        call(control, context, ssl_h.SSL_CTRL_SET_SESS_CACHE_MODE(), ssl_h.SSL_SESS_CACHE_OFF(), 0);
        call(libssl_h.SSL_CTX_set_num_tickets$address(), context, 0);
        Arena forever = Arena.global();
        call(
                libssl_h.SSL_CTX_set_client_hello_cb$address(),
                context,
                SSL_client_hello_cb_fn.allocate(Libssl::onClientHello, forever).address(),
                0);
        call(
                libssl_h.SSL_CTX_set_psk_find_session_callback$address(),
                context,
                SSL_psk_find_session_cb_func.allocate(Libssl::findSession, forever)
                        .address());
        call(
                libssl_h.SSL_CTX_set_psk_use_session_callback$address(),
                context,
                SSL_psk_use_session_cb_func.allocate(Libssl::useSession, forever)
                        .address());
        return context;
    }

    /** Returns a new {@code SSL}, which the caller frees. */
    static long newConnection() {
        return checked(call(libssl_h.SSL_new$address(), CONTEXT));
    }

    /** Returns a function's result, or throws if that is 0, as it is when libssl has run out of memory. */
    static long checked(long result) {
        if (result == 0) {
            throw new FabricException("libssl failed: " + reasonText(takeError()));
        }
        return result;
    }

    /** Calls {@code SSL_do_handshake}, and returns whether the handshake is complete. */
    static boolean handshake(long ssl, PskSource source) {
        call(libssl_h.ERR_clear_error$address());
        return ScopedValue.where(SOURCE, source).call(() -> (int) call(libssl_h.SSL_do_handshake$address(), ssl) == 1);
    }

    /** Returns the first error in the calling thread's error queue, or 0, and empties the queue. */
    static long takeError() {
        long error = call(libssl_h.ERR_get_error$address());
        call(libssl_h.ERR_clear_error$address());
        return error;
    }

    static String reasonText(long error) {
        long text = call(libssl_h.ERR_reason_error_string$address(), error);
        return text == 0 ? "error 0x" + Long.toHexString(error) : Memory.ALL.getString(text);
    }

    private static int onClientHello(MemorySegment ssl, MemorySegment alert, MemorySegment unused) {
        try (Arena arena = Arena.ofConfined()) {
            long data = arena.allocate(ValueLayout.ADDRESS).address();
            long length = arena.allocate(ValueLayout.JAVA_LONG).address();
            call(libssl_h.SSL_client_hello_get0_ext$address(), ssl.address(), ssl_h.TLSEXT_TYPE_psk(), data, length);
            Memory.putInt(alert.address(), ssl_h.SSL_AD_DECRYPT_ERROR()); // sent if the result is an error
            return SOURCE.isBound()
                    ? SOURCE.get().onClientHello(bytesAt(Memory.getLong(data), Memory.getLong(length)))
                    : ssl_h.SSL_CLIENT_HELLO_ERROR();
        }
    }

    /** The server's callback, for each identity that the client offers. */
    private static int findSession(MemorySegment ssl, MemorySegment identity, long length, MemorySegment session) {
        TlsPsk psk = SOURCE.isBound() ? SOURCE.get().psk() : null;
        boolean matches = psk != null && Arrays.equals(psk.identity().bytes(), bytesAt(identity.address(), length));
        Memory.putLong(session.address(), psk != null && matches ? newSession(ssl, psk) : 0);
        return 1;
    }

    /** The client's callback. libssl copies the identity as soon as it returns. */
    private static int useSession(
            MemorySegment ssl,
            MemorySegment hash,
            MemorySegment identity,
            MemorySegment length,
            MemorySegment session) {
        if (!(SOURCE.isBound() && SOURCE.get() instanceof TlsClientHandshake client)) {
            return 0;
        }
        Memory.putLong(identity.address(), client.identity().address());
        Memory.putLong(length.address(), client.identity().byteSize());
        Memory.putLong(session.address(), newSession(ssl, client.psk()));
        return Memory.getLong(session.address()) == 0 ? 0 : 1;
    }

    /** Returns an {@code SSL_SESSION} that holds an external PSK, or 0 if there is no memory. libssl frees it. */
    private static long newSession(MemorySegment ssl, TlsPsk psk) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment secret = arena.allocateFrom(ValueLayout.JAVA_BYTE, psk.secret());
            MemorySegment code = arena.allocateFrom(
                    ValueLayout.JAVA_BYTE, psk.identity().suite().code());
            long session = call(libssl_h.SSL_SESSION_new$address());
            if (session != 0) {
                long suite = call(libssl_h.SSL_CIPHER_find$address(), ssl.address(), code.address());
                call(libssl_h.SSL_SESSION_set1_master_key$address(), session, secret.address(), secret.byteSize());
                call(libssl_h.SSL_SESSION_set_cipher$address(), session, suite);
                call(libssl_h.SSL_SESSION_set_protocol_version$address(), session, ssl_h.TLS1_3_VERSION());
            }
            secret.fill((byte) 0);
            return session;
        }
    }

    private static byte[] bytesAt(long address, long length) {
        return Memory.view(address, length).toArray(ValueLayout.JAVA_BYTE);
    }
}
