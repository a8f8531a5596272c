package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.text.Address;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/**
 * The Discovery log page (NVMe 2.1, "Discovery Log Page"): a header, and then an entry for each subsystem on each
 * port. The header and the entries are 1024 bytes each. Stateless.
 */
public final class DiscoveryLog {
    public static final int RECORD_LENGTH = 1024;

    private static final int GENCTR = 0;
    private static final int NUMREC = 8;

    private static final int TRTYPE = 0;
    private static final int ADRFAM = 1;
    private static final int SUBTYPE = 2;
    private static final int TREQ = 3;
    private static final int PORTID = 4;
    private static final int CNTLID = 6;
    private static final int ASQSZ = 8;
    private static final int EFLAGS = 10;
    private static final int TRSVCID = 32;
    private static final int TRSVCID_LENGTH = 32;
    private static final int SUBNQN = 256;
    private static final int TRADDR = 512;
    private static final int TRADDR_LENGTH = 256;
    private static final int TCP_SECTYPE = 768;
    private static final int RDMA_QPTYPE = 768;
    private static final int RDMA_PRTYPE = 769;
    private static final int RDMA_CMS = 770;

    private static final int TRTYPE_RDMA = 1;
    private static final int TRTYPE_TCP = 3;
    private static final int ADRFAM_IPV4 = 1;
    private static final int ADRFAM_IPV6 = 2;
    private static final int SECTYPE_TLS_1_3 = 2;
    private static final int TREQ_FLOW_CONTROL_OPTIONAL = 1 << 2;
    private static final int QPTYPE_CONNECTED = 1;
    private static final int PRTYPE_UNSPECIFIED = 1;
    private static final int CMS_RDMA_IP = 1;

    /** What an entry describes. */
    public enum Subtype {
        /** Another discovery subsystem. */
        REFERRAL(1, 0),
        NVM(2, 0),
        /**
         * The discovery subsystem that has returned the log. Its flags say that a host would read the same log there
         * (DUPRETINFO), and may stay connected (EPCSD).
         */
        CURRENT_DISCOVERY(3, 0b11);

        private final int code;
        private final int flags;

        Subtype(int code, int flags) {
            this.code = code;
            this.flags = flags;
        }
    }

    /** Whether the host can or must use TLS. nvme-cli uses it for every entry that offers it. */
    public enum Tls {
        NONE(0),
        REQUIRED(1),
        OPTIONAL(2);

        /** The secure channel bits of TREQ. */
        private final int treq;

        Tls(int treq) {
            this.treq = treq;
        }
    }

    /** A log entry: one subsystem on one port. */
    public record Entry(Subtype subtype, Address address, int portId, String subnqn, Tls tls) {}

    private DiscoveryLog() {}

    /**
     * Encodes part of the log: from {@code offset}, for at least {@code length} bytes or up to the log's end. Only the
     * 1024-byte entries in that range are built, because the whole log may be very long.
     */
    public static MemorySegment encode(long generation, List<Entry> entries, int adminDepth, long offset, int length) {
        int first = (int) (offset / RECORD_LENGTH);
        int end = (int) Math.min(1 + entries.size(), Math.ceilDiv(offset + length, RECORD_LENGTH));
        MemorySegment part = StructFields.zeroed((end - first) * RECORD_LENGTH);
        for (int record = first; record < end; record++) {
            MemorySegment out = part.asSlice((long) (record - first) * RECORD_LENGTH, RECORD_LENGTH);
            if (record == 0) {
                LittleEndian.put64(out, GENCTR, generation);
                LittleEndian.put64(out, NUMREC, entries.size());
            } else {
                put(out, entries.get(record - 1), adminDepth);
            }
        }
        return part.asSlice(offset % RECORD_LENGTH);
    }

    public static long generation(MemorySegment header) {
        return LittleEndian.get64(header, GENCTR);
    }

    public static long count(MemorySegment header) {
        return LittleEndian.get64(header, NUMREC);
    }

    /**
     * Returns the subsystem that an entry describes, or empty for another subtype, an unsupported transport or a
     * malformed entry. A blank or wildcard TRADDR is replaced with the IP address or host name of {@code
     * discoveryAddress}.
     */
    public static Optional<VolumeUri> decode(MemorySegment entry, Subtype subtype, Address discoveryAddress) {
        int type = LittleEndian.get8(entry, TRTYPE);
        String host = StructFields.text(entry, TRADDR, TRADDR_LENGTH).strip();
        String port = StructFields.text(entry, TRSVCID, TRSVCID_LENGTH).strip();
        String nqn = StructFields.text(entry, SUBNQN, Nqn.FIELD_LENGTH).strip();
        if (LittleEndian.get8(entry, SUBTYPE) != subtype.code
                || (type != TRTYPE_RDMA && type != TRTYPE_TCP)
                || !Nqn.isValid(nqn)
                || !host.matches("[\\w.:%-]*")
                || !port.matches("\\d{1,5}")) {
            return Optional.empty();
        }
        Address.Scheme scheme = type == TRTYPE_RDMA ? Address.Scheme.NVME_RDMA : Address.Scheme.NVME_TCP;
        return Optional.of(new VolumeUri(
                new Address(scheme, host.matches("[0.:]*") ? discoveryAddress.host() : host, Integer.parseInt(port)),
                nqn,
                0));
    }

    private static void put(MemorySegment out, Entry entry, int adminDepth) {
        Address address = entry.address();
        LittleEndian.put8(out, TRTYPE, address.needsRdma() ? TRTYPE_RDMA : TRTYPE_TCP);
        LittleEndian.put8(out, ADRFAM, address.isIpv6() ? ADRFAM_IPV6 : ADRFAM_IPV4);
        LittleEndian.put8(out, SUBTYPE, entry.subtype().code);
        LittleEndian.put16(out, EFLAGS, entry.subtype().flags);
        LittleEndian.put8(out, TREQ, TREQ_FLOW_CONTROL_OPTIONAL | entry.tls().treq);
        LittleEndian.put16(out, PORTID, entry.portId());
        LittleEndian.put16(out, CNTLID, Connect.DYNAMIC_CNTLID);
        LittleEndian.put16(out, ASQSZ, adminDepth);
        StructFields.putAscii(out, TRSVCID, TRSVCID_LENGTH, Integer.toString(address.port()));
        StructFields.putText(out, SUBNQN, Nqn.FIELD_LENGTH, entry.subnqn());
        StructFields.putAscii(out, TRADDR, TRADDR_LENGTH, address.host());
        if (address.needsRdma()) {
            LittleEndian.put8(out, RDMA_QPTYPE, QPTYPE_CONNECTED);
            LittleEndian.put8(out, RDMA_PRTYPE, PRTYPE_UNSPECIFIED);
            LittleEndian.put8(out, RDMA_CMS, CMS_RDMA_IP);
        } else if (entry.tls() != Tls.NONE) {
            LittleEndian.put8(out, TCP_SECTYPE, SECTYPE_TLS_1_3);
        }
    }
}
