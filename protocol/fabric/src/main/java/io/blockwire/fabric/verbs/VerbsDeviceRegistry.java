package io.blockwire.fabric.verbs;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The process-wide registry of open RDMA devices, with a count of each device's users. Thread-safe: the class's lock
 * guards all state.
 *
 * <p>librdmacm opens the devices. It closes a removed device as soon as no device list and no {@code rdma_cm_id} refers
 * to the device. So, to keep such a device open, an old list from {@code rdma_get_devices} is kept while it contains a
 * removed device that is still in use. The list is kept no longer than that, because the kernel cannot finish removing
 * a Soft-RoCE device that is open.
 */
final class VerbsDeviceRegistry {
    private static final Map<Long, VerbsDevice> BY_CONTEXT = new HashMap<>();
    /** The lists from {@code rdma_get_devices} that are not yet freed, by the native address of the list. */
    private static final Map<Long, List<VerbsDevice>> DEVICE_LISTS = new HashMap<>();

    /** The number of endpoints, PDs and CQs that use each device. An unused device has no entry. */
    private static final Map<VerbsDevice, Integer> USE_COUNTS = new HashMap<>();

    private VerbsDeviceRegistry() {}

    /**
     * Returns the RDMA devices that are present now. Also marks the other known devices as gone, and frees the earlier
     * lists from {@code rdma_get_devices} that are no longer needed.
     */
    static synchronized List<VerbsDevice> scan() {
        List<VerbsDevice> present = new ArrayList<>();
        long list = Librdmacm.GET_DEVICES.call(0).value();
        if (list == 0) { // there is no device, or librdmacm could not list the devices
            BY_CONTEXT.values().stream().filter(device -> !device.isInSysfs()).forEach(VerbsDevice::markGone);
            return present;
        }
        for (long entry = list; Memory.getLong(entry) != 0; entry += Long.BYTES) {
            try {
                present.add(BY_CONTEXT.computeIfAbsent(Memory.getLong(entry), VerbsDevice::new));
            } catch (FabricException e) {
                // Skip a device that cannot be queried, as happens while it is being removed.
            }
        }
        BY_CONTEXT.values().stream().filter(device -> !present.contains(device)).forEach(VerbsDevice::markGone);
        for (long older : List.copyOf(DEVICE_LISTS.keySet())) {
            if (requireNonNull(DEVICE_LISTS.get(older)).stream()
                    .allMatch(device -> present.contains(device) || !USE_COUNTS.containsKey(device))) {
                DEVICE_LISTS.remove(older);
                Librdmacm.FREE_DEVICES.call(older);
            }
        }
        DEVICE_LISTS.put(list, List.copyOf(present));
        BY_CONTEXT.values().removeIf(device -> DEVICE_LISTS.values().stream().noneMatch(kept -> kept.contains(device)));
        present.removeIf(VerbsDevice::isGone);
        return present;
    }

    /**
     * Returns the device for the {@code ibv_context} of an {@code rdma_cm_id}. The device stays open until
     * {@link #release}.
     */
    static synchronized VerbsDevice acquire(long context) {
        if (!BY_CONTEXT.containsKey(context)) {
            List<VerbsDevice> _ = scan();
        }
        VerbsDevice device = BY_CONTEXT.get(context);
        if (device == null) {
            throw new FabricException("its RDMA device is gone", Errno.ENODEV);
        }
        USE_COUNTS.merge(device, 1, Integer::sum);
        return device;
    }

    /** Creates a PD or a CQ with {@code factory}, and keeps the device open until {@link #release}. */
    static <T> T create(VerbsDevice device, Supplier<T> factory) {
        synchronized (VerbsDeviceRegistry.class) {
            if (device.isGone()) {
                throw new FabricException(device.info().name() + " is gone", Errno.ENODEV);
            }
            USE_COUNTS.merge(device, 1, Integer::sum);
        }
        try {
            return factory.get();
        } catch (RuntimeException e) {
            release(device);
            throw e;
        }
    }

    static synchronized void release(VerbsDevice device) {
        USE_COUNTS.computeIfPresent(device, (_, count) -> count == 1 ? null : count - 1);
    }
}
