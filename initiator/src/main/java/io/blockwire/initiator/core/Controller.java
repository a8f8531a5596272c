package io.blockwire.initiator.core;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.initiator.transport.Association;
import io.blockwire.initiator.transport.QueueConnection;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Feature;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Property;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The host's handle to one NVMe controller. It connects and enables the controller, opens I/O queues, and shuts the
 * controller down (NVMe over Fabrics 1.1, "Controller Initialization").
 *
 * <p>One thread at a time issues admin commands, and any thread may call {@link #fail}. The I/O queues belong to other
 * threads, and may outlive this object.
 */
final class Controller implements Resource {
    private static final int MIN_READY_TIMEOUT_MS = 500;
    private static final int SHUTDOWN_TIMEOUT_MS = 5000;
    private static final long STATUS_POLL_NS = TimeUnit.MILLISECONDS.toNanos(2);

    /** The Number of Queues value that asks for the maximum: 65,535 submission and completion queues, zero-based. */
    private static final int MAX_QUEUES_REQUEST =
            Feature.numberOfQueues(Feature.MAX_QUEUE_COUNT, Feature.MAX_QUEUE_COUNT);

    /**
     * The fewest entries to ask for in an I/O queue. Linux's target sizes its RDMA send queue from the host's queue
     * size. On siw (Linux's software iWARP), a smaller send queue never has enough entries for a 1 MiB read, and the
     * read hangs.
     */
    private static final int MIN_QUEUE_ENTRIES = 32;

    final String nqn;
    final AdminQueue admin;
    final ControllerInfo info;

    private final Association association;
    private final Host host;
    private final HostOptions options;
    private final Authenticator authenticator;
    private final int cntlid;
    private final int maxIoQueues;

    /** The ids of the open queues, including 0 for the admin queue. The association is closed with the last queue. */
    private final Set<Integer> qids = new HashSet<>(Set.of(0));

    private int lastQid;

    /** Connects the admin queue, and enables the controller. It takes ownership of the association, even on failure. */
    Controller(Association association, String nqn, boolean discovery, Host host) {
        this.host = host;
        this.nqn = nqn;
        this.association = association;
        options = host.options;
        authenticator = new Authenticator(options, nqn, discovery);
        int keepAliveMs = discovery ? 0 : options.keepAliveMs();
        try (Closer undo = new Closer()) {
            undo.defer(() -> onQueueClosed(0));
            admin = undo.add(new AdminQueue(association, keepAliveMs, options.commandTimeoutMs(), host.clock));
            cntlid = admin.connect(
                    new Connect(
                            0,
                            AdminQueue.DEPTH - 1,
                            true,
                            keepAliveMs,
                            options.id(),
                            Connect.DYNAMIC_CNTLID,
                            nqn,
                            options.nqn()),
                    authenticator);
            long cap = getProperty(Property.CAP, Property.SIZE_8_BYTES);
            setCc(
                    Property.CC_EN,
                    Property.CSTS_RDY,
                    Property.CSTS_RDY,
                    Math.clamp(
                            Property.timeoutMs(cap),
                            MIN_READY_TIMEOUT_MS,
                            Math.max(MIN_READY_TIMEOUT_MS, options.commandTimeoutMs())));
            info = ControllerInfo.decode(identify(Identify.CNS_CONTROLLER, 0), cap);
            maxIoQueues = discovery ? 0 : negotiateQueueCount();
            Closer _ = undo.transfer();
        }
    }

    private long getProperty(int offset, int size) {
        return admin.execute(
                        "Property Get", AdminQueue.command(Opcode.FABRICS, Opcode.FCTYPE_PROPERTY_GET, size, offset), 0)
                .result();
    }

    /** Writes {@code bits} to the CC property, and waits until the CSTS bits in {@code mask} equal {@code expected}. */
    private void setCc(int bits, int mask, int expected, int timeoutMs) {
        int cc = bits | Property.CC_IOSQES_IOCQES;
        admin.execute(
                "Property Set",
                AdminQueue.command(Opcode.FABRICS, Opcode.FCTYPE_PROPERTY_SET, Property.SIZE_4_BYTES, Property.CC, cc),
                0);
        long start = host.clock.nowNs();
        while (true) {
            long csts = getProperty(Property.CSTS, Property.SIZE_4_BYTES);
            if ((csts & mask) == expected) {
                return;
            } else if ((csts & Property.CSTS_CFS) != 0
                    || host.clock.nowNs() - start > TimeUnit.MILLISECONDS.toNanos(timeoutMs)) {
                throw new FabricException(
                        "the controller did not reach the requested state (CSTS 0x" + Long.toHexString(csts) + ")");
            }
            host.clock.park(STATUS_POLL_NS);
        }
    }

    MemorySegment identify(int cns, int nsid) {
        return admin.execute("Identify", AdminQueue.command(Opcode.IDENTIFY, nsid, cns), Identify.LENGTH)
                .data();
    }

    private long setFeature(int id, int value) {
        return admin.execute("Set Features", AdminQueue.command(Opcode.SET_FEATURES, 0, id, value), 0)
                .result();
    }

    private int negotiateQueueCount() {
        int granted = (int) setFeature(Feature.NUMBER_OF_QUEUES, MAX_QUEUES_REQUEST);
        return Math.min(Feature.nsq(granted), Feature.ncq(granted)) + 1;
    }

    /**
     * Enables asynchronous events. {@code listener} runs, on any thread, for each event and when the controller fails.
     */
    void watch(Runnable listener) {
        if (info.events() != 0) {
            setFeature(Feature.ASYNC_EVENT_CONFIGURATION, info.events());
        }
        admin.watch(listener, info.events() != 0);
    }

    void refreshAuthentication() {
        authenticator.refresh((what, sqe, data, toTarget) ->
                admin.execute(what, sqe, data, toTarget).data());
    }

    /** Returns the queue size, in entries, to ask for so that this many operations can be outstanding. */
    static int slotsFor(int operations) {
        // With SQ flow control, a queue of N entries holds only N - 1 commands.
        return Math.clamp(operations + 1L, MIN_QUEUE_ENTRIES, QueueConnection.MAX_DEPTH);
    }

    /**
     * Connects and authenticates an I/O queue. {@code scratch} is an address within {@code buffers} for the data of the
     * Connect and authentication commands.
     */
    CommandQueue openQueue(int operations, Extent buffers, long scratch) {
        int slots = Math.min(slotsFor(operations), info.maxQueueEntries());
        int qid = allocateQid();
        try (Closer undo = new Closer()) {
            Closer afterConnection = undo.add(new Closer());
            afterConnection.defer(() -> onQueueClosed(qid));
            QueueConnection.Spec spec = new QueueConnection.Spec(
                    qid, slots, cntlid, buffers, info.inCapsule(), info.descriptors(), options.commandTimeoutMs());
            CommandQueue queue = undo.add(new CommandQueue(association.open(spec), spec, afterConnection, host.clock));
            // Ask to disable SQ flow control. The target may decline.
            CommandQueue.ConnectResult connected = queue.connect(
                    new Connect(qid, slots - 1, false, 0, options.id(), cntlid, nqn, options.nqn()), scratch);
            authenticator.onConnected(connected, false, queue.runnerAt(scratch));
            queue.limitTo(Math.min(info.maxCommands(), connected.flowControlDisabled() ? slots : slots - 1));
            Closer _ = undo.transfer();
            return queue;
        } catch (FabricException e) {
            // Probe the admin queue. If the path is lost, the probe marks the controller as failed, which lets the
            // caller tell a lost path from a refused queue.
            getProperty(Property.CSTS, Property.SIZE_4_BYTES);
            throw e;
        }
    }

    /**
     * Allocates a queue id. Ids go round-robin, because the target may still regard a just-closed queue's id as in use.
     */
    private synchronized int allocateQid() {
        if (!qids.contains(0) || admin.failure() != null) {
            throw new FabricException("the controller is closed");
        } else if (qids.size() > maxIoQueues) {
            throw new FabricException("all " + maxIoQueues
                    + " I/O queues that the target allows are in use; open the device again for more");
        }
        do {
            lastQid = lastQid % maxIoQueues + 1;
        } while (!qids.add(lastQid));
        return lastQid;
    }

    private synchronized void onQueueClosed(int qid) {
        if (qids.remove(qid) && qids.isEmpty()) {
            association.close();
            host.release();
        }
    }

    /** Processes disconnect events, and services the admin queue. The host's keep-alive thread calls it. */
    void tick() {
        association.dispatchEvents();
        admin.tick();
    }

    /**
     * Marks the controller as failed: keep-alives stop, and admin commands throw. {@code byPeer} says whether the
     * target ended the connection.
     */
    void fail(String reason, boolean byPeer) {
        admin.fail(new FabricException(reason), byPeer);
    }

    /** Shuts the controller down, unless it has failed, and disconnects the admin queue. */
    @Override
    public void close() {
        admin.stopBackgroundCommands();
        try {
            setCc(
                    Property.CC_EN | Property.CC_SHN_NORMAL,
                    Property.CSTS_SHST,
                    Property.CSTS_SHST_COMPLETE,
                    SHUTDOWN_TIMEOUT_MS);
        } catch (FabricException e) {
            // The shutdown is best effort: the target may already be unreachable.
        } finally {
            host.unregister(this);
            fail("the controller is closed", false);
            admin.close();
            onQueueClosed(0);
        }
    }
}
