package io.blockwire.csi.node;

import io.blockwire.csi.model.HostIdentity;
import io.blockwire.csi.model.Names;
import io.blockwire.csi.model.Publication;
import io.blockwire.wire.text.Address;
import java.util.List;

/**
 * One of the kernel's NVMe controllers, which is one path to a volume, as it was when it was listed. Immutable.
 *
 * @param address the kernel's text, such as {@code traddr=192.0.2.1,trsvcid=4420}
 */
record NvmeController(String name, String hostNqn, String transport, String address, String state) {
    static List<NvmeController> of(String volumeId) {
        return Sysfs.list("/sys/class/nvme")
                .filter(folder -> Sysfs.read(folder.resolve("subsysnqn")).equals(Names.subsystemOf(volumeId)))
                .map(folder -> new NvmeController(
                        folder.getFileName().toString(),
                        Sysfs.read(folder.resolve("hostnqn")),
                        Sysfs.read(folder.resolve("transport")),
                        Sysfs.read(folder.resolve("address")),
                        Sysfs.read(folder.resolve("state"))))
                .filter(controller -> !controller.hostNqn.isEmpty()) // it has just been removed
                .toList();
    }

    static String transportOf(Address path) {
        return path.needsRdma() ? "rdma" : "tcp";
    }

    boolean isLive() {
        return state.equals("live");
    }

    boolean isRdma() {
        return transport.equals("rdma");
    }

    /** Returns whether the driver has connected it, for any publication. */
    boolean isOurs() {
        return HostIdentity.parse(hostNqn).isPresent();
    }

    boolean belongsTo(Publication publication) {
        return hostNqn.equals(publication.host().nqn());
    }

    boolean isOn(Address path) {
        return transport.equals(transportOf(path))
                && List.of(address.split(",")).containsAll(List.of("traddr=" + path.host(), "trsvcid=" + path.port()));
    }
}
