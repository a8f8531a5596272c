package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.ibv_async_event;
import io.blockwire.bindings.rdma.ibv_context;
import io.blockwire.bindings.rdma.ibv_context_ops;
import io.blockwire.bindings.rdma.ibv_device;
import io.blockwire.bindings.rdma.ibv_device_attr;
import io.blockwire.bindings.rdma.rdma_h;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FileDescriptors;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RemoteInvalidation;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** An open RDMA device: an {@code ibv_context}, its limits and its asynchronous events. Thread-safe. */
final class VerbsDevice implements RdmaDevice {
    static final Path SYSFS = Path.of("/sys/class/infiniband");

    private static final Path NETWORK_DEVICES = Path.of("/sys/class/net");
    private static final int MAX_EVENTS_PER_CALL = 256;

    final long context;
    private final DeviceInfo info;
    private final int eventFd;
    private final Path sysfs;
    private final RemoteInvalidation remoteInvalidation = new RemoteInvalidation();
    private volatile boolean gone;
    /** The device's QPs, by the address of their {@code ibv_qp}, which is how asynchronous events identify a QP. */
    final Map<Long, VerbsQueuePair> queuePairs = new ConcurrentHashMap<>();

    VerbsDevice(long context) {
        this.context = context;
        MemorySegment fields = Memory.view(context, ibv_context.sizeof());
        eventFd = ibv_context.async_fd(fields);
        FileDescriptors.makeNonBlocking(eventFd);
        MemorySegment device = Memory.view(ibv_context.device(fields).address(), ibv_device.sizeof());
        sysfs = Path.of(ibv_device.dev_path(device).getString(0));
        info = query(device);
    }

    private DeviceInfo query(MemorySegment device) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment limits = ibv_device_attr.allocate(arena);
            Libibverbs.QUERY_DEVICE.status(context, limits.address());
            String name = ibv_device.name(device).getString(0);
            int windowFlags = rdma_h.IBV_DEVICE_MEM_WINDOW_TYPE_2A() | rdma_h.IBV_DEVICE_MEM_WINDOW_TYPE_2B();
            boolean windows = (ibv_device_attr.device_cap_flags(limits) & windowFlags) != 0
                    && DataPathVerbs.operation(context, ibv_context_ops.alloc_mw$offset()) != 0;
            boolean srq = ibv_device_attr.max_srq(limits) > 0 && ibv_device_attr.max_srq_sge(limits) >= 2;
            boolean iwarp = ibv_device.transport_type(device) == rdma_h.IBV_TRANSPORT_IWARP();
            return new DeviceInfo(
                    name,
                    iwarp,
                    iwarp,
                    node(name),
                    ibv_device_attr.max_qp_wr(limits),
                    ibv_device_attr.max_sge(limits),
                    ibv_device_attr.max_sge_rd(limits),
                    ibv_device_attr.max_cqe(limits),
                    ibv_device_attr.max_qp_init_rd_atom(limits),
                    ibv_device_attr.max_qp_rd_atom(limits),
                    srq ? ibv_device_attr.max_srq_wr(limits) : 0,
                    windows,
                    Math.max(1, Memory.getInt(context + ibv_context.num_comp_vectors$offset())));
        }
    }

    /**
     * Returns the device's NUMA node. A Soft-RoCE device has no hardware of its own, so this uses the node of the
     * underlying network device, which the {@code parent} file in sysfs names.
     */
    private static int node(String name) {
        Path device = Platform.read(SYSFS.resolve(name).resolve("parent"))
                .map(NETWORK_DEVICES::resolve)
                .orElse(SYSFS.resolve(name));
        return Numa.nodeOfDevice(device.resolve("device"));
    }

    @Override
    public DeviceInfo info() {
        return info;
    }

    @Override
    public ProtectionDomain allocatePd() {
        return VerbsDeviceRegistry.create(this, () -> new VerbsProtectionDomain(this));
    }

    @Override
    public CompletionQueue createCq(int entries, int vector) {
        return VerbsDeviceRegistry.create(
                this, () -> new VerbsCompletionQueue(this, entries, Math.floorMod(vector, info.completionVectors())));
    }

    @Override
    public RemoteInvalidation remoteInvalidation() {
        return remoteInvalidation;
    }

    @Override
    public int eventFd() {
        return eventFd;
    }

    /** Only an adapter has a link to its hardware in sysfs. */
    @Override
    public boolean needsKernelThreads() {
        Path folder = SYSFS.resolve(info().name());
        return Files.exists(folder) && !Files.exists(folder.resolve("device"));
    }

    @Override
    public boolean isGone() {
        return gone;
    }

    void markGone() {
        gone = true;
    }

    boolean isInSysfs() {
        return !Files.notExists(sysfs);
    }

    @Override
    public void dispatchEvents() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment event = ibv_async_event.allocate(arena);
            for (int i = 0; i < MAX_EVENTS_PER_CALL; i++) {
                NativeFunction.Result result = Libibverbs.GET_ASYNC_EVENT.call(context, event.address());
                if (result.value() != 0) {
                    if (result.errno() != Errno.EAGAIN && result.errno() != Errno.EINTR) {
                        markGone();
                    }
                    return;
                }
                // Acknowledge the event only after dispatching it. Until it is acknowledged, the event's QP, CQ or SRQ
                // cannot be destroyed, so that object's address cannot have been reused.
                try {
                    dispatch(
                            ibv_async_event.event_type(event),
                            Memory.getLong(event.address() + ibv_async_event.element$offset()));
                } finally {
                    Libibverbs.ACK_ASYNC_EVENT.call(event.address());
                }
            }
        }
    }

    private void dispatch(int type, long element) {
        VerbsQueuePair qp = queuePairs.get(element);
        if (type == rdma_h.IBV_EVENT_DEVICE_FATAL()) {
            markGone();
            queuePairs.values().forEach(each -> each.report(QueuePair.Event.FAILED));
        } else if (type == rdma_h.IBV_EVENT_CQ_ERR() || type == rdma_h.IBV_EVENT_SRQ_ERR()) {
            queuePairs.values().stream()
                    .filter(each -> each.uses(element))
                    .forEach(each -> each.report(QueuePair.Event.FAILED));
        } else if (qp != null && type == rdma_h.IBV_EVENT_QP_LAST_WQE_REACHED()) {
            qp.report(QueuePair.Event.DRAINED);
        } else if (qp != null
                && (type == rdma_h.IBV_EVENT_QP_FATAL()
                        || type == rdma_h.IBV_EVENT_QP_REQ_ERR()
                        || type == rdma_h.IBV_EVENT_QP_ACCESS_ERR())) {
            qp.report(QueuePair.Event.FAILED);
        }
    }
}
