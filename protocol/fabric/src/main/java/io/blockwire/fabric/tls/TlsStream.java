package io.blockwire.fabric.tls;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.bindings.ssl.ssl_h;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.ByteStream;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.wire.auth.TlsPsk;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The plain text of a TLS connection whose handshake is complete. One thread at a time may use it. It never sends a
 * KeyUpdate of its own accord, because Linux's NVMe host cannot take one.
 *
 * <p>Each record costs a fixed time to encrypt and to decrypt, and each system call costs more. So small buffers are
 * gathered into full records, and several records share a system call.
 *
 * <p>SPDK's TLS sockets have buffers of a few KiB, which shows in a window scale of 0. Such a peer is fastest if it
 * gets one record at a time, if little waits unsent, and if its own records are acknowledged at once.
 */
@Contended
public final class TlsStream implements ByteStream, Resource {
    private static final int RECORD_BYTES = ssl_h.SSL3_RT_MAX_PLAIN_LENGTH();

    /** The plain text of one system call. The rest of the ring is for the records' framing. */
    private static final int BATCH_BYTES = SslConnection.RING_BYTES - (4 << 10);

    /** Half of SPDK's socket buffer. A shorter record is sent with the record before it, and needs no early ACK. */
    private static final int SHORT_RECORD_BYTES = 2048;

    private static final long TLS_FAILURE = -libc_h.EBADMSG();

    private final TcpSocket socket;
    private final SslConnection ssl;
    private final TlsPsk psk;
    private final boolean isPeerShortOfBuffers;
    private final Malloc gathered = new Malloc(RECORD_BYTES);

    /** Whether libssl has used up all input. */
    private boolean needsInput;

    /** The bytes received since this end last sent anything, and with that an ACK. */
    private long unacknowledged;

    /** The negative result that has ended the input, or 0. */
    private long inputFailure;
    /** The same for the output. After a failure, the ring may be full and the caller's data partly encrypted. */
    private long outputFailure;

    private @Nullable String fault;

    /**
     * Whether the output ring has records that the socket has not taken. The last encrypted byte is then not reported
     * as written, so that the caller keeps waiting for the socket, and calls {@link #writev} again.
     */
    private boolean blocked;

    /** In {@link #writev}, the address of the iovec with the next byte to encrypt, and that byte's offset in it. */
    private long iovec;

    private long offset;
    private boolean closed;

    /** Takes ownership of {@code ssl}. The socket remains the caller's to close. */
    TlsStream(TcpSocket socket, SslConnection ssl, TlsPsk psk) {
        this.socket = socket;
        this.ssl = ssl;
        this.psk = psk;
        isPeerShortOfBuffers = !socket.hasPeerWindowScale();
        if (isPeerShortOfBuffers) {
            socket.limitUnsentBytes(RECORD_BYTES);
        }
    }

    /** Returns the PSK that both ends have proved to have. */
    public TlsPsk psk() {
        return psk;
    }

    /** Returns what went wrong in TLS itself, such as a damaged record, or null if nothing did. */
    public @Nullable String fault() {
        return fault;
    }

    /** Decrypts into the buffers. It reads from the socket at most once. */
    @Override
    public long readv(long iovecs, int count) {
        long total = 0;
        long filled = 0;
        boolean received = false;
        long end = iovecs + count * TcpSocket.IOVEC;
        for (long at = iovecs; at < end && inputFailure == 0; ) {
            long room = TcpSocket.iovecLength(at) - filled;
            if (room == 0) {
                at += TcpSocket.IOVEC;
                filled = 0;
            } else if (!needsInput) {
                int length = decrypt(TcpSocket.iovecAddress(at) + filled, (int) Math.min(room, RECORD_BYTES));
                filled += length;
                total += length;
            } else if (received) {
                break;
            } else {
                received = true;
                long result = ssl.receive();
                unacknowledged += Math.max(result, 0);

                needsInput = result == 0;
                inputFailure = Math.min(result, 0);
            }
        }
        return total > 0 ? total : inputFailure;
    }

    /**
     * Acknowledges the input at once if the peer may send no more until then. Where one segment can hold a record,
     * as on loopback, the kernel would delay that ACK by 40 ms.
     */
    @Override
    public void onAwaitingInput() {
        if (isPeerShortOfBuffers && needsInput && unacknowledged >= SHORT_RECORD_BYTES) {
            unacknowledged = 0;
            socket.acknowledgeNow();
        }
    }

    private int decrypt(long address, int room) {
        int length = ssl.read(address, room);
        if (length <= 0 && ssl.wantsInput()) {
            needsInput = true;
        } else if (length <= 0) {
            inputFailure = onFailure();
        }
        return Math.max(length, 0);
    }

    private long onFailure() {
        long error = Libssl.takeError();
        if (error == 0 && ssl.hasPeerShutDown()) {
            return TcpSocket.CLOSED;
        } else if (fault == null) {
            fault = (ssl.hasPeerShutDown() ? "the peer has ended TLS: " : "a TLS record was damaged: ")
                    + Libssl.reasonText(error);
        }
        return TLS_FAILURE;
    }

    @Override
    public long writev(long iovecs, int count) {
        long result = outputFailure < 0 ? outputFailure : encryptAndSend(iovecs, count);
        outputFailure = Math.min(result, 0);
        return result;
    }

    private long encryptAndSend(long iovecs, int count) {
        long sent = blocked ? ssl.send() : 1;
        if (sent <= 0) {
            return sent;
        }
        long total = 0;
        for (int i = 0; i < count; i++) {
            total += TcpSocket.iovecLength(iovecs + i * TcpSocket.IOVEC);
        }
        iovec = iovecs;
        offset = blocked ? 1 : 0;
        long encrypted = offset;
        while (encrypted < total && sent > 0) {
            long limit = encrypted + (isPeerShortOfBuffers ? RECORD_BYTES + SHORT_RECORD_BYTES : BATCH_BYTES);
            for (long length = Math.min(total - encrypted, RECORD_BYTES);
                    length > 0 && encrypted + length <= limit;
                    length = Math.min(total - encrypted, RECORD_BYTES)) {
                if (!ssl.write(takeRecord((int) length), (int) length)) {
                    return onFailure();
                }
                encrypted += length;
            }
            sent = ssl.send();
        }
        unacknowledged = 0;
        blocked = sent == 0;
        return sent < 0 ? sent : blocked ? encrypted - 1 : encrypted;
    }

    /** Returns the address of the next {@code length} bytes of the iovecs, which it gathers if they are scattered. */
    private long takeRecord(int length) {
        for (int taken = 0; taken < length; ) {
            long from = TcpSocket.iovecAddress(iovec) + offset;
            int part = (int) Math.min(TcpSocket.iovecLength(iovec) - offset, length - taken);
            offset += part;
            if (part == length) {
                return from;
            }
            Memory.copy(from, gathered.address() + taken, part);
            taken += part;
            if (offset == TcpSocket.iovecLength(iovec)) {
                iovec += TcpSocket.IOVEC;
                offset = 0;
            }
        }
        return gathered.address();
    }

    /** Returns 0, because a record that has arrived may still turn out to be damaged. */
    @Override
    public int available() {
        return 0;
    }

    @Override
    public boolean hasBufferedInput() {
        return !needsInput;
    }

    @Override
    public String failureText(long failure) {
        return failure == TLS_FAILURE && fault != null ? fault : socket.failureText(failure);
    }

    /** Sends close_notify, or after a failure libssl's fatal alert, if the socket takes it. */
    @Override
    public void finishOutput() {
        if (fault == null && !blocked && outputFailure == 0) {
            ssl.shutDown();
        }
        long _ = ssl.send();
        socket.finishOutput();
    }

    @Override
    public void discardInput(long scratch, int length) {
        socket.discardInput(scratch, length);
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            ssl.close();
            gathered.close();
        }
    }
}
