package io.blockwire.target.transport.tcp;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.scsi.ScsiCommand;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.Request;
import io.blockwire.target.transport.iscsi.Datamover;
import io.blockwire.target.transport.iscsi.IscsiSession;
import io.blockwire.target.transport.iscsi.IscsiTask;
import io.blockwire.target.transport.iscsi.SessionParameters;
import io.blockwire.wire.Be;
import io.blockwire.wire.iscsi.Bhs;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One iSCSI session over TCP: its data moves in Data-In PDUs, and in Data-Outs that come unasked or for an R2T. */
final class IscsiTcpConnection extends TcpConnection implements Datamover {
    /** A slot for the login, which is all that a host may send before it is known. */
    private static final int FIRST_SLOT = IscsiTcpRequest.memoryFor(1);

    private final TcpConnectionControl control;
    private final IscsiSession session;
    private final IscsiReader reader;
    private final IscsiWriter writer;
    private final Fifo<Request> free = new Fifo<>();
    private IscsiTcpRequest[] tasks;
    /** The one whose PDU is being read; null if that is being dropped. */
    private @Nullable IscsiTcpRequest current;

    private int solicitations;
    private int largeTransfers;

    IscsiTcpConnection(TcpConnectionControl control) {
        super(control, FIRST_SLOT + IscsiSession.TEXT_BYTES + IscsiReader.MEMORY);
        this.control = control;
        long memory = control.memory.address();
        session = new IscsiSession(control, this, counters, memory + FIRST_SLOT);
        reader = new IscsiReader(control, memory + FIRST_SLOT + IscsiSession.TEXT_BYTES, this);
        writer = new IscsiWriter(outbox, control.domainPoller().checksum());
        tasks = IscsiTcpRequest.inSlots(session, memory, 0, 1).toArray(IscsiTcpRequest[]::new);
        free.add(tasks[0]);
    }

    /** Every task has a slot for what it brings unasked, so the stream is never held up for want of a buffer. */
    @Override
    public boolean reserve(int count) {
        Extent memory = control.reserve(IscsiTcpRequest.memoryFor(count - 1));
        if (memory == null) {
            return false;
        }
        List<IscsiTcpRequest> more = IscsiTcpRequest.inSlots(session, memory.address(), 1, count - 1);
        IscsiTcpRequest[] all = Stream.concat(Stream.of(tasks), more.stream()).toArray(IscsiTcpRequest[]::new);
        control.pollerExecutor().execute(() -> {
            tasks = all;
            waits.resize(count);
            more.forEach(free::add);
        });
        return true;
    }

    @Override
    public IscsiTask[] tasks() {
        return tasks;
    }

    @Override
    protected Request[] requests() {
        return tasks;
    }

    @Override
    public @Nullable IscsiTask spareTask() {
        return (IscsiTask) free.poll();
    }

    @Override
    FrameReader reader() {
        return reader;
    }

    SessionParameters parameters() {
        return session.parameters();
    }

    boolean expectsLargeData() {
        return largeTransfers > 0;
    }

    private int word(int offset) {
        return Be.get32(Memory.ALL, reader.header + offset);
    }

    private boolean isDataOut() {
        return Bhs.opcode(Memory.ALL, reader.header) == Bhs.DATA_OUT && session.isLoggedIn();
    }

    /** Of a ping's data, what does not fit is dropped. */
    void onHeader(int dataLength) {
        current = null;
        if (isStopped()) {
            reader.stop();
        } else if (isDataOut()) {
            onDataOut(dataLength);
        } else if (dataLength > Limits.FIRST_BURST
                && !(session.isLoggedIn() && Bhs.opcode(Memory.ALL, reader.header) == Bhs.NOP_OUT)) {
            reject(Bhs.REJECT_PROTOCOL_ERROR, "it sent a PDU with more data than we take");
        } else if (free.poll() instanceof IscsiTcpRequest task) {
            current = task;
            Memory.copy(reader.header, task.header, Bhs.LENGTH);
            task.received = Math.min(dataLength, Limits.FIRST_BURST);
            task.dataSn = 0;
            task.lostData = false;
            reader.into(task.pageOf(Limits.FIRST_BURST), 0);
        } else {
            reject(Bhs.REJECT_PROTOCOL_ERROR, "it sent more commands than its queue holds");
        }
    }

    /** Data for a task that we do not have is dropped: it may have been aborted, or outside the window. */
    private void onDataOut(int dataLength) {
        int transferTag = word(Bhs.TRANSFER_TAG);
        IscsiTcpRequest task = transferTag == Bhs.NO_TAG ? awaitingData(word(Bhs.TASK_TAG)) : solicitedBy(transferTag);
        if (task == null) {
            return;
        }
        int left = task.burstEnd - task.received;
        boolean last = (Bhs.flags(Memory.ALL, reader.header) & Bhs.FINAL) != 0;
        if (word(Bhs.TASK_TAG) != task.tag()
                || word(Bhs.BUFFER_OFFSET) != task.received
                || dataLength > left
                || (last && dataLength < left && !task.awaitsData)) {
            reject(Bhs.REJECT_PROTOCOL_ERROR, "its data is out of order, or not what was asked for");
            return;
        }
        task.lostData |= word(Bhs.DATA_SN) != task.dataSn++; // RFC 7143, 7.9: it fails once the burst has ended
        current = task;
        if (task.awaitsData) {
            reader.into(task.pageOf(Limits.FIRST_BURST), task.received);
        } else {
            reader.into(requireNonNull(task.scsi.data()), task.received - task.scsi.offset());
        }
        task.received += dataLength;
        task.burstEnd = last ? task.received : task.burstEnd;
    }

    private @Nullable IscsiTcpRequest awaitingData(int tag) {
        for (IscsiTcpRequest task : tasks) {
            if (task.awaitsData && task.tag() == tag) {
                return task;
            }
        }
        return null;
    }

    private @Nullable IscsiTcpRequest solicitedBy(int transferTag) {
        int index = transferTag & ((1 << IscsiTcpRequest.INDEX_BITS) - 1);
        return index < tasks.length && tasks[index].transferTag == transferTag ? tasks[index] : null;
    }

    void onPdu(boolean dataIntact) {
        IscsiTcpRequest task = current;
        current = null;
        if (!dataIntact) {
            reject(Bhs.REJECT_DATA_DIGEST, "its data did not match its digest");
        } else if (isDataOut()) {
            if (task != null && task.received == task.burstEnd) {
                onBurst(task);
            }
            session.onData();
        } else if (task != null) {
            session.onPdu(task);
            counters.raise(Counter.MAX_OUTSTANDING, active());
            if (task.awaitsData) {
                task.burstEnd = session.unsolicitedLimit(task);
                setWaiting(task, true);
            }
        }
    }

    private void onBurst(IscsiTcpRequest task) {
        if (task.awaitsData) {
            task.awaitsData = false;
            setWaiting(task, false);
            return;
        }
        endSolicitation(task);
        if (task.lostData) {
            task.scsi.failData();
        }
        askOrExecute(task);
    }

    private void askOrExecute(IscsiTcpRequest task) {
        if (task.scsi.failed() || task.received >= task.scsi.offset() + task.scsi.transfer()) {
            setWaiting(task, false);
            execute(task);
        } else {
            queueFetch(task);
        }
    }

    @Override
    protected void fetch(Request request) {
        IscsiTcpRequest task = (IscsiTcpRequest) request;
        int _ = task.copyUnsolicitedData();
        setWaiting(task, true);
        askOrExecute(task);
    }

    @Override
    boolean putFetch(Request request) {
        if (!writer.hasRoom()) {
            return false;
        }
        IscsiTcpRequest task = (IscsiTcpRequest) request;
        int length = Math.min(
                task.scsi.offset() + task.scsi.transfer() - task.received,
                parameters().maxBurst());
        task.transferTag = (++solicitations << IscsiTcpRequest.INDEX_BITS | task.index) & Integer.MAX_VALUE;
        task.burstEnd = task.received + length;
        task.dataSn = 0;
        largeTransfers += isLarge(task) ? 1 : 0;
        session.replies.putR2t(writer.header(), task, task.transferTag, length);
        writer.send(0, 0);
        return true;
    }

    private static boolean isLarge(IscsiTcpRequest task) {
        return task.scsi.length() > FrameReader.LARGE_DATA;
    }

    private void endSolicitation(IscsiTcpRequest task) {
        task.transferTag = Bhs.NO_TAG;
        largeTransfers -= isLarge(task) ? 1 : 0;
    }

    /** A host need not send the data of a task that has been aborted, so we do not wait for it. */
    @Override
    protected void onFetchAborted(Request request) {
        IscsiTcpRequest task = (IscsiTcpRequest) request;
        if (!withdrawFetch(task)) {
            endSolicitation(task);
        }
        forget(task);
        execute(task);
    }

    private void forget(IscsiTcpRequest task) {
        setWaiting(task, false);
        if (task.equals(current)) {
            current = null;
            reader.drop();
        }
    }

    @Override
    protected void respond(Request request) {
        IscsiTcpRequest task = (IscsiTcpRequest) request;
        if (session.isAnswered(task)) {
            task.sent = 0;
            queueResponse(task);
        } else {
            release(task);
        }
    }

    @Override
    boolean putResponse(Request request) {
        IscsiTcpRequest task = (IscsiTcpRequest) request;
        int bytes = task.bytesToHost();
        while (writer.hasRoom()) {
            if (bytes == 0) {
                int length = session.replies.putResponse(writer.header(), task);
                writer.send(task.replyData(), length);
                writer.agree(parameters()); // digests begin after the reply that ends the login
            } else {
                putDataIn(task, bytes);
            }
            if (task.sent == bytes) {
                return true;
            }
        }
        return false;
    }

    private void putDataIn(IscsiTcpRequest task, int bytes) {
        ScsiCommand scsi = task.scsi;
        int burstLeft = Math.min(
                bytes - task.sent,
                parameters().maxBurst() - task.sent % parameters().maxBurst());
        int length = Math.min(burstLeft, parameters().hostSegment());
        boolean last = task.sent + length == bytes && !scsi.continues();
        session.replies.putDataIn(writer.header(), task, scsi.offset() + task.sent, length, length == burstLeft, last);
        writer.send(requireNonNull(scsi.data()), task.sent, length, scsi.zeroCopyAddress());
        task.sent += length;
    }

    @Override
    void setWaiting(Request request, boolean waiting) {
        waits.set(((IscsiTcpRequest) request).index, waiting);
    }

    /** There is always room for it. Before a login there is no Reject. */
    @Override
    public void reject(int reason, String fault) {
        if (session.isLoggedIn() && !isStopped()) {
            session.replies.putReject(writer.header(), reason);
            writer.send(reader.header, Bhs.LENGTH);
        }
        onEnd(fault);
    }

    @Override
    protected void recycle(Request request) {
        IscsiTcpRequest task = (IscsiTcpRequest) request;
        forget(task);
        session.onReleased(task);
        free.push(task);
    }

    @Override
    void abandonTransfers() {
        session.abandon();
    }

    @Override
    protected void abortUnadmitted(Predicate<Command> which) {
        session.abortWaiting(which);
    }
}
