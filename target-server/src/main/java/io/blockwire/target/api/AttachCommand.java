package io.blockwire.target.api;

import io.blockwire.target.config.Export;
import io.blockwire.target.core.Port;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.SafeText;

/** Builds the shell command with which a Linux host attaches an export. Stateless. */
public final class AttachCommand {
    private static final String ANY_ADDRESS = "THIS_MACHINES_ADDRESS";

    private AttachCommand() {}

    public static String of(Port port, Export export) {
        Address address = port.address();
        if (address.isScsi()) {
            String portal =
                    port.wildcard() ? ANY_ADDRESS + ":" + address.port() : SafeText.shellWord(address.authority());
            String options = " -p " + portal + (address.needsRdma() ? " -I iser" : "");
            return "iscsiadm -m discovery -t st" + options + " && iscsiadm -m node -T "
                    + SafeText.shellWord(export.iqn()) + options + " --login";
        }
        String host = port.wildcard() ? ANY_ADDRESS : SafeText.shellWord(address.host());
        return "nvme connect -t " + (address.needsRdma() ? "rdma" : "tcp") + " -a " + host + " -s " + address.port()
                + " -n " + SafeText.shellWord(export.nqn());
    }
}
