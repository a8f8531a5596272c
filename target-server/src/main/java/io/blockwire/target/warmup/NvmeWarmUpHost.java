package io.blockwire.target.warmup;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Property;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.UUID;

/** A warm-up host with an NVMe controller of one I/O queue. The warm-up's thread owns it. */
final class NvmeWarmUpHost implements WarmUpHost {
    /** CC.EN, with SQEs of 64 bytes and CQEs of 16. */
    private static final int ENABLE = 0x46_0001;

    private static final int IDENTIFY_CONTROLLER = 1;

    /** One queue's transport. */
    interface Queue extends Resource {
        /**
         * Queues the command at {@code sqe}, and gives it an SGL of {@code bytes} bytes. Data for the target is at
         * {@code data}, or is arbitrary if that is 0.
         */
        void submit(long sqe, boolean toTarget, long data, int bytes);

        /** Sends the queued commands, and returns the address of the next completion. */
        long awaitCompletion();
    }

    /** Connects a queue's transport. */
    interface Connector {
        Queue open(int qid, int depth);
    }

    private final MemorySegment memory = Arena.ofAuto().allocate(Sqe.LENGTH + Connect.DATA_LENGTH, Long.BYTES);
    private final long sqe = memory.address();
    private final Closer resources;
    private final Queue admin;
    private final Queue io;

    NvmeWarmUpHost(Connector connector, String subsystem, String host, boolean flowControl) {
        try (Closer setUp = new Closer()) {
            UUID id = new UUID(1, 1);
            int depth = Limits.ADMIN_QUEUE_DEPTH;
            admin = setUp.add(connector.open(0, depth));
            int cntlid = connect(
                    admin, new Connect(0, depth - 1, flowControl, 0, id, Connect.DYNAMIC_CNTLID, subsystem, host));
            configure(ENABLE);
            Sqe.start(Memory.ALL, sqe, Opcode.ASYNC_EVENT_REQUEST, 1, 0); // it is never answered
            admin.submit(sqe, false, 0, 0);
            io = setUp.add(connector.open(1, Workload.MAX_DEPTH));
            connect(io, new Connect(1, Workload.MAX_DEPTH - 1, flowControl, 0, id, cntlid, subsystem, host));
            resources = setUp.transfer();
        }
    }

    private void configure(int value) {
        Sqe.start(Memory.ALL, sqe, Opcode.FABRICS, 0, Opcode.FCTYPE_PROPERTY_SET);
        Sqe.putDword(Memory.ALL, sqe, Sqe.CDW11, Property.CC);
        Sqe.putDword(Memory.ALL, sqe, Sqe.CDW12, value);
        runAdminCommand(0);
    }

    /** Returns the controller's id. */
    private int connect(Queue queue, Connect connect) {
        memory.copyFrom(connect.sqe()).asSlice(Sqe.LENGTH).copyFrom(connect.data());
        queue.submit(sqe, true, sqe + Sqe.LENGTH, Connect.DATA_LENGTH);
        return (int) awaitResult(queue);
    }

    private void runAdminCommand(int bytesToHost) {
        admin.submit(sqe, false, 0, bytesToHost);
        awaitResult(admin);
    }

    private static long awaitResult(Queue queue) {
        long cqe = queue.awaitCompletion();
        if (Cqe.status(Memory.ALL, cqe) != Status.SUCCESS) {
            throw new FabricException(
                    "a command failed with status 0x" + Integer.toHexString(Cqe.status(Memory.ALL, cqe)));
        }
        return Cqe.result(Memory.ALL, cqe);
    }

    @Override
    public void submit(Io[] batch) {
        for (int cid = 0; cid < batch.length; cid++) {
            Io each = batch[cid];
            int opcode = switch (each.kind()) {
                case READ -> Opcode.READ;
                case WRITE -> Opcode.WRITE;
                case FLUSH -> Opcode.FLUSH;
            };
            Sqe.start(Memory.ALL, sqe, opcode, cid, each.volume());
            Sqe.putRange(Memory.ALL, sqe, each.lba(), Math.max(1, each.blocks()));
            io.submit(sqe, opcode == Opcode.WRITE, 0, each.bytes());
        }
    }

    @Override
    public void await(int responses) {
        for (int left = responses; left > 0; left--) {
            awaitResult(io);
        }
    }

    @Override
    public void runControlCommands() {
        Sqe.start(Memory.ALL, sqe, Opcode.KEEP_ALIVE, 0, 0);
        runAdminCommand(0);
        Sqe.start(Memory.ALL, sqe, Opcode.IDENTIFY, 0, 0);
        Sqe.putDword(Memory.ALL, sqe, Sqe.CDW10, IDENTIFY_CONTROLLER);
        runAdminCommand(Memory.PAGE);
        Sqe.start(Memory.ALL, sqe, Opcode.GET_FEATURES, 0, 0); // fails, as some commands of every host do
        admin.submit(sqe, false, 0, 0);
        long _ = admin.awaitCompletion();
    }

    @Override
    public void shutDown() {
        configure(ENABLE | Property.CC_SHN_NORMAL);
    }

    @Override
    public void close() {
        resources.close();
    }
}
