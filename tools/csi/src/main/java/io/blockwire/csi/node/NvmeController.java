package io.blockwire.csi.node;

import io.blockwire.csi.model.HostIdentity;
import io.blockwire.csi.model.Names;
import io.blockwire.csi.model.Publication;
import io.blockwire.wire.text.Address;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One of the kernel's controllers of a Blockwire subsystem, which is one path to a volume, as it was when it was
 * listed. Immutable.
 */
record NvmeController(String name, String volumeId, String hostNqn, Address path, String state) {
    private static final Pattern ADDRESS = Pattern.compile("traddr=([^,]+),trsvcid=(\\d{1,5})");

    static List<NvmeController> all() {
        return list(nqn -> nqn.startsWith(Names.subsystemOf("")));
    }

    static List<NvmeController> of(String volumeId) {
        return list(Names.subsystemOf(volumeId)::equals);
    }

    private static List<NvmeController> list(Predicate<String> isWanted) {
        List<NvmeController> controllers = new ArrayList<>();
        Sysfs.list("/sys/class/nvme").forEach(folder -> {
            String subsystem = Sysfs.read(folder.resolve("subsysnqn"));
            if (!isWanted.test(subsystem)) {
                return;
            }
            Address.Scheme scheme = Sysfs.read(folder.resolve("transport")).equals("rdma")
                    ? Address.Scheme.NVME_RDMA
                    : Address.Scheme.NVME_TCP;
            String host = Sysfs.read(folder.resolve("hostnqn"));
            Matcher address = ADDRESS.matcher(Sysfs.read(folder.resolve("address")));
            if (address.lookingAt()) { // otherwise it has just been removed
                controllers.add(new NvmeController(
                        folder.getFileName().toString(),
                        subsystem.substring(Names.subsystemOf("").length()),
                        host,
                        new Address(scheme, address.group(1), Integer.parseInt(address.group(2))),
                        Sysfs.read(folder.resolve("state"))));
            }
        });
        return controllers;
    }

    boolean isLive() {
        return state.equals("live");
    }

    boolean isReconnecting() {
        return state.equals("connecting");
    }

    /** Returns whether the driver has connected it, for any publication. */
    boolean isOurs() {
        return HostIdentity.parse(hostNqn).isPresent();
    }

    boolean belongsTo(Publication publication) {
        return hostNqn.equals(publication.host().nqn());
    }

    /** nvme-cli fails, or returns early, for a controller that the kernel is already removing. */
    Programs.Result disconnect() {
        return Programs.run("nvme", "disconnect", "--device=" + name);
    }
}
