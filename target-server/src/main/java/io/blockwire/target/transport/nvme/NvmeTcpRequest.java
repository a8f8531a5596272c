package io.blockwire.target.transport.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.nvme.NvmeCommand;
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.target.transport.tcp.SharedRequestMemory;
import io.blockwire.target.transport.tcp.TcpRequest;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An NVMe command that arrived over TCP, with its slot of pool memory: 64 bytes for the command, and pages for
 * in-capsule data. The connection's poller owns it.
 */
final class NvmeTcpRequest extends TcpRequest<NvmeTcpRequest> {
    /** Two shared requests are guaranteed for each queue, which also has three of its own. */
    static final SharedRequestMemory.Kind<NvmeTcpRequest> SHARED = new SharedRequestMemory.Kind<>(
            memoryFor(1, Limits.IN_CAPSULE_DATA),
            2,
            (memory, count) -> List.of(inSlots(memory, count, Limits.IN_CAPSULE_DATA)));

    final NvmeCommand nvme = new NvmeCommand(this);

    /** The address of the command's submission queue entry. */
    final long sqe;

    /** Whether an R2T is outstanding for the command's data. */
    private boolean solicited;

    private int received;
    private @Nullable FrameReader pending;

    private final long page;
    private final Segment inCapsule = new Segment();

    /** The bytes of data that arrived in the capsule. */
    private int inCapsuleBytes;

    /** {@code page} is the address of the buffer for in-capsule data. */
    NvmeTcpRequest(long sqe, long page) {
        this.sqe = sqe;
        this.page = page;
    }

    static int memoryFor(int count, int inCapsuleCapacity) {
        return count * (inCapsuleCapacity + Sqe.LENGTH);
    }

    /**
     * Creates {@code count} requests in the {@link #memoryFor} bytes at {@code memory}. All data buffers come before
     * all commands, so that the data buffers are page-aligned.
     */
    static NvmeTcpRequest[] inSlots(long memory, int count, int inCapsuleCapacity) {
        NvmeTcpRequest[] requests = new NvmeTcpRequest[count];
        long commands = memory + (long) count * inCapsuleCapacity;
        Arrays.setAll(
                requests,
                i -> new NvmeTcpRequest(commands + (long) i * Sqe.LENGTH, memory + (long) i * inCapsuleCapacity));
        return requests;
    }

    @Override
    public Command command() {
        return nvme;
    }

    @Override
    protected void forgetConnection() {
        nvme.forgetQueue();
    }

    @Override
    protected NvmeTcpRequest self() {
        return this;
    }

    /** Returns the bytes that H2CData PDUs have brought so far. */
    int received() {
        return received;
    }

    void onData(int bytes) {
        received += bytes;
    }

    /** Notes that the command's data is the current frame of {@code reader}. Null notes that none is pending. */
    void setPendingData(@Nullable FrameReader reader) {
        pending = reader;
    }

    @Override
    public boolean hasPendingData() {
        return pending != null;
    }

    @Override
    public boolean receivePendingData(long address) {
        FrameReader reader = requireNonNull(pending);
        pending = null;
        return reader.takeData(address);
    }

    boolean isSolicited() {
        return solicited;
    }

    void setSolicited(boolean value) {
        solicited = value;
    }

    boolean hasInCapsuleData() {
        return inCapsuleBytes > 0;
    }

    int cid() {
        return Sqe.cid(Memory.ALL, sqe);
    }

    /**
     * Copies a capsule's command from {@code entry}, and returns the buffer for the capsule's data. If all of that data
     * is already in the poller's input buffer, {@code inPlace} is its address, and the data is not copied.
     */
    Segment loadCapsule(long entry, int dataLength, long inPlace) {
        Memory.copy(entry, sqe, Sqe.LENGTH);
        inCapsuleBytes = dataLength;
        received = 0;
        return inCapsule.set(inPlace != 0 ? inPlace : page, dataLength, null);
    }

    /**
     * Copies in-capsule data that the command still needs out of the poller's input buffer, which is about to be
     * reused. Call it after the request has been passed to {@code Connection.admit}.
     */
    void copyOutOfInputBuffer() {
        if (inCapsule.address() != page && inCapsule.equals(nvme.data()) && !isEnding()) {
            InCapsule.align(inCapsule, page, inCapsule.address(), inCapsule.length());
        }
    }

    /**
     * Checks the SGL, has the NVMe command layer validate the command, and attaches any in-capsule data. This moves the
     * data to a page boundary for direct I/O, except for a write to a RAM volume. With {@code refuse}, the command
     * fails with a status that the host may retry.
     */
    void prepare(NvmeQueue queue, boolean refuse) {
        long sgl = sqe + Sqe.SGL;
        int type = Sgl.type(Memory.ALL, sgl);
        int status = type == Sgl.IN_CAPSULE
                ? InCapsule.check(sqe, inCapsuleBytes)
                : type == Sgl.TRANSPORT || Sgl.isBlank(Memory.ALL, sgl) ? Status.SUCCESS : Status.SGL_TYPE_INVALID;
        nvme.prepare(queue, sqe, refuse ? Status.NAMESPACE_NOT_READY : status, Sgl.length(Memory.ALL, sgl));
        if (type == Sgl.IN_CAPSULE && nvme.length() > 0 && !nvme.failed()) {
            long data = inCapsule.address() + Sgl.address(Memory.ALL, sgl);
            nvme.attach(
                    nvme.isWriteToMemory()
                            ? inCapsule.set(data, nvme.length(), null)
                            : InCapsule.align(inCapsule, page, data, nvme.length()));
        }
    }
}
