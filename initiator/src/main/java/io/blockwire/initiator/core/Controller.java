package io.blockwire.initiator.core;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.initiator.link.Association;
import io.blockwire.initiator.link.Link;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Feature;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Property;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * An association with one subsystem. One thread at a time gives it commands; any may {@link #doom} it. Its I/O queues
 * belong to other threads, and may outlive it.
 */
final class Controller implements Resource {
    private static final int MIN_READY_TIMEOUT_MS = 500;
    private static final int SHUTDOWN_TIMEOUT_MS = 5000;
    private static final long STATUS_POLL_NS = TimeUnit.MILLISECONDS.toNanos(2);
    private static final int ALL_QUEUES = 0xFFFE_FFFE;

    /** Linux's target sizes its send queue by ours. On siw a smaller one never has room for a 1 MiB read, and hangs. */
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

    /** With 0 for the admin queue. The association ends with the last. */
    private final Set<Integer> qids = new HashSet<>(Set.of(0));

    private int lastQid;

    /** Takes over the association. */
    Controller(Association links, String nqn, Host host) {
        this.host = host;
        this.nqn = nqn;
        association = links;
        options = host.options;
        authenticator = new Authenticator(options, nqn);
        int keepAliveMs = nqn.equals(Nqn.DISCOVERY) ? 0 : options.keepAliveMs();
        try (Closer undo = new Closer()) {
            undo.defer(() -> onQueueClosed(0));
            admin = undo.add(new AdminQueue(association, keepAliveMs, options.commandTimeoutMs(), host.timing));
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
            long cap = property(Property.CAP, Property.SIZE_8_BYTES);
            setCc(
                    Property.CC_EN,
                    Property.CSTS_RDY,
                    Property.CSTS_RDY,
                    Math.clamp(
                            Property.timeoutMs(cap),
                            MIN_READY_TIMEOUT_MS,
                            Math.max(MIN_READY_TIMEOUT_MS, options.commandTimeoutMs())));
            info = ControllerInfo.decode(identify(Identify.CNS_CONTROLLER, 0), cap);
            maxIoQueues = nqn.equals(Nqn.DISCOVERY) ? 0 : askForQueues();
            Closer _ = undo.transfer();
        }
    }

    private long property(int offset, int size) {
        return admin.execute(
                        "Property Get", AdminQueue.command(Opcode.FABRICS, Opcode.FCTYPE_PROPERTY_GET, size, offset), 0)
                .result();
    }

    /** Writes CC, and waits until the bits {@code mask} of CSTS read {@code expected}. */
    private void setCc(int bits, int mask, int expected, int timeoutMs) {
        int cc = bits | Property.CC_IOSQES_IOCQES;
        admin.execute(
                "Property Set",
                AdminQueue.command(Opcode.FABRICS, Opcode.FCTYPE_PROPERTY_SET, Property.SIZE_4_BYTES, Property.CC, cc),
                0);
        long start = host.timing.nowNs();
        while (true) {
            long csts = property(Property.CSTS, Property.SIZE_4_BYTES);
            if ((csts & mask) == expected) {
                return;
            } else if ((csts & Property.CSTS_CFS) != 0
                    || host.timing.nowNs() - start > TimeUnit.MILLISECONDS.toNanos(timeoutMs)) {
                throw new FabricException(
                        "the controller did not change its state (CSTS 0x" + Long.toHexString(csts) + ")");
            }
            host.timing.park(STATUS_POLL_NS);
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

    private int askForQueues() {
        long granted = setFeature(Feature.NUMBER_OF_QUEUES, ALL_QUEUES);
        return (int) Math.min(granted & 0xFFFF, granted >>> Short.SIZE & 0xFFFF) + 1;
    }

    /** Has {@code listener} run, on any thread, for each notice from the target and when the controller fails. */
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

    /** The most slots that a queue for this many operations has. */
    static int slotsFor(int operations) {
        // With flow control a queue of N entries holds N - 1 commands.
        return Math.clamp(operations + 1L, MIN_QUEUE_ENTRIES, Link.MAX_DEPTH);
    }

    /** Connects an I/O queue. {@code scratch} is room in the {@code buffers} for the data of its set-up. */
    CommandQueue openQueue(int operations, Extent buffers, long scratch) {
        int slots = Math.min(slotsFor(operations), info.maxQueueEntries());
        int qid = takeQid();
        try (Closer undo = new Closer()) {
            Closer afterLink = undo.add(new Closer());
            afterLink.defer(() -> onQueueClosed(qid));
            Link.Spec spec = new Link.Spec(
                    qid, slots, cntlid, buffers, info.inCapsule(), info.descriptors(), options.commandTimeoutMs());
            CommandQueue queue = undo.add(new CommandQueue(association.open(spec), spec, afterLink, host.timing));
            // We ask to do without flow control, which a target may refuse.
            CommandQueue.Connected connected = queue.connect(
                    new Connect(qid, slots - 1, false, 0, options.id(), cntlid, nqn, options.nqn()), scratch);
            authenticator.onConnected(connected, false, queue.runnerAt(scratch));
            queue.limitTo(Math.min(info.maxCommands(), connected.unflowed() ? slots : slots - 1));
            Closer _ = undo.transfer();
            return queue;
        } catch (FabricException e) {
            // A controller that has gone is doomed by this, which tells a lost path from a refusal.
            property(Property.CSTS, Property.SIZE_4_BYTES);
            throw e;
        }
    }

    /** Ids go round, because the target may not have noticed yet that the last queue with an id is gone. */
    private synchronized int takeQid() {
        if (!qids.contains(0) || admin.doom() != null) {
            throw new FabricException("the controller is closed");
        } else if (qids.size() > maxIoQueues) {
            throw new FabricException("the controller has all " + maxIoQueues
                    + " I/O queues that the target allows; open the device again for more");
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

    /** Keeps the association alive. */
    void tick() {
        association.dispatchEvents();
        admin.tick();
    }

    /** It sends no more keep-alives, and its commands fail. */
    void doom(String reason, boolean byPeer) {
        admin.doom(new FabricException(reason), byPeer);
    }

    /** Shuts the controller down unless it has failed, and disconnects. */
    @Override
    public void close() {
        admin.fallSilent();
        try {
            setCc(
                    Property.CC_EN | Property.CC_SHN_NORMAL,
                    Property.CSTS_SHST,
                    Property.CSTS_SHST_COMPLETE,
                    SHUTDOWN_TIMEOUT_MS);
        } catch (FabricException e) {
            // A target that has gone needs no farewell.
        } finally {
            host.forget(this);
            doom("the controller is closed", false);
            admin.close();
            onQueueClosed(0);
        }
    }
}
