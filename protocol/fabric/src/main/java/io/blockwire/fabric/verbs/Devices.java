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
 * The process's open devices. librdmacm opens them, and closes one that has gone as soon as no device list and no id
 * refers to it. So a list is kept for as long as we use a device that only it has, and no longer: the kernel cannot
 * finish removing a Soft-RoCE device while it is open.
 */
final class Devices {
    private static final Map<Long, VerbsDevice> BY_CONTEXT = new HashMap<>();
    /** By the list's address. */
    private static final Map<Long, List<VerbsDevice>> LISTS = new HashMap<>();

    private static final Map<VerbsDevice, Integer> USERS = new HashMap<>();

    private Devices() {}

    /** Those that are present now. */
    static synchronized List<VerbsDevice> scan() {
        List<VerbsDevice> present = new ArrayList<>();
        long list = Cm.GET_DEVICES.call(0).value();
        if (list == 0) { // there is none, or it could not look
            BY_CONTEXT.values().stream().filter(device -> !device.isInSysfs()).forEach(VerbsDevice::markGone);
            return present;
        }
        for (long entry = list; Memory.getLong(entry) != 0; entry += Long.BYTES) {
            try {
                present.add(BY_CONTEXT.computeIfAbsent(Memory.getLong(entry), VerbsDevice::new));
            } catch (FabricException e) {
                // It does not answer, as when it is being removed.
            }
        }
        BY_CONTEXT.values().stream().filter(device -> !present.contains(device)).forEach(VerbsDevice::markGone);
        for (long older : List.copyOf(LISTS.keySet())) {
            if (requireNonNull(LISTS.get(older)).stream()
                    .allMatch(device -> present.contains(device) || !USERS.containsKey(device))) {
                LISTS.remove(older);
                Cm.FREE_DEVICES.call(older);
            }
        }
        LISTS.put(list, List.copyOf(present));
        BY_CONTEXT.values().removeIf(device -> LISTS.values().stream().noneMatch(kept -> kept.contains(device)));
        present.removeIf(VerbsDevice::isGone);
        return present;
    }

    /** The device of an id, which stays open until {@link #release}. */
    static synchronized VerbsDevice acquire(long context) {
        if (!BY_CONTEXT.containsKey(context)) {
            List<VerbsDevice> _ = scan();
        }
        VerbsDevice device = BY_CONTEXT.get(context);
        if (device == null) {
            throw new FabricException("its RDMA device is gone", Errno.ENODEV);
        }
        USERS.merge(device, 1, Integer::sum);
        return device;
    }

    /** Makes something on a device, which then stays open until {@link #release}. */
    static <T> T create(VerbsDevice device, Supplier<T> creation) {
        synchronized (Devices.class) {
            if (device.isGone()) {
                throw new FabricException(device.info().name() + " is gone", Errno.ENODEV);
            }
            USERS.merge(device, 1, Integer::sum);
        }
        try {
            return creation.get();
        } catch (RuntimeException e) {
            release(device);
            throw e;
        }
    }

    static synchronized void release(VerbsDevice device) {
        USERS.computeIfPresent(device, (_, count) -> count == 1 ? null : count - 1);
    }
}
