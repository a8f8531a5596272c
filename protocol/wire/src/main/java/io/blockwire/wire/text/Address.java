package io.blockwire.wire.text;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The transport address at which a target listens, written {@code SCHEME://HOST[:PORT]}. Immutable.
 *
 * @param host a host name or an IP address. An IPv6 address is written in brackets, and stored without them.
 */
public record Address(Scheme scheme, String host, int port) {
    /** The default address, both for a target to listen on and for the tools to connect to. */
    public static final String LOOPBACK = "nvme+tcp://127.0.0.1";

    private static final int MAX_PORT = 65535;
    private static final Pattern FORM =
            Pattern.compile("([^:/]+)://(?:\\[([0-9A-Fa-f:.]+(?:%[\\w.-]+)?)]|([\\w.-]+))(?::(\\d{1,5}))?/?");

    /** The command set that a protocol carries. */
    public enum CommandSet {
        NVME,
        SCSI
    }

    /** The kind of network that a protocol runs on. */
    public enum Fabric {
        RDMA,
        TCP
    }

    /** A storage protocol, which is a command set on a fabric, with its URI scheme and its default port. */
    public enum Scheme {
        NVME_RDMA("nvme+rdma", 4420, CommandSet.NVME, Fabric.RDMA),
        NVME_TCP("nvme+tcp", 4420, CommandSet.NVME, Fabric.TCP),
        ISER("iser", 3260, CommandSet.SCSI, Fabric.RDMA),
        ISCSI("iscsi", 3260, CommandSet.SCSI, Fabric.TCP),
        SRP("srp", 5555, CommandSet.SCSI, Fabric.RDMA);

        private final String text;
        private final int defaultPort;
        private final CommandSet commandSet;
        private final Fabric fabric;

        Scheme(String text, int defaultPort, CommandSet commandSet, Fabric fabric) {
            this.text = text;
            this.defaultPort = defaultPort;
            this.commandSet = commandSet;
            this.fabric = fabric;
        }

        public static Scheme parse(String text) {
            return Stream.of(values())
                    .filter(known -> known.text.equalsIgnoreCase(text.strip()))
                    .findFirst()
                    .orElseThrow(() -> new InputException(
                            SafeText.quoted(text) + " is not a known scheme; use one of " + List.of(values())));
        }

        public CommandSet commandSet() {
            return commandSet;
        }

        public Fabric fabric() {
            return fabric;
        }

        /** Returns whether a host can prove a secret on this protocol. */
        public boolean hasAuthentication() {
            return this != SRP;
        }

        @Override
        public String toString() {
            return text;
        }
    }

    public static Address parse(String text) {
        Matcher form = FORM.matcher(text.strip());
        if (!form.matches()) {
            throw new InputException(SafeText.quoted(text)
                    + " is not an address; write one such as nvme+tcp://192.0.2.1 or nvme+rdma://[2001:db8::1]:4420");
        }
        Scheme scheme = Scheme.parse(form.group(1));
        int port = form.group(4) == null ? scheme.defaultPort : Integer.parseInt(form.group(4));
        if (port > MAX_PORT) {
            throw new InputException(SafeText.quoted(text) + " has a port above " + MAX_PORT);
        }
        return new Address(scheme, form.group(2) != null ? form.group(2) : form.group(3), port);
    }

    public Address withPort(int newPort) {
        return new Address(scheme, host, newPort);
    }

    public boolean needsRdma() {
        return scheme.fabric() == Fabric.RDMA;
    }

    public boolean isScsi() {
        return scheme.commandSet() == CommandSet.SCSI;
    }

    /** Returns whether the protocol is iSCSI, over TCP or iSER, and so names hosts and targets by IQN. */
    public boolean isIscsi() {
        return scheme == Scheme.ISCSI || scheme == Scheme.ISER;
    }

    /** Returns this address. Throws an {@link InputException} for a SCSI address: our initiator is NVMe only. */
    public Address forInitiator() {
        if (isScsi()) {
            throw new InputException("the initiator and its tools speak NVMe only; for " + this + " use "
                    + (isIscsi() ? "open-iscsi" : "Linux's ib_srp")
                    + ", or give an nvme+tcp:// or nvme+rdma:// address");
        }
        return this;
    }

    public boolean isIpv6() {
        return host.indexOf(':') >= 0;
    }

    @Override
    public String toString() {
        return scheme + "://" + authority();
    }

    /** Returns {@code HOST:PORT}, with an IPv6 host in brackets. */
    public String authority() {
        return (isIpv6() ? "[" + host + "]" : host) + ":" + port;
    }
}
