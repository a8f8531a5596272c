package io.blockwire.target.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.core.Port;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.SafeText;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;

/** Builds the shell commands with which a Linux host attaches an export. They hold no secret. Stateless. */
public final class AttachCommand {
    private static final String ANY_ADDRESS = "THIS_MACHINES_ADDRESS";

    private AttachCommand() {}

    /** Returns the command for a host without a TLS key or, if the listener requires TLS, for a host with one. */
    public static String of(Port port, Export export) {
        Address address = port.address();
        if (address.scheme() == Address.Scheme.SRP) {
            return addTarget(port, export);
        } else if (address.isIscsi()) {
            String portal = SafeText.shellWord(authorityOf(port));
            String options = " -p " + portal + (address.needsRdma() ? " -I iser" : "");
            return "iscsiadm -m discovery -t st" + options + " && iscsiadm -m node -T "
                    + SafeText.shellWord(export.iqn()) + options + " --login";
        }
        return port.tls() == TlsMode.REQUIRED ? withTls(port, export) : connect(port, export);
    }

    /** Returns the command for a host with a TLS key, or empty if the listener cannot carry TLS. */
    static Optional<String> forTlsHost(Port port, Export export) {
        return port.address().scheme() == Address.Scheme.NVME_TCP
                ? Optional.of(withTls(port, export))
                : Optional.empty();
    }

    /** Returns the commands that the export's hosts need on this listener: with TLS, without, both or neither. */
    public static List<String> forHostsOf(Port port, Export export, Map<String, HostSettings> configured) {
        Address.Scheme scheme = port.address().scheme();
        Stream<HostSecurity> hosts = Stream.concat(
                export.hosts().stream().map(host -> HostSecurity.of(host, configured, export)),
                export.anyHost() || export.hosts().isEmpty() ? Stream.of(HostSecurity.NONE) : Stream.empty());
        return hosts.map(host -> forTlsHost(port, export)
                        .filter(_ -> !host.tlsKeys().isEmpty())
                        .or(() -> Optional.of(of(port, export))
                                .filter(_ -> host.allowsPlainText(scheme)
                                        && (scheme.hasAuthentication() || !host.mustAuthenticate()))))
                .flatMap(Optional::stream)
                .distinct()
                .sorted()
                .toList();
    }

    private static String authorityOf(Port port) {
        return port.wildcard()
                ? ANY_ADDRESS + ":" + port.address().port()
                : port.address().authority();
    }

    /**
     * Returns the command for ib_srp. The target accepts any {@code id_ext}. This one differs between listeners,
     * because Linux attaches a target port id only once.
     */
    private static String addTarget(Port port, Export export) {
        UUID path = UUID.nameUUIDFromBytes(port.address().toString().getBytes(UTF_8));
        String line = "id_ext=" + HexFormat.of().toHexDigits(path.getLeastSignificantBits()) + ",ioc_guid="
                + export.iocGuid() + ",dest=" + authorityOf(port);
        return "modprobe ib_srp && echo " + SafeText.shellWord(line)
                + " >/sys/class/infiniband_srp/srp-HOST_DEVICE-1/add_target";
    }

    private static String withTls(Port port, Export export) {
        return "nvme check-tls-key --insert --identity 1 --keydata \"$(cat TLS_KEY_FILE)\" --subsysnqn "
                + SafeText.shellWord(export.nqn()) + " && " + connect(port, export) + " --tls";
    }

    private static String connect(Port port, Export export) {
        Address address = port.address();
        String host = port.wildcard() ? ANY_ADDRESS : SafeText.shellWord(address.host());
        return "nvme connect -t " + (address.needsRdma() ? "rdma" : "tcp") + " -a " + host + " -s " + address.port()
                + " -n " + SafeText.shellWord(export.nqn());
    }
}
