package io.blockwire.fabric.tls;

import io.blockwire.bindings.ssl.libssl_h;
import io.blockwire.bindings.ssl.ssl_h;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.LibcCalls;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.wire.auth.TlsSuite;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * One {@code SSL} object of libssl, and the two ring buffers (a BIO pair) that hold its records. libssl never touches
 * the socket. That lets one system call carry several records, and bounds the work of each call into libssl. One thread
 * at a time may use it. Reading and writing allocate nothing on the Java heap.
 */
final class SslConnection implements Resource {
    /** The size of each ring: four full records, with room for their framing and for one short record more. */
    static final int RING_BYTES = 72 << 10;

    private static final MemorySegment READ = libssl_h.SSL_read$address();
    private static final MemorySegment WRITE = libssl_h.SSL_write$address();
    private static final MemorySegment WANT = libssl_h.SSL_want$address();
    private static final MemorySegment PEEK_OUTPUT = libssl_h.BIO_nread0$address();
    private static final MemorySegment CONSUME_OUTPUT = libssl_h.BIO_nread$address();
    private static final MemorySegment PEEK_ROOM = libssl_h.BIO_nwrite0$address();
    private static final MemorySegment COMMIT_INPUT = libssl_h.BIO_nwrite$address();

    private final TcpSocket socket;
    private final long ssl;

    /** The socket's end of the BIO pair. */
    private final long network;

    /** The address at which libssl returns a pointer. */
    private final long pointer;

    private final Closer resources;

    /** The socket remains the caller's to close. */
    SslConnection(TcpSocket socket, boolean server) {
        this.socket = socket;
        try (Closer undo = new Closer()) {
            long pointers = undo.add(new Malloc(2 * Long.BYTES)).address();
            long newSsl = Libssl.newConnection();
            undo.defer(() -> Libssl.call(libssl_h.SSL_free$address(), newSsl));
            Libssl.checked(0xFFFF_FFFFL
                    & Libssl.call(
                            libssl_h.BIO_new_bio_pair$address(),
                            pointers,
                            RING_BYTES,
                            pointers + Long.BYTES,
                            RING_BYTES));
            long outer = Memory.getLong(pointers + Long.BYTES);
            undo.defer(() -> Libssl.call(libssl_h.BIO_free$address(), outer));
            Libssl.call(libssl_h.SSL_set_bio$address(), newSsl, Memory.getLong(pointers), Memory.getLong(pointers));
            if (server) {
                Libssl.call(libssl_h.SSL_set_accept_state$address(), newSsl);
            } else {
                // No certificate is trusted, so a server can prove itself only with the PSK.
                Libssl.call(libssl_h.SSL_set_verify$address(), newSsl, ssl_h.SSL_VERIFY_PEER(), 0);
                Libssl.call(libssl_h.SSL_set_connect_state$address(), newSsl);
            }
            ssl = newSsl;
            network = outer;
            pointer = pointers;
            resources = undo.transfer();
        }
    }

    /** Allows only one suite. libssl would otherwise choose a suite without regard to the PSK's hash function. */
    void restrictTo(TlsSuite suite) {
        try (Arena arena = Arena.ofConfined()) {
            Libssl.call(
                    libssl_h.SSL_set_ciphersuites$address(),
                    ssl,
                    arena.allocateFrom(suite.name()).address());
        }
    }

    /** Runs the handshake as far as the input allows, and returns whether it is complete. */
    boolean handshake(Libssl.PskSource source) {
        return Libssl.handshake(ssl, source);
    }

    /** Returns whether the completed handshake has used the PSK. */
    boolean hasUsedPsk() {
        return (int) Libssl.call(libssl_h.SSL_session_reused$address(), ssl) == 1;
    }

    /** Returns whether the last call has stopped only because the input ring is empty. */
    boolean wantsInput() {
        return want() == ssl_h.SSL_READING();
    }

    /** Returns whether the handshake has stopped because the ClientHello callback asked to be called again. */
    boolean wantsClientHelloCallback() {
        return want() == ssl_h.SSL_CLIENT_HELLO_CB();
    }

    private int want() {
        return (int) LibcCalls.plain(WANT, ssl, 0, 0, 0, 0);
    }

    /** Decrypts at most one record's data. Returns the number of bytes, or a number below 1 if there are none. */
    int read(long address, int length) {
        return (int) LibcCalls.plain(READ, ssl, address, length, 0, 0);
    }

    /** Encrypts data into the output ring, which must have room. Returns false on failure. */
    boolean write(long address, int length) {
        return (int) LibcCalls.plain(WRITE, ssl, address, length, 0, 0) == length;
    }

    /**
     * Reads from the socket into the input ring, which must be empty, and returns the result of {@link
     * TcpSocket#read}.
     */
    long receive() {
        int room = (int) LibcCalls.plain(PEEK_ROOM, network, pointer, 0, 0, 0);
        long result = socket.read(Memory.getLong(pointer), room);
        if (result > 0) {
            long _ = LibcCalls.plain(COMMIT_INPUT, network, pointer, result, 0, 0);
        }
        return result;
    }

    /** Returns a copy of the bytes that the {@link #receive} just before has returned. */
    byte[] copyOfReceived(long length) {
        return Memory.view(Memory.getLong(pointer), length).toArray(ValueLayout.JAVA_BYTE);
    }

    /** Puts bytes into the input ring of a new connection, as if they came from the socket. */
    void feed(byte[] bytes) {
        Libssl.call(COMMIT_INPUT, network, pointer, bytes.length);
        Memory.view(Memory.getLong(pointer), bytes.length).copyFrom(MemorySegment.ofArray(bytes));
    }

    /**
     * Writes the output ring to the socket. Returns 1 if the ring is now empty, 0 if the socket is full, or the
     * negative failure of {@link TcpSocket#write}.
     */
    long send() {
        for (int length; (length = (int) LibcCalls.plain(PEEK_OUTPUT, network, pointer, 0, 0, 0)) > 0; ) {
            long result = socket.write(Memory.getLong(pointer), length);
            if (result > 0) {
                long _ = LibcCalls.plain(CONSUME_OUTPUT, network, pointer, result, 0, 0);
            }
            if (result < length) {
                return Math.min(result, 0);
            }
        }
        return 1;
    }

    /** Returns whether the peer has sent close_notify, or a fatal alert. */
    boolean hasPeerShutDown() {
        return (Libssl.call(libssl_h.SSL_get_shutdown$address(), ssl) & ssl_h.SSL_RECEIVED_SHUTDOWN()) != 0;
    }

    /** Puts a close_notify alert into the output ring. */
    void shutDown() {
        Libssl.call(libssl_h.SSL_shutdown$address(), ssl);
        long _ = Libssl.takeError();
    }

    @Override
    public void close() {
        resources.close();
    }
}
