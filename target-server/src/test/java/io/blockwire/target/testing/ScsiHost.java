package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.config.Export;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * An iSCSI initiator (RFC 7143) that sends exactly the PDUs that a test gives it, over TCP or iSER. The test's thread
 * owns it, and runs the target's poll loop while waiting for a response.
 */
public abstract class ScsiHost extends ScsiInitiator {
    public static final String NAME = "iqn.2026-12.com.example:host";
    public static final int READS = 0xC0;
    public static final int WRITES = 0xA0;

    /** The CmdSN of the next command. It starts just below the point at which it wraps. */
    public int cmdSn = -3;

    public int maxCmdSn;
    /** The last Login Response that {@link #tryLogin} received. */
    public IscsiPdu loginResponse;

    private int nextTag = 100;
    private Integer statSn;

    ScsiHost(SteppedTarget target) {
        super(target);
    }

    /** Returns the result that a command's last PDU and its data make. */
    static Result resultOf(IscsiPdu last, byte[] data) {
        ByteBuffer sense =
                last.u8(3) == 2 ? last.segment().slice(2, last.segment().getShort(0)) : ByteBuffer.allocate(0);
        return Result.of(last.u8(3), (last.u8(1) & 2) != 0 ? -last.word(44) : last.word(44), data, sense);
    }

    /** Returns a host that is connected to listener number {@code port}, and has not logged in. */
    public static ScsiHost connectTo(SteppedTarget target, int port) {
        Address address = target.target.ports().get(port).address();
        InetSocketAddress remote = SocketAddresses.resolve(address);
        return address.needsRdma() ? new IserHost(target, remote) : new TcpScsiHost(target, remote);
    }

    /** Sends a PDU unchanged. */
    public abstract void write(IscsiPdu pdu);

    abstract IscsiPdu read();

    abstract List<String> transportKeys();

    /**
     * Sends a command with its unsolicited data, and returns its task tag. The rest of a write's data is transferred
     * when the target asks for it.
     */
    public abstract int start(IscsiPdu command, byte[] data);

    /** Waits for the one outstanding command to complete. */
    public abstract Result finish();

    /** Sends a PDU with a new task tag and the next CmdSN, and returns the tag. */
    public int send(IscsiPdu pdu) {
        write(pdu.set(16, ++nextTag).set(24, (pdu.u8(0) & 0x40) == 0 ? cmdSn++ : cmdSn));
        return nextTag;
    }

    /** Returns the next PDU from the target, and checks that StatSN advances by one with each status. */
    public IscsiPdu next() {
        IscsiPdu pdu = read();
        boolean ping = pdu.opcode() == 0x20 && pdu.word(16) == IscsiPdu.NO_TAG;
        if (pdu.opcode() != 0x31 && !ping && (pdu.opcode() != 0x25 || (pdu.u8(1) & 1) != 0)) {
            assertThat(pdu.word(24)).as("StatSN").isEqualTo(statSn == null ? pdu.word(24) : statSn + 1);
            statSn = pdu.word(24);
        }
        maxCmdSn = pdu.word(32);
        return pdu;
    }

    public IscsiPdu exchange(IscsiPdu pdu) {
        send(pdu);
        return next();
    }

    /**
     * Sends one Login Request that goes from the operational stage to the full feature phase, and returns the response.
     */
    public IscsiPdu tryLogin(int isid, String... pairs) {
        loginResponse = exchange(IscsiPdu.of(0x43, 0x87).set(8, isid).withKeys(pairs));
        return loginResponse;
    }

    /**
     * Logs in, and clears LUN 0's first unit attention. The burst lengths are Linux's, unless the login {@code keys}
     * override them.
     */
    public ScsiHost login(String name, String export, String... keys) {
        Map<String, String> pairs = new LinkedHashMap<>();
        Stream.of(
                        List.of("InitiatorName=" + name, "TargetName=" + Export.IQN_PREFIX + export),
                        List.of("MaxBurstLength=16776192", "FirstBurstLength=262144"),
                        transportKeys(),
                        List.of(keys))
                .flatMap(List::stream)
                .forEach(pair -> pairs.put(pair.substring(0, pair.indexOf('=')), pair));
        assertThat(tryLogin(0x8000_0001, pairs.values().toArray(String[]::new)).loginStatus())
                .isZero();
        assertThat(run(0, TEST_UNIT_READY).code()).isIn(0x06_2900, 0x05_2500);
        return this;
    }

    public ScsiHost login() {
        return login(NAME, "default");
    }

    @Override
    public Result run(int lun, String cdb) {
        start(IscsiPdu.command(lun, cdb, 0x80, 0), new byte[0]);
        return finish();
    }

    @Override
    public Result reading(int lun, String cdb, int expected) {
        start(IscsiPdu.command(lun, cdb, READS, expected), new byte[0]);
        return finish();
    }

    @Override
    public Result writing(int lun, String cdb, byte[] data) {
        start(IscsiPdu.command(lun, cdb, WRITES, data.length), data);
        return finish();
    }

    public static IscsiPdu taskManagement(int function, int lun, int tag) {
        return IscsiPdu.of(0x42, 0x80 | function).set(8, lun << 16).set(20, tag);
    }

    public static IscsiPdu ping(byte[] data) {
        return IscsiPdu.of(0x40, 0x80).set(20, IscsiPdu.NO_TAG).withData(data);
    }
}
