package io.blockwire.fabric.soft;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iwarp.Fpdu;
import io.blockwire.wire.iwarp.TerminateCause;
import io.blockwire.wire.text.EnumNames;
import java.util.function.Consumer;

/**
 * The MPA layer of a connected iWARP QP: it reads and writes FPDUs on the TCP socket, and checks and computes their
 * CRCs (RFC 5044, 4). {@link IwarpSender} and {@link IwarpReceiver} are the layers above. The QP's lock guards this
 * object.
 *
 * <p>Every frame is copied through the stream's own buffers. So no data is placed before its CRC has been checked, and
 * outgoing data cannot change after its CRC has been computed.
 */
final class IwarpStream {
    private static final int INPUT_BYTES = 256 << 10;
    private static final int OUTPUT_BYTES = 128 << 10;
    /** The extra bytes after the output buffer, so that a Terminate message fits even when the buffer is full. */
    private static final int TERMINATE_RESERVE = Fpdu.frameLength(Fpdu.UNTAGGED_HEADER + TerminateCause.MAX_PAYLOAD);

    private static final int MIN_FRAME = 512;
    private static final int MAX_FRAME = 32 << 10;
    private static final int MAX_READS_PER_CALL = 4;

    private final TcpSocket socket;
    private final SoftQueuePair qp;
    private final Epoll epoll;
    private final Consumer<String> onEnd;
    private final MemoryMapping memory = MemoryMapping.plain(INPUT_BYTES + OUTPUT_BYTES + TERMINATE_RESERVE);
    private final long input = memory.address();
    private final long output = input + INPUT_BYTES;
    private final Checksum checksum = new Checksum();
    private final IwarpSender sender;
    private final IwarpReceiver receiver;
    /** The longest frame to send, in bytes. It follows the TCP MSS, since an FPDU should fit in one TCP segment. */
    private final int maxFrame;

    /** The bytes in the input buffer that have been read and not yet delivered. */
    private int filled;
    /** The bytes of frames in the output buffer. The first {@code written} of them have gone to the socket. */
    private int staged;

    private int written;
    /**
     * True until the accepting side has received its first FPDU. That side must not send before then (RFC 5044, 7.1.2).
     */
    private boolean awaitsFirstFrame;

    private boolean waitsForReceive;
    private boolean watchesOutput;
    private boolean ended;

    IwarpStream(TcpSocket socket, SoftQueuePair qp, int readsServed, boolean accepted, Consumer<String> onEnd) {
        this.socket = socket;
        this.qp = qp;
        this.onEnd = onEnd;
        awaitsFirstFrame = accepted;
        maxFrame = Math.clamp(socket.segmentSize(), MIN_FRAME, MAX_FRAME) & -Integer.BYTES;
        sender = new IwarpSender(this, qp, readsServed);
        receiver = new IwarpReceiver(this, qp, sender);
        epoll = ((IwarpFabric.SocketEngine) qp.cq.progressEngine).epoll();
        try {
            epoll.add(socket.fd(), this::onReady);
        } catch (FabricException e) {
            memory.close();
            throw e;
        }
    }

    /** Sends the zero-length RDMA Read or Write that lets the accepting side start sending (RFC 6581, 9.2). */
    void sendReadyToReceive(boolean read) {
        sender.buildReadyToReceive(read);
        transmit();
    }

    private void onReady() {
        synchronized (qp) {
            for (int i = 0; i < MAX_READS_PER_CALL && !ended; i++) {
                int space = INPUT_BYTES - filled;
                long result = space == 0 || waitsForReceive ? 0 : socket.read(input + filled, space);
                if (result < 0) {
                    end(result == TcpSocket.CLOSED ? CmEndpoint.Closed.DISCONNECTED : TcpSocket.describe(result));
                    return;
                }
                filled += (int) result;
                deliver();
                if (result < space) {
                    break;
                }
            }
            transmit();
        }
    }

    /** Checks the CRC of each complete frame in the input buffer, and passes the frame to the {@link IwarpReceiver}. */
    private void deliver() {
        int position = 0;
        waitsForReceive = false;
        while (!ended && filled - position >= Fpdu.LENGTH_FIELD) {
            long frame = input + position;
            int length = Fpdu.frameLength(Fpdu.payloadEnd(Memory.ALL, frame));
            if (filled - position < length) {
                break;
            }
            awaitsFirstFrame = false;
            if (LittleEndian.get32(Memory.ALL, frame + length - Fpdu.CRC_LENGTH)
                    != checksum.of(frame, length - Fpdu.CRC_LENGTH)) {
                terminate(TerminateCause.WRONG_CRC, 0);
            } else if (receiver.onFrame(frame)) {
                position += length;
            } else {
                waitsForReceive = true;
                break;
            }
        }
        if (position > 0) {
            filled -= position;
            Memory.copy(input + position, input, filled);
        }
    }

    /** Builds and writes frames until none is left or the socket is full. Later polls of the CQ send the rest. */
    void transmit() {
        boolean more = !awaitsFirstFrame;
        while (more && !ended) {
            more = sender.buildFrames();
            more &= !ended && flush();
        }
        // Watch for output while frames are unwritten, and also while an incoming Send waits for a receive WR. epoll
        // reports a writable socket on every poll, so each poll then retries that Send.
        boolean wanted = staged > 0 || waitsForReceive;
        if (!ended && wanted != watchesOutput) {
            watchesOutput = wanted;
            epoll.watchOutput(socket.fd(), wanted);
        }
    }

    /**
     * Writes the output buffer's frames to the socket, and returns whether all have been written. A write error is
     * ignored here: reading the socket reports the error too, after the peer's last frames have been delivered.
     */
    private boolean flush() {
        if (written < staged) {
            written += (int) Math.max(0, socket.write(output + written, staged - written));
        }
        if (written < staged) {
            return false;
        }
        written = 0;
        staged = 0;
        return true;
    }

    /** Returns the address at which to build the next frame, or 0 if the output buffer is full. */
    long nextFrame() {
        return staged + maxFrame <= OUTPUT_BYTES ? output + staged : 0;
    }

    int maxPayload(int headerLength) {
        return maxFrame - headerLength - Fpdu.CRC_LENGTH;
    }

    /** Pads the frame that was built at {@link #nextFrame}, appends its CRC, and queues it for writing. */
    void finishFrame(long frame) {
        int end = Fpdu.payloadEnd(Memory.ALL, frame);
        int covered = Fpdu.frameLength(end) - Fpdu.CRC_LENGTH;
        LittleEndian.put32(Memory.ALL, frame + end, 0);
        LittleEndian.put32(Memory.ALL, frame + covered, checksum.of(frame, covered));
        staged += covered + Fpdu.CRC_LENGTH;
    }

    /**
     * Sends a Terminate message and ends the stream. The message carries the headers of the frame at
     * {@code faultyFrame}, unless that address is 0.
     */
    void terminate(TerminateCause cause, long faultyFrame) {
        long frame = output + staged;
        int payload = cause.put(Memory.ALL, frame + Fpdu.UNTAGGED_HEADER, faultyFrame);
        Fpdu.putUntagged(Memory.ALL, frame, Fpdu.TERMINATE, true, payload, 0, 1, 0);
        finishFrame(frame);
        flush();
        end("the iWARP stream was terminated: " + EnumNames.name(cause));
    }

    /** Reports the end of the connection, and moves the QP to the error state. */
    void end(String reason) {
        onEnd.accept(reason);
        qp.enterErrorState();
    }

    /** Stops all reading, placement and sending. Called when the QP enters the error state. */
    void stop() {
        if (!ended) {
            ended = true;
            epoll.remove(socket.fd());
            socket.finishOutput();
            socket.discardInput(output, OUTPUT_BYTES);
            receiver.flushPartialReceive();
        }
    }

    /** Stops the stream and frees its buffers. Called when the QP is destroyed. */
    void close() {
        stop();
        memory.close();
    }
}
