package io.blockwire.target.nvme;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.HostAttachment;
import io.blockwire.target.core.Port;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Property;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A dynamic controller: one host's association with a subsystem, with its CC and CSTS properties, its keep-alive timer
 * and its I/O queues (NVMe 1.4, "Controller Registers" and "Keep Alive"). It exists as long as its admin queue. The
 * conductor (control-plane) thread owns it. Pollers use only its constant fields, its error log, and the methods whose
 * comments allow it.
 */
final class Controller {
    /** The granularity of the keep-alive timer, which Identify Controller reports as KAS. */
    static final int KEEP_ALIVE_STEP_MS = 100;

    final Subsystem subsystem;
    final int cntlid;
    final String hostNqn;
    final UUID hostId;

    /** The subsystem NQN in the Connect. The discovery subsystem has several. */
    final String connectedNqn;

    final Port port;
    final AsyncEvents events = new AsyncEvents();
    final ErrorLog errorLog = new ErrorLog();
    final StoredFeatures storedFeatures = new StoredFeatures();
    final RemovedNamespaces removedNamespaces = new RemovedNamespaces();
    final NumberOfQueuesFeature queueGrant;

    /** The name by which reservations identify the host. */
    final String registrant;

    /** Whether the host must authenticate on each of its queues. */
    final boolean requiresAuthentication;

    private final NvmeQueue admin;
    private final LongSupplier clock;

    private final Map<Integer, NvmeQueue> ioQueues = new HashMap<>();

    /** The I/O queues that are closing, and may still have commands in progress. */
    private final Set<NvmeQueue> draining = new HashSet<>();

    /** The volume flushes that a controller shutdown starts once the last I/O queue has drained. Null until then. */
    private @Nullable List<CompletableFuture<Void>> shutdownFlushes;

    /** The Controller Configuration (CC) property. */
    private int cc;

    /** Whether a reset is waiting for I/O queues to drain. */
    private boolean resetting;

    /** Controller Fatal Status (CSTS.CFS): the host enabled the controller with unsupported settings. */
    private boolean fatal;

    /** The Keep Alive Timeout, or 0 if there is none. */
    private long katoMs;

    /** Whether {@link #unhideNamespaces} may have work. With it, a tick reads no other object of an idle controller. */
    private boolean mayUnhide;

    private volatile boolean readOnly;

    /** The time at which the keep-alive timer was last restarted. The admin queue's poller writes it too. */
    private volatile long lastKeepAliveNs;

    /** The time of the last command other than Keep Alive. The I/O queues are asked only when it seems too long ago. */
    private long lastTrafficNs;

    /** A copy of {@link #isReady} for the admin queue's poller. */
    private volatile boolean acceptsKeepAlives;

    Controller(Subsystem subsystem, int cntlid, Connect connect, NvmeQueue admin, LongSupplier clock) {
        this.subsystem = subsystem;
        this.admin = admin;
        this.clock = clock;
        this.cntlid = cntlid;
        hostNqn = connect.hostnqn();
        hostId = connect.hostId();
        connectedNqn = connect.subnqn();
        port = admin.connection.port();
        queueGrant = new NumberOfQueuesFeature(admin.connection, admin.service.hostRegistry, hostNqn);
        requiresAuthentication = !subsystem.isDiscovery()
                && admin.service.hostRegistry.credentialsOf(hostNqn, subsystem.export()) != null;
        readOnly = subsystem.export().isReadOnlyFor(hostNqn);
        registrant = ReservationCommands.registrant(hostId, hostNqn);
        setKato(connect.katoMs());
        // There has been no traffic, so at first only the keep-alive timer counts.
        lastTrafficNs = lastKeepAliveNs - TimeUnit.MILLISECONDS.toNanos(katoMs);
    }

    int cc() {
        return cc;
    }

    /**
     * Returns the Controller Status (CSTS) property. A reset or shutdown is reported as complete only when no earlier
     * command can still reach a volume.
     */
    int csts() {
        boolean drained = draining.isEmpty();
        boolean ready = isEnabled() ? !fatal && (drained || !resetting) : resetting && !drained;
        boolean flushed = shutdownFlushes != null && shutdownFlushes.stream().allMatch(CompletableFuture::isDone);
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

    boolean acceptsIoQueues() {
        return !admin.isClosing() && isReady() && (cc & Property.CC_SHN) == 0;
    }

    HostAttachment attachment() {
        return new HostAttachment(hostNqn, subsystem.export().nqn(), admin.connection, requiresAuthentication);
    }

    /** Returns whether the export gives this host read-only access. Any thread may call it. */
    boolean isReadOnly() {
        return readOnly;
    }

    /** Changes the host's access, and reports every namespace as changed so that the host reads NSATTR again. */
    void setReadOnly(boolean value) {
        if (readOnly != value) {
            readOnly = value;
            events.onNamespacesChanged(
                    activeNamespaces().stream().map(namespace -> namespace.nsid).collect(Collectors.toSet()));
        }
    }

    /** Writes the CC property, which enables, resets or shuts down the controller. */
    void setCc(int value) {
        boolean wasEnabled = isEnabled();
        // Only a reset undoes a shutdown.
        cc = wasEnabled && (value & Property.CC_EN) != 0 && (cc & Property.CC_SHN) != 0 ? cc : value;
        if (isEnabled() && !wasEnabled) {
            fatal = !Property.hasSupportedSettings(cc)
                    || (!subsystem.isDiscovery() && (cc & Property.CC_IOSQES_IOCQES_MASK) != Property.CC_IOSQES_IOCQES);
            keepAlive();
            admin.connection.traceController(
                    fatal ? "has failed: its host enabled it with unsupported settings in CC" : "is enabled");
        } else if (wasEnabled && !isEnabled()) {
            admin.connection.traceController("is reset by its host");
            fatal = false;
            storedFeatures.clear();
            events.reset();
            closeIoQueues();
            resetting = !draining.isEmpty();
        } else if ((cc & Property.CC_SHN) != 0) {
            admin.connection.traceController("is shut down by its host");
            admin.connection.onOrderlyClose();
            closeIoQueues();
        }
        acceptsKeepAlives = isReady();
        flushIfShutDown();
    }

    private void flushIfShutDown() {
        if ((cc & Property.CC_SHN) == 0) {
            shutdownFlushes = null;
        } else if (shutdownFlushes == null && draining.isEmpty()) {
            shutdownFlushes = subsystem.volumes().stream()
                    .filter(volume -> volume.store().hasCache())
                    .map(Volume::flush)
                    .toList();
        }
    }

    long katoMs() {
        return katoMs;
    }

    /**
     * Sets the Keep Alive Timeout, rounded up to the timer's granularity. 0 means no timeout, except that a discovery
     * controller then gets a default.
     */
    void setKato(long ms) {
        katoMs = ms == 0 && subsystem.isDiscovery()
                ? Limits.DISCOVERY_KATO_MS
                : Math.ceilDiv(ms, KEEP_ALIVE_STEP_MS) * KEEP_ALIVE_STEP_MS;
        keepAlive();
    }

    /** Restarts the keep-alive timer. */
    void keepAlive() {
        lastKeepAliveNs = clock.getAsLong();
    }

    /**
     * Restarts the keep-alive timer from the admin queue's poller, so that a Keep Alive never waits for the conductor
     * (control-plane) thread. Returns false if the controller is not ready.
     */
    boolean tryKeepAlive() {
        boolean ready = acceptsKeepAlives;
        if (ready) {
            keepAlive();
        }
        return ready;
    }

    /** Notes an admin command other than Keep Alive, for traffic-based keep-alive. */
    void onAdminCommand() {
        lastTrafficNs = clock.getAsLong();
    }

    /**
     * Returns whether the keep-alive timer has expired. Any command keeps the controller alive (TBKAS), for 9/8 of the
     * timeout. That is more than one timeout, which Linux before 6.4 may let pass between its last command and a Keep
     * Alive. It is less than the 5/4 after which later kernels retry on another path, so no waiting write outlives
     * that.
     */
    boolean hasKeepAliveExpired(long nowNs) {
        long katoNs = TimeUnit.MILLISECONDS.toNanos(katoMs);
        long trafficTimeoutNs = katoNs + katoNs / 8;
        if (katoMs == 0 || nowNs - lastKeepAliveNs <= katoNs || nowNs - lastTrafficNs <= trafficTimeoutNs) {
            return false;
        }
        for (NvmeQueue queue : ioQueues.values()) {
            lastTrafficNs += Math.max(0, queue.connection.lastCommandNs() - lastTrafficNs);
        }
        return nowNs - lastTrafficNs > trafficTimeoutNs;
    }

    void onKeepAliveExpired() {
        admin.connection.close("no keep-alive for " + katoMs + " ms");
    }

    /**
     * Returns the namespace with that NSID, which may be inactive. Returns null if there is none, or if this controller
     * hides the NSID (see {@link RemovedNamespaces}). Any thread may call this method.
     */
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

    /** Records that the host has read the active NSIDs above {@code after}, up to and including {@code last}. */
    void onNamespaceListRead(int after, int last) {
        removedNamespaces.onNamespaceListRead(after, last, clock.getAsLong());
        mayUnhide = true;
    }

    /**
     * Stops hiding the NSID of a removed namespace (see {@link RemovedNamespaces}), once the host has noticed the
     * removal on all of its controllers. Announces any new namespace with that NSID. Linux accepts a new disk under an
     * NSID only after all paths have dropped the old disk.
     */
    void unhideNamespaces(long now) {
        mayUnhide = mayUnhide && removedNamespaces.hasNoticedRemoval();
        if (!mayUnhide) {
            return;
        }
        Set<Integer> unhidden = removedNamespaces.unhide(nsid -> subsystem.controllers().stream()
                .allMatch(other -> !other.admin.isAdmitted()
                        || !other.hostNqn.equals(hostNqn)
                        || other.removedNamespaces.hasHostDropped(nsid, now)));
        events.onNamespacesChanged(unhidden.stream()
                .filter(nsid -> subsystem.namespace(nsid) != null)
                .collect(Collectors.toSet()));
    }

    NvmeQueue adminQueue() {
        return admin;
    }

    /** Returns the admin queue's connection. */
    ConnectionHandle connection() {
        return admin.connection;
    }

    Stream<ConnectionHandle> connections() {
        return Stream.concat(Stream.of(admin), ioQueues.values().stream()).map(queue -> queue.connection);
    }

    /** Returns the connected I/O queues, by queue id. */
    Map<Integer, NvmeQueue> ioQueues() {
        return Collections.unmodifiableMap(ioQueues);
    }

    void addIoQueue(int qid, NvmeQueue queue) {
        keepAlive(); // Linux 6.1 sends its first Keep Alive only after all of its queues have connected
        ioQueues.put(qid, queue);
        queueGrant.setConnected(ioQueues.size());
    }

    /**
     * Starts draining an I/O queue. The controller stays alive, because Linux disconnects its I/O queues before it
     * shuts a controller down.
     */
    void onIoQueueClosing(int qid, NvmeQueue queue) {
        if (ioQueues.remove(qid, queue)) {
            draining.add(queue);
            queueGrant.setConnected(ioQueues.size());
        }
    }

    void onIoQueueClosed(NvmeQueue queue) {
        draining.remove(queue);
        resetting &= !draining.isEmpty();
        acceptsKeepAlives = isReady();
        flushIfShutDown();
    }

    void onAdminQueueClosing() {
        subsystem.removeController(this);
        events.reset();
        closeIoQueues();
    }

    /** Ends the association by closing the admin queue. {@code cause} appears only in the daemon's event trace. */
    void end(String cause) {
        admin.connection.end(cause);
    }

    private void closeIoQueues() {
        List.copyOf(ioQueues.values())
                .forEach(queue -> queue.connection.end("its controller was reset, shut down or ended"));
    }

    @Override
    public String toString() {
        return "controller " + cntlid + " of " + subsystem.export().nqn() + " for " + hostNqn;
    }
}
