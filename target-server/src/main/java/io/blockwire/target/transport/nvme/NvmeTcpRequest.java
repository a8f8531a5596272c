package io.blockwire.target.transport.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.core.Command;
import io.blockwire.target.nvme.NvmeCommand;
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.target.transport.request.Request;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.util.Arrays;

/** An NVMe command that came over TCP, with its slot: 64 bytes for the command and pages for in-capsule data. */
final class NvmeTcpRequest extends Request<NvmeTcpRequest> {
    final NvmeCommand nvme = new NvmeCommand(this);
    /** Its place among its connection's requests, and the transfer tag of its R2T. */
    final int tag;

    final long sqe;
    final int inCapsuleRoom;

    /** Whether an R2T has asked for its data, and how much of that has come. */
    boolean solicited;

    private int received;

    private final long page;
    private final Segment inCapsule = new Segment();
    private int capsuleData;

    private NvmeTcpRequest(int tag, long sqe, long page, int inCapsuleRoom) {
        this.tag = tag;
        this.sqe = sqe;
        this.page = page;
        this.inCapsuleRoom = inCapsuleRoom;
    }

    static int memoryFor(int count, int inCapsuleRoom) {
        return count * (inCapsuleRoom + Sqe.LENGTH);
    }

    /** The pages come first, so that they are aligned. */
    static NvmeTcpRequest[] inSlots(long memory, int count, int inCapsuleRoom) {
        NvmeTcpRequest[] requests = new NvmeTcpRequest[count];
        long commands = memory + (long) count * inCapsuleRoom;
        Arrays.setAll(
                requests,
                i -> new NvmeTcpRequest(
                        i, commands + (long) i * Sqe.LENGTH, memory + (long) i * inCapsuleRoom, inCapsuleRoom));
        return requests;
    }

    @Override
    public Command command() {
        return nvme;
    }

    @Override
    public boolean supportsZeroCopy() {
        return true;
    }

    @Override
    protected NvmeTcpRequest self() {
        return this;
    }

    /** The bytes that H2CData PDUs have brought so far. */
    int received() {
        return received;
    }

    void onData(int bytes) {
        received += bytes;
    }

    int cid() {
        return Sqe.cid(Memory.ALL, sqe);
    }

    /** Takes a capsule's command, and returns where its data goes: nowhere else, if it is whole {@code inPlace}. */
    Segment take(long entry, int dataLength, long inPlace) {
        Memory.copy(entry, sqe, Sqe.LENGTH);
        capsuleData = dataLength;
        received = 0;
        return inCapsule.set(inPlace != 0 ? inPlace : page, dataLength, null);
    }

    /**
     * After its admission: if it has not used its data yet, that moves out of the input, which is about to be reused.
     */
    void keepData() {
        if (inCapsule.address() != page && inCapsule.equals(nvme.data()) && !isEnding()) {
            InCapsule.align(inCapsule, page, inCapsule.address(), inCapsule.length());
        }
    }

    void prepare(NvmeQueue queue) {
        long sgl = sqe + Sqe.SGL;
        int type = Sgl.type(Memory.ALL, sgl);
        int status = type == Sgl.IN_CAPSULE
                ? InCapsule.check(sqe, capsuleData)
                : type == Sgl.TRANSPORT || Sgl.isBlank(Memory.ALL, sgl) ? Status.SUCCESS : Status.SGL_TYPE_INVALID;
        nvme.prepare(queue, sqe, status, Sgl.length(Memory.ALL, sgl));
        if (type == Sgl.IN_CAPSULE && nvme.length() > 0 && !nvme.failed()) {
            long data = inCapsule.address() + Sgl.address(Memory.ALL, sgl);
            nvme.attach(
                    nvme.isWriteToMemory()
                            ? inCapsule.set(data, nvme.length(), null)
                            : InCapsule.align(inCapsule, page, data, nvme.length()));
        }
    }
}
