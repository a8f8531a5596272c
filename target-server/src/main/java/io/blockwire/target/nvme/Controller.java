package io.blockwire.target.nvme;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Attachment;
import io.blockwire.target.core.Port;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Property;
import io.blockwire.wire.text.Address;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One host's association with a subsystem. It lives as long as its admin queue, and belongs to the control plane. */
final class Controller {
    /** The keep-alive timer's step, which is also the unit of KAS. */
    static final int KEEP_ALIVE_STEP_MS = 100;

    private static final int IOSQES_IOCQES_MASK = 0xFF << 16;

    final Subsystem subsystem;
    final int cntlid;
    final String hostNqn;
    final UUID hostId;
    final Port port;
    final AsyncEvents events = new AsyncEvents();
    final ErrorLog errors = new ErrorLog();
    final RemovedNamespaces removedNamespaces = new RemovedNamespaces();
    final QueueGrant grant;

    /** What reservations know its host by. */
    final String registrant;

    /** Whether its queues must prove themselves. */
    final boolean authenticates;

    volatile boolean readOnly;

    /** The features that only store a value. */
    final Map<Integer, Integer> features = new HashMap<>();

    private final NvmeQueue admin;
    private final LongSupplier clock;
    private final Map<Integer, NvmeQueue> ioQueues = new HashMap<>();
    /** I/O queues that are closing, and may still have a command under way. */
    private final Set<NvmeQueue> draining = new HashSet<>();

    /** Of a shutdown: the flushes that follow the last command. */
    private @Nullable List<CompletableFuture<Void>> flush;

    private int cc;

    private boolean resetting;
    private boolean fatal;
    private long katoMs;

    /** The poller of the admin queue uses these two. */
    private volatile long lastKeepAliveNs;

    private volatile boolean takesKeepAlives;

    Controller(Subsystem subsystem, Connect connect, NvmeQueue admin, LongSupplier clock) {
        this.subsystem = subsystem;
        this.admin = admin;
        this.clock = clock;
        cntlid = subsystem.nextCntlid();
        hostNqn = connect.hostnqn();
        hostId = connect.hostId();
        port = admin.connection.port();
        grant = new QueueGrant(admin.connection, admin.service.hostRegistry, hostNqn);
        authenticates = !subsystem.isDiscovery() && admin.service.hostRegistry.credentialsOf(hostNqn) != null;
        readOnly = subsystem.export.isReadOnlyFor(hostNqn);
        registrant = ReservationCommands.registrant(hostId, hostNqn);
        setKato(connect.katoMs());
    }

    int cc() {
        return cc;
    }

    /** A reset or shutdown is reported done only when no command from before it can still reach a volume. */
    int csts() {
        boolean drained = draining.isEmpty();
        boolean ready = isEnabled() ? !fatal && (drained || !resetting) : resetting && !drained;
        boolean flushed = flush != null && flush.stream().allMatch(CompletableFuture::isDone);
        int shutdown =
                (cc & Property.CC_SHN) == 0 ? 0 : flushed ? Property.CSTS_SHST_COMPLETE : Property.CSTS_SHST_OCCURRING;
        return (ready ? Property.CSTS_RDY : 0) | (fatal ? Property.CSTS_CFS : 0) | shutdown;
    }

    private boolean isEnabled() {
        return (cc & Property.CC_EN) != 0;
    }

    boolean isReady() {
        return isEnabled() && (csts() & Property.CSTS_RDY) != 0;
    }

    boolean takesIoQueues() {
        return !admin.closing && isReady() && (cc & Property.CC_SHN) == 0;
    }

    Attachment attachment() {
        return new Attachment(
                hostNqn, subsystem.export.nqn(), port.configured(), authenticates, admin.connection.describe());
    }

    void setReadOnly(boolean value) {
        if (readOnly != value) {
            readOnly = value;
            events.onNamespacesChanged(
                    activeNamespaces().stream().map(namespace -> namespace.nsid).collect(Collectors.toSet()));
        }
    }

    void setCc(int value) {
        boolean wasEnabled = isEnabled();
        // Only a reset undoes a shutdown.
        cc = wasEnabled && (value & Property.CC_EN) != 0 && (cc & Property.CC_SHN) != 0 ? cc : value;
        if (isEnabled() && !wasEnabled) {
            fatal = (cc & Property.CC_CSS_MPS_AMS) != 0
                    || (!subsystem.isDiscovery() && (cc & IOSQES_IOCQES_MASK) != Property.CC_IOSQES_IOCQES);
            keepAlive();
            admin.connection.traceController(
                    fatal ? "has failed: its host enabled it with settings that it lacks" : "is enabled");
        } else if (wasEnabled && !isEnabled()) {
            admin.connection.traceController("is reset by its host");
            fatal = false;
            features.clear();
            events.reset();
            closeIoQueues();
            resetting = !draining.isEmpty();
        } else if ((cc & Property.CC_SHN) != 0) {
            admin.connection.traceController("is shut down by its host");
            admin.connection.onOrderlyClose();
            closeIoQueues();
        }
        takesKeepAlives = isReady();
        flushIfShutDown();
    }

    private void flushIfShutDown() {
        if ((cc & Property.CC_SHN) == 0) {
            flush = null;
        } else if (flush == null && draining.isEmpty()) {
            flush = subsystem.volumes().stream()
                    .filter(volume -> volume.store().hasCache())
                    .map(Volume::flush)
                    .toList();
        }
    }

    long katoMs() {
        return katoMs;
    }

    void setKato(long ms) {
        katoMs = ms == 0 && subsystem.isDiscovery()
                ? Limits.DISCOVERY_KATO_MS
                : Math.ceilDiv(ms, KEEP_ALIVE_STEP_MS) * KEEP_ALIVE_STEP_MS;
        keepAlive();
    }

    void keepAlive() {
        lastKeepAliveNs = clock.getAsLong();
    }

    /** For the admin queue's poller, so that a Keep Alive waits behind no other work. False if it is not ready. */
    boolean tryKeepAlive() {
        boolean ready = takesKeepAlives;
        if (ready) {
            keepAlive();
        }
        return ready;
    }

    void checkKeepAlive() {
        if (katoMs != 0 && clock.getAsLong() - lastKeepAliveNs > TimeUnit.MILLISECONDS.toNanos(katoMs)) {
            admin.connection.close("no keep-alive for " + katoMs + " ms");
        }
    }

    /** As this controller's host may see it; perhaps an inactive one. Any thread may ask. */
    @Nullable
    Namespace namespace(int nsid) {
        Namespace namespace = subsystem.namespace(nsid);
        return removedNamespaces.hides(nsid) ? null : namespace;
    }

    List<Namespace> activeNamespaces() {
        return subsystem.activeNamespaces().stream()
                .filter(namespace -> !removedNamespaces.hides(namespace.nsid))
                .toList();
    }

    void onListed(int after, int last) {
        removedNamespaces.onListed(after, last, clock.getAsLong());
    }

    /** Linux takes a new disk under an id only when all of its paths have let go of the old one. */
    void showSuccessors() {
        long now = clock.getAsLong();
        Set<Integer> shown = removedNamespaces.end(nsid -> subsystem.controllers.values().stream()
                .allMatch(other -> !other.admin.admitted
                        || !other.hostNqn.equals(hostNqn)
                        || other.removedNamespaces.isSettled(nsid, now)));
        events.onNamespacesChanged(
                shown.stream().filter(nsid -> subsystem.namespace(nsid) != null).collect(Collectors.toSet()));
    }

    Address localAddress() {
        return admin.connection.localAddress();
    }

    /** By their ids. */
    Map<Integer, NvmeQueue> ioQueues() {
        return Collections.unmodifiableMap(ioQueues);
    }

    void addIoQueue(int qid, NvmeQueue queue) {
        keepAlive(); // Linux 6.1 sends its first only after all of its queues have connected
        ioQueues.put(qid, queue);
        grant.setConnected(ioQueues.size());
    }

    /** Linux drops its I/O queues before it shuts down, so losing one does not end the controller. */
    void onIoQueueClosing(int qid, NvmeQueue queue) {
        if (ioQueues.remove(qid, queue)) {
            draining.add(queue);
            grant.setConnected(ioQueues.size());
        }
    }

    void onIoQueueClosed(NvmeQueue queue) {
        draining.remove(queue);
        resetting &= !draining.isEmpty();
        takesKeepAlives = isReady();
        flushIfShutDown();
    }

    void onAdminQueueClosing() {
        subsystem.controllers.remove(cntlid);
        events.reset();
        closeIoQueues();
    }

    /** Disconnects its host. */
    void end(String cause) {
        admin.connection.end(cause);
    }

    private void closeIoQueues() {
        List.copyOf(ioQueues.values())
                .forEach(queue -> queue.connection.end("its controller was reset, shut down or ended"));
    }

    @Override
    public String toString() {
        return "controller " + cntlid + " of " + subsystem.export.nqn() + " for " + hostNqn;
    }
}
