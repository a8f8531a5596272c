package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.SendWr;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.wire.iwarp.Fpdu;
import io.blockwire.wire.iwarp.TerminateCause;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The sending half of DDP and RDMAP for one iWARP stream (RFC 5041, 5; RFC 5040, 5). It turns the QP's WRs, and the
 * responses to the peer's Read Requests, into DDP segments, one whole message at a time. The QP's lock guards this
 * object.
 *
 * <p>WRs complete in order: an RDMA Read when its data has arrived, and any other WR when it has been copied into the
 * stream.
 */
final class IwarpSender {
    /** The STag in a Ready to Receive message. Nothing is accessed, but some adapters refuse STag 0. */
    private static final int RTR_STAG = 1;

    private final IwarpStream stream;
    private final SoftQueuePair qp;
    private final MemoryKeyTable keys;

    /**
     * The number of WRs that have been sent but not completed. The oldest of them is an RDMA Read. WRs complete in
     * order, so the others wait for that Read's response.
     */
    private int sent;

    private int readsInFlight;
    /** The message sequence number (MSN) of the next Send. */
    private int sendMsn = 1;
    /** The MSN of the next Read Request. */
    private int readMsn = 1;
    /** The bytes of the current message that have been put into frames. */
    private long offset;

    /** Whether the Ready to Receive message was an RDMA Read whose response has not arrived. It has no WR. */
    private boolean awaitsRtrResponse;

    /** Whether the current message is a Read Response, and not one of the QP's own WRs. */
    private boolean responding;

    /** A ring with a copy of each of the peer's Read Requests that has not been fully answered, oldest first. */
    private final MemorySegment inboundReads;

    private final int maxInboundReads;
    private int firstInboundRead;
    private int inboundReadCount;

    IwarpSender(IwarpStream stream, SoftQueuePair qp, int readsServed) {
        this.stream = stream;
        this.qp = qp;
        keys = qp.device.keys;
        maxInboundReads = readsServed;
        inboundReads =
                Arena.ofAuto().allocate(Math.max(1L, readsServed) * (Fpdu.UNTAGGED_HEADER + Fpdu.READ_REQUEST_LENGTH));
    }

    /** Builds the stream's first frame, a zero-length RDMA Read or Write, as the Ready to Receive message. */
    void buildReadyToReceive(boolean read) {
        long frame = stream.nextFrame();
        if (read) {
            Fpdu.putReadRequest(Memory.ALL, frame, readMsn++, RTR_STAG, 0, RTR_STAG, 0);
            awaitsRtrResponse = true;
        } else {
            Fpdu.putTagged(Memory.ALL, frame, Fpdu.WRITE, true, 0, RTR_STAG, 0);
        }
        stream.finishFrame(frame);
    }

    /** Returns whether the Read Response that has arrived answers the Ready to Receive message. True at most once. */
    boolean takeRtrResponse() {
        boolean awaited = awaitsRtrResponse;
        awaitsRtrResponse = false;
        return awaited;
    }

    /**
     * Queues the peer's Read Request, to be answered later. Returns false if the peer has exceeded the negotiated IRD.
     */
    boolean queueReadRequest(long request) {
        if (inboundReadCount == maxInboundReads) {
            return false;
        }
        Memory.copy(request, inboundReadAt(inboundReadCount++), Fpdu.UNTAGGED_HEADER + Fpdu.READ_REQUEST_LENGTH);
        return true;
    }

    private long inboundReadAt(int index) {
        return inboundReads.address()
                + (long) ((firstInboundRead + index) % maxInboundReads)
                        * (Fpdu.UNTAGGED_HEADER + Fpdu.READ_REQUEST_LENGTH);
    }

    /**
     * Returns the address of the WR of the oldest RDMA Read in flight, or 0 if there is none. That Read's response
     * comes next.
     */
    long oldestRead() {
        return readsInFlight == 0 ? 0 : qp.sends.at(0);
    }

    /**
     * Returns the STag that the response to the oldest RDMA Read must name. The STag is simply the Read's message
     * sequence number, and not a real rkey. So a Read gives the peer no other access to local memory, and the STag is
     * valid only until the Read completes.
     */
    int oldestReadStag() {
        return readMsn - readsInFlight;
    }

    void onReadDone() {
        readsInFlight--;
        sent--;
        qp.finishSend(WorkCompletion.SUCCESS);
        completeSent();
    }

    private void completeSent() {
        for (; sent > 0 && SendWr.opcode(qp.sends.at(0)) != SendWr.READ; sent--) {
            qp.finishSend(WorkCompletion.SUCCESS);
        }
    }

    /**
     * Builds frames until nothing more can be sent. Returns true if it had to stop early because the output buffer is
     * full.
     */
    boolean buildFrames() {
        while (!qp.isInErrorState()) {
            if (offset == 0) {
                responding = inboundReadCount > 0;
            }
            if (!responding && !canSend()) {
                return false;
            }
            long frame = stream.nextFrame();
            if (frame == 0) {
                return true;
            } else if (responding) {
                respond(frame, inboundReadAt(0));
            } else {
                send(frame, qp.sends.at(sent));
            }
        }
        return false;
    }

    private boolean canSend() {
        return sent < qp.sends.size()
                && (SendWr.opcode(qp.sends.at(sent)) != SendWr.READ
                        || (!awaitsRtrResponse && readsInFlight < Math.max(1, qp.readDepth())));
    }

    /**
     * Builds one DDP segment of a Read Response. The source STag is checked again for every segment, because the STag
     * may have been invalidated since the request arrived.
     */
    private void respond(long frame, long request) {
        long length = Fpdu.readLength(Memory.ALL, request);
        int payload = (int) Math.min(length - offset, stream.maxPayload(Fpdu.TAGGED_HEADER));
        long source = Fpdu.sourceOffset(Memory.ALL, request) + offset;
        MemoryKeyTable.AccessResult accessResult =
                keys.read(qp, Fpdu.sourceStag(Memory.ALL, request), source, frame + Fpdu.TAGGED_HEADER, payload);
        if (accessResult != MemoryKeyTable.AccessResult.ALLOWED) {
            stream.terminate(IwarpReceiver.causeOf(accessResult, true), request);
            return;
        }
        boolean last = offset + payload == length;
        Fpdu.putTagged(
                Memory.ALL,
                frame,
                Fpdu.READ_RESPONSE,
                last,
                payload,
                Fpdu.sinkStag(Memory.ALL, request),
                Fpdu.sinkOffset(Memory.ALL, request) + offset);
        stream.finishFrame(frame);
        offset = last ? 0 : offset + payload;
        if (last) {
            firstInboundRead = (firstInboundRead + 1) % maxInboundReads;
            inboundReadCount--;
        }
    }

    private void send(long frame, long wr) {
        int opcode = SendWr.opcode(wr);
        long length = SgeList.length(SendWr.sges(wr), SendWr.sgeCount(wr));
        int status = offset > 0
                ? WorkCompletion.SUCCESS
                : opcode == SendWr.READ && qp.readDepth() == 0
                        ? WorkCompletion.LOCAL_OPERATION_ERROR
                        : qp.checkLocally(wr);
        if (status != WorkCompletion.SUCCESS) {
            for (; sent > 0; sent--) {
                qp.finishSend(WorkCompletion.FLUSHED);
            }
            qp.finishSend(status);
            stream.terminate(TerminateCause.LOCAL_CATASTROPHE, 0);
            return;
        }
        if (opcode == SendWr.READ) {
            Fpdu.putReadRequest(
                    Memory.ALL, frame, readMsn, readMsn, (int) length, SendWr.rkey(wr), SendWr.remoteAddress(wr));
            stream.finishFrame(frame);
            readMsn++;
            readsInFlight++;
        } else if (opcode != SendWr.BIND_WINDOW && opcode != SendWr.LOCAL_INVALIDATE) {
            putSegment(frame, wr, length);
        }
        if (offset == 0) {
            sent++;
            completeSent();
        }
    }

    private void putSegment(long frame, long wr, long length) {
        int opcode = SendWr.opcode(wr);
        int header = opcode == SendWr.WRITE ? Fpdu.TAGGED_HEADER : Fpdu.UNTAGGED_HEADER;
        int payload = (int) Math.min(length - offset, stream.maxPayload(header));
        boolean last = offset + payload == length;
        if (opcode == SendWr.WRITE) {
            Fpdu.putTagged(
                    Memory.ALL, frame, Fpdu.WRITE, last, payload, SendWr.rkey(wr), SendWr.remoteAddress(wr) + offset);
        } else {
            int kind = opcode == SendWr.SEND ? Fpdu.SEND : Fpdu.SEND_INVALIDATE;
            Fpdu.putUntagged(Memory.ALL, frame, kind, last, payload, SendWr.invalidateKey(wr), sendMsn, (int) offset);
            sendMsn += last ? 1 : 0;
        }
        SgeList.gather(SendWr.sges(wr), offset, frame + header, payload);
        stream.finishFrame(frame);
        offset = last ? 0 : offset + payload;
    }
}
