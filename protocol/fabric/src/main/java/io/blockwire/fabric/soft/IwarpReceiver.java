package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.RecvWr;
import io.blockwire.fabric.rdma.SendWr;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.wire.iwarp.Fpdu;
import io.blockwire.wire.iwarp.TerminateCause;
import org.jspecify.annotations.Nullable;

/**
 * The receiving half of DDP and RDMAP for one iWARP stream (RFC 5041, 5 and 7; RFC 5040, 5). It validates each incoming
 * DDP segment and places its payload. Any error terminates the stream. The QP's lock guards this object.
 */
final class IwarpReceiver {
    private final IwarpStream stream;
    private final SoftQueuePair qp;
    private final IwarpSender sender;

    /** The message sequence number (MSN) that the next Send must have. */
    private int sendMsn = 1;
    /** The MSN that the next Read Request must have. */
    private int readMsn = 1;
    /** Whether an incoming Send has consumed a receive WR and is not yet complete. */
    private boolean receiving;

    /** The bytes of the current Send that have arrived. */
    private int received;
    /** The bytes that have arrived of the response to the oldest outstanding RDMA Read. */
    private long responseBytes;

    IwarpReceiver(IwarpStream stream, SoftQueuePair qp, IwarpSender sender) {
        this.stream = stream;
        this.qp = qp;
        this.sender = sender;
    }

    /**
     * Returns the Terminate cause for a failed STag check: of an RDMA Read Request if {@code read} is true, and
     * otherwise of an RDMA Write.
     */
    static TerminateCause causeOf(MemoryKeyTable.AccessResult accessResult, boolean read) {
        return switch (accessResult) {
            case UNKNOWN_KEY -> read ? TerminateCause.READ_INVALID_STAG : TerminateCause.INVALID_STAG;
            case OUT_OF_BOUNDS -> read ? TerminateCause.READ_OUT_OF_BOUNDS : TerminateCause.OUT_OF_BOUNDS;
            default -> TerminateCause.ACCESS_RIGHTS;
        };
    }

    /**
     * Processes a complete frame whose CRC is correct. Returns false if the frame is a Send that found the SRQ empty;
     * the caller must then pass the same frame again later.
     */
    boolean onFrame(long frame) {
        int payload = Fpdu.payloadEnd(Memory.ALL, frame) - Fpdu.headerLength(Memory.ALL, frame);
        if (payload < 0) {
            stream.terminate(TerminateCause.BROKEN_STREAM, 0);
            return true;
        }
        int opcode = Fpdu.opcode(Memory.ALL, frame);
        TerminateCause fault = checkHeader(frame, opcode);
        if (fault == null
                && Fpdu.queueOf(opcode) == Fpdu.SEND_QUEUE
                && !Fpdu.isTagged(Memory.ALL, frame)
                && !receiving) {
            receiving = qp.takeReceive();
            if (!receiving && qp.sharesReceives()) {
                return false; // another QP may have emptied the SRQ, which must not terminate this stream
            }
        }
        if (fault == null) {
            fault = switch (opcode) {
                case Fpdu.WRITE -> onWrite(frame, payload);
                case Fpdu.READ_RESPONSE -> onReadResponse(frame, payload);
                case Fpdu.READ_REQUEST -> onReadRequest(frame, payload);
                case Fpdu.TERMINATE -> onTerminate(frame + Fpdu.UNTAGGED_HEADER, payload);
                default -> onSend(frame, opcode, payload);
            };
        }
        if (fault != null) {
            stream.terminate(fault, frame);
        }
        return true;
    }

    private @Nullable TerminateCause checkHeader(long frame, int opcode) {
        boolean tagged = Fpdu.isTagged(Memory.ALL, frame);
        if (!Fpdu.hasDdpVersion(Memory.ALL, frame)) {
            return tagged ? TerminateCause.TAGGED_DDP_VERSION : TerminateCause.UNTAGGED_DDP_VERSION;
        } else if (!Fpdu.hasRdmapVersion(Memory.ALL, frame)) {
            return TerminateCause.RDMAP_VERSION;
        } else if (opcode > Fpdu.TERMINATE || tagged != (opcode == Fpdu.WRITE || opcode == Fpdu.READ_RESPONSE)) {
            return TerminateCause.UNEXPECTED_OPCODE;
        } else if (tagged || opcode == Fpdu.TERMINATE) {
            return null;
        } else if (Fpdu.queue(Memory.ALL, frame) != Fpdu.queueOf(opcode)) {
            return TerminateCause.INVALID_QUEUE;
        }
        boolean read = opcode == Fpdu.READ_REQUEST;
        if (Fpdu.messageNumber(Memory.ALL, frame) != (read ? readMsn : sendMsn)) {
            return TerminateCause.INVALID_MESSAGE_NUMBER;
        }
        return Fpdu.messageOffset(Memory.ALL, frame) == (read ? 0 : received)
                ? null
                : TerminateCause.INVALID_MESSAGE_OFFSET;
    }

    private @Nullable TerminateCause onWrite(long frame, int payload) {
        MemoryKeyTable.AccessResult accessResult = qp.device.keys.write(
                qp,
                Fpdu.stag(Memory.ALL, frame),
                Fpdu.taggedOffset(Memory.ALL, frame),
                frame + Fpdu.TAGGED_HEADER,
                payload);
        return accessResult == MemoryKeyTable.AccessResult.ALLOWED ? null : causeOf(accessResult, false);
    }

    /**
     * Places a DDP segment of a Read Response. Returns null, or the cause with which to terminate the stream. The
     * response must fill the RDMA Read's buffer exactly and in order: after a short response, the buffer's old bytes
     * would be mistaken for the peer's data.
     */
    private @Nullable TerminateCause onReadResponse(long frame, int payload) {
        if (sender.takeRtrResponse()) {
            return payload == 0 && Fpdu.isLast(Memory.ALL, frame) ? null : TerminateCause.OUT_OF_BOUNDS;
        }
        long wr = sender.oldestRead();
        if (wr == 0 || Fpdu.stag(Memory.ALL, frame) != sender.oldestReadStag()) {
            return TerminateCause.INVALID_STAG;
        }
        long left = SgeList.length(SendWr.sges(wr), SendWr.sgeCount(wr)) - responseBytes;
        boolean last = Fpdu.isLast(Memory.ALL, frame);
        if (Fpdu.taggedOffset(Memory.ALL, frame) != responseBytes || payload > left || (last && payload < left)) {
            return TerminateCause.OUT_OF_BOUNDS;
        }
        SgeList.scatter(frame + Fpdu.TAGGED_HEADER, payload, SendWr.sges(wr), responseBytes);
        responseBytes = last ? 0 : responseBytes + payload;
        if (last) {
            sender.onReadDone();
        }
        return null;
    }

    private @Nullable TerminateCause onReadRequest(long frame, int payload) {
        if (payload != Fpdu.READ_REQUEST_LENGTH || !Fpdu.isLast(Memory.ALL, frame)) {
            return TerminateCause.BROKEN_STREAM;
        }
        MemoryKeyTable.AccessResult accessResult = qp.device.keys.checkRemoteAccess(
                qp,
                Fpdu.sourceStag(Memory.ALL, frame),
                Fpdu.sourceOffset(Memory.ALL, frame),
                Fpdu.readLength(Memory.ALL, frame),
                AccessFlags.REMOTE_READ);
        if (accessResult != MemoryKeyTable.AccessResult.ALLOWED) {
            return causeOf(accessResult, true);
        }
        readMsn++;
        return sender.queueReadRequest(frame) ? null : TerminateCause.NO_BUFFER;
    }

    private @Nullable TerminateCause onSend(long frame, int opcode, int payload) {
        if (!receiving) {
            return TerminateCause.NO_BUFFER;
        }
        int status = qp.checkReceive((long) received + payload);
        if (status != WorkCompletion.SUCCESS) {
            finishReceive(status, 0);
            return status == WorkCompletion.LOCAL_LENGTH_ERROR
                    ? TerminateCause.MESSAGE_TOO_LONG
                    : TerminateCause.LOCAL_CATASTROPHE;
        }
        SgeList.scatter(frame + Fpdu.UNTAGGED_HEADER, payload, RecvWr.sges(qp.receive), received);
        received += payload;
        if (!Fpdu.isLast(Memory.ALL, frame)) {
            return null;
        }
        boolean invalidates = opcode == Fpdu.SEND_INVALIDATE || opcode == Fpdu.SEND_SOLICITED_INVALIDATE;
        int key = invalidates ? Fpdu.stag(Memory.ALL, frame) : 0;
        if (invalidates && !qp.device.keys.invalidate(qp, key)) {
            return TerminateCause.CANNOT_INVALIDATE;
        }
        sendMsn++;
        finishReceive(WorkCompletion.SUCCESS, key);
        return null;
    }

    private void finishReceive(int status, int invalidatedKey) {
        qp.finishReceive(status, received, invalidatedKey);
        receiving = false;
        received = 0;
    }

    /** Handles the peer's Terminate. Always returns null, since a Terminate is never answered with another. */
    private @Nullable TerminateCause onTerminate(long control, int payload) {
        boolean readable = payload >= Integer.BYTES;
        if (sender.oldestRead() != 0) {
            qp.finishSend(
                    readable && TerminateCause.isProtectionError(Memory.ALL, control)
                            ? WorkCompletion.REMOTE_ACCESS_ERROR
                            : WorkCompletion.REMOTE_OPERATION_ERROR);
        }
        stream.end("the peer terminated the iWARP stream"
                + (readable ? ": " + TerminateCause.describe(Memory.ALL, control) : ""));
        return null;
    }

    /** Completes the receive WR of a partly received Send, with a flush error. */
    void flushPartialReceive() {
        if (receiving) {
            finishReceive(WorkCompletion.FLUSHED, 0);
        }
    }
}
