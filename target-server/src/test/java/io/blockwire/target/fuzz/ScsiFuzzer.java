package io.blockwire.target.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.target.config.Export;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TcpScsiHost;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The fuzz harness for the target's SCSI code. It acts as hosts that connect over iSCSI and iSER. An input is a
 * sequence of {@link FuzzStep}s, and the first byte of each selects an {@link Action}. It runs on one thread.
 */
public final class ScsiFuzzer {
    static final FuzzedTarget TARGET = new FuzzedTarget("iscsi", "iser");

    private static final int MAX_SESSIONS = 3;
    private static final int LUNS = 3;
    private static final int TCP = 0;
    private static final int ISER = 1;
    private static final int TO_OPERATIONAL = 0x81;
    private static final int TO_FULL_FEATURE = 0x87;

    /**
     * A placeholder for an NAA identifier, which a fuzz input cannot know. In a parameter list, this text and a LUN's
     * digit after it are replaced with that LUN's NAA.
     */
    private static final String NAA = "the NAA of LUN ";

    private static final Map<SteppedTarget, List<String>> NAAS = new HashMap<>();

    private final List<ScsiFuzzConnection> sessions = new ArrayList<>();
    private ScsiFuzzConnection session;
    private boolean batching;

    private enum Action {
        OPEN,
        COMMAND,
        PDU,
        BYTES,
        SWITCH,
        /** Toggles whether the harness waits after each step of the input until the target is idle. */
        TOGGLE_BATCHING,
        IGNORE_R2TS,
        WAIT,
        CLOSE
    }

    /** How far the harness logs in a new connection before the input's own steps take over. */
    private enum InitialState {
        CONNECTED,
        NORMAL,
        DISCOVERY,
        WITH_SECRET
    }

    private ScsiFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(
                data,
                steps -> TARGET.runInput(() -> {
                    if (!NAAS.containsKey(TARGET.target())) {
                        NAAS.clear();
                        NAAS.put(TARGET.target(), askForNaas());
                    }
                    steps.forEach(new ScsiFuzzer()::runStep);
                }));
    }

    private static List<String> askForNaas() {
        try (ScsiHost host = ScsiHost.connectTo(TARGET.target(), 0).login()) {
            return IntStream.range(0, LUNS)
                    .mapToObj(lun -> new String(
                            host.reading(lun, "12 01 83 0100 00", 256)
                                    .goodData()
                                    .array(),
                            ISO_8859_1))
                    .map(page -> page.substring(page.indexOf("\1\3\0\20") + 4).substring(0, 16))
                    .toList();
        }
    }

    private void runStep(FuzzStep step) {
        Action action = step.oneOf(Action.values());
        switch (session == null ? Action.OPEN : action) {
            case OPEN -> open(step.u8(), step.oneOf(InitialState.values()), step);
            case COMMAND -> command(step);
            case PDU -> pdu(step.u8(), step);
            case BYTES -> session.write(step.rest());
            case SWITCH -> session = sessions.get(step.u8() % sessions.size());
            case TOGGLE_BATCHING -> batching = !batching;
            case IGNORE_R2TS -> session.answersR2ts = !session.answersR2ts;
            case WAIT -> TARGET.advance(Duration.ofMillis(200L * step.u8()));
            case CLOSE -> {
                TARGET.remove(session);
                sessions.remove(session);
                session = sessions.isEmpty() ? null : sessions.getLast();
            }
        }
        if (!batching) {
            TARGET.settle();
        }
    }

    /**
     * Opens a session. Bit 0 of {@code transport} selects iSER, and the next two bits are the ISID. The rest of the
     * step is login keys, except in the state CONNECTED, where it is iSER's private data.
     */
    private void open(int transport, InitialState state, FuzzStep step) {
        if (sessions.size() == MAX_SESSIONS) {
            return;
        }
        session = new ScsiFuzzConnection(
                TARGET,
                (transport & ISER) == 0
                        ? null
                        : state == InitialState.CONNECTED ? step.rest() : FuzzStep.hex("c0000000"));
        sessions.add(session);
        TARGET.add(session);
        int isid = transport >> 1 & 3;
        String keys = session.isIser() ? "RDMAExtensions=Yes\0" : "";
        String target = "\0TargetName=" + Export.DEFAULT_IQN + "\0";
        switch (state) {
            case CONNECTED -> {}
            case NORMAL -> login(TO_FULL_FEATURE, isid, "InitiatorName=" + ScsiHost.NAME + target, keys, step.rest());
            case DISCOVERY ->
                login(
                        TO_FULL_FEATURE,
                        isid,
                        "InitiatorName=" + ScsiHost.NAME + "\0SessionType=Discovery\0",
                        keys,
                        step.rest());
            case WITH_SECRET -> {
                login(
                        TO_OPERATIONAL,
                        isid,
                        "InitiatorName=" + FuzzedTarget.IQN_WITH_SECRET + target,
                        "AuthMethod=CHAP\0");
                login(TO_OPERATIONAL, isid, "CHAP_A=5\0");
                login(TO_OPERATIONAL, isid, step.u8() % 2 == 0 ? chapResponse() : "", step.rest());
                login(TO_FULL_FEATURE, isid, keys);
            }
        }
        for (int lun = 0; lun < LUNS && state == InitialState.NORMAL; lun++) { // clears the unit attentions
            session.send(session.numbered(IscsiPdu.command(lun, ScsiHost.TEST_UNIT_READY, 0x80, 0)));
        }
    }

    private void login(int flags, int isid, Object... text) {
        session.send(session.numbered(IscsiPdu.of(0x43, flags).set(8, isid).withData(FuzzStep.of(text))));
        TARGET.settle();
    }

    private String chapResponse() {
        byte[] hashInput = FuzzStep.of(
                Integer.valueOf(session.loginKeys.getOrDefault("CHAP_I", "0")),
                Secrets.HOST,
                FuzzStep.hex(session.loginKeys.getOrDefault("CHAP_C", "0x").substring(2)));
        return "CHAP_R=0x"
                + HexFormat.of()
                        .formatHex(TargetFixture.call(() -> MessageDigest.getInstance("MD5"))
                                .digest(hashInput)) + "\0";
    }

    /**
     * Sends a SCSI command. The fuzz step's bytes give a LUN, flags, the expected length, whether data is immediate,
     * the CDB and the data.
     */
    private void command(FuzzStep step) {
        IscsiPdu pdu = IscsiPdu.of(0x01, 0).set(8, step.u8() << 16);
        pdu.header().put(1, step.take(1)).put(20, step.take(4));
        boolean immediate = step.u8() % 2 == 1;
        pdu.header().put(32, step.take(16));
        String list = new String(step.rest(), ISO_8859_1);
        for (int lun = 0; lun < LUNS; lun++) {
            list = list.replace(NAA + lun, NAAS.get(TARGET.target()).get(lun));
        }
        byte[] data = list.getBytes(ISO_8859_1);
        session.setWriteData(data);
        int sent = immediate && (pdu.u8(1) & 0x20) != 0 ? Math.clamp(pdu.word(20), 0, data.length) : 0;
        session.send(session.numbered(pdu.withData(Arrays.copyOf(data, sent))));
    }

    /**
     * Sends the fuzz step's bytes as a PDU. Bit 0 of {@code kept} keeps the header's own lengths, and bit 1 keeps its
     * task tag and CmdSN. Otherwise the harness fills in valid values.
     */
    private void pdu(int kept, FuzzStep step) {
        IscsiPdu pdu = new IscsiPdu(ByteBuffer.wrap(step.take(48)), ByteBuffer.wrap(step.rest()));
        IscsiPdu sized = (kept & 1) == 0 ? pdu.withData(pdu.data()) : pdu;
        session.send((kept & 2) == 0 ? session.numbered(sized) : sized);
    }

    public static List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        for (int transport : new int[] {TCP, ISER}) {
            byte[] normal = FuzzStep.of(Action.OPEN, transport, InitialState.NORMAL);
            commands().forEach(commands -> seeds.add(FuzzStep.join(normal, commands)));
            seeds.add(FuzzStep.join(normal, reservations(transport)));
            seeds.addAll(sessions(transport));
        }
        seeds.add(FuzzStep.join(
                FuzzStep.of(
                        Action.OPEN,
                        TCP,
                        InitialState.NORMAL,
                        "InitialR2T=No\0HeaderDigest=CRC32C\0DataDigest=CRC32C\0"),
                FuzzStep.of(Action.IGNORE_R2TS),
                command(0, 0x21, 1024, "2a00 00000000 00 0002", ""),
                pdu(2, TcpScsiHost.dataOut(5, IscsiPdu.NO_TAG, 0, 0, new byte[512], true)),
                pdu(0, ScsiHost.taskManagement(1, 0, 5)),
                FuzzStep.of(Action.WAIT, 200),
                FuzzStep.of(Action.CLOSE)));
        seeds.add(FuzzStep.join(
                FuzzStep.of(Action.OPEN, ISER, InitialState.NORMAL),
                FuzzStep.of(Action.BYTES, FuzzStep.hex("20 aa 0010"), new byte[24]),
                FuzzStep.of(
                        Action.BYTES,
                        0x10,
                        new byte[27],
                        ScsiHost.ping(new byte[0]).header().array())));
        return seeds;
    }

    private static byte[] pdu(int kept, IscsiPdu pdu) {
        return FuzzStep.of(Action.PDU, kept, pdu.header().array(), pdu.data());
    }

    private static byte[] command(int lun, int flags, int expected, String cdb, Object data) {
        byte[] length = ByteBuffer.allocate(4).putInt(expected).array();
        return FuzzStep.of(Action.COMMAND, lun, flags, length, 1, Arrays.copyOf(FuzzStep.hex(cdb), 16), data);
    }

    private static byte[] reading(String... cdbs) {
        return FuzzStep.join(
                Stream.of(cdbs).map(cdb -> command(0, 0xC1, 1024, cdb, "")).toArray(byte[][]::new));
    }

    private static byte[] writing(String cdb, byte[] list) {
        return command(0, 0xA1, list.length, cdb, list);
    }

    private static List<byte[]> sessions(int transport) {
        String keys = "HeaderDigest=CRC32C,None\0DataDigest=None\0MaxBurstLength=0x10000\0FirstBurstLength=512\0"
                + "ImmediateData=No\0MaxRecvDataSegmentLength=512\0MaxOutstandingR2T=4\0DefaultTime2Wait=2\0"
                + "ErrorRecoveryLevel=2\0DataPDUInOrder=No\0MaxConnections=2\0InitiatorAlias=a\0X-a=b\0IFMarker=No\0"
                + "TargetRecvDataSegmentLength=8192\0InitiatorRecvDataSegmentLength=512\0iSERHelloRequired=Yes\0";
        IscsiPdu targets = IscsiPdu.of(0x04, 0x80).set(20, IscsiPdu.NO_TAG).withKeys("SendTargets=All");
        return List.of(
                FuzzStep.join(
                        FuzzStep.of(Action.OPEN, transport, InitialState.NORMAL, keys),
                        reading("28 00 00000000 00 0002")),
                FuzzStep.join(
                        FuzzStep.of(Action.OPEN, transport, InitialState.DISCOVERY),
                        pdu(0, targets),
                        pdu(0, IscsiPdu.of(0x46, 0x80))),
                FuzzStep.join(
                        FuzzStep.of(
                                Action.OPEN,
                                transport,
                                InitialState.WITH_SECRET,
                                0,
                                "CHAP_N=a\0CHAP_I=0x2a\0CHAP_C=0bAQIDBA==\0"),
                        reading("00")),
                FuzzStep.join(
                        FuzzStep.of(Action.OPEN, transport, InitialState.CONNECTED, FuzzStep.hex("c0000000")),
                        pdu(0, IscsiPdu.of(0x43, 0x40).withKeys("InitiatorName=" + FuzzedTarget.IQN_WITH_SECRET)),
                        pdu(
                                0,
                                IscsiPdu.of(0x43, 0x81)
                                        .withKeys("TargetName=" + Export.DEFAULT_IQN, "AuthMethod=CHAP,None")),
                        pdu(0, IscsiPdu.of(0x43, 0x00).withKeys("CHAP_A=8,7,6")),
                        pdu(0, IscsiPdu.of(0x43, 0x81).withKeys("CHAP_N=a", "CHAP_R=0x0102"))),
                FuzzStep.join(
                        FuzzStep.of(Action.OPEN, transport, InitialState.NORMAL),
                        FuzzStep.of(Action.TOGGLE_BATCHING),
                        pdu(0, ScsiHost.ping(FuzzStep.of("hello"))),
                        command(1, 0xA2, 65536, "2a 00 00000000 00 0010", ""),
                        pdu(0, ScsiHost.taskManagement(5, 1, IscsiPdu.NO_TAG)),
                        pdu(0, ScsiHost.taskManagement(1, 1, 6)),
                        pdu(0, ScsiHost.taskManagement(2, 0, IscsiPdu.NO_TAG)),
                        pdu(0, ScsiHost.taskManagement(6, 0, IscsiPdu.NO_TAG)),
                        pdu(0, targets)));
    }

    private static List<byte[]> commands() {
        String volume = "e4000000 01030010";
        byte[] copy = FuzzStep.of(
                FuzzStep.hex("01000040 00000000 0000001c 00000000" + volume),
                NAA + 0,
                FuzzStep.hex("00000000 00000200" + volume),
                NAA + 1,
                FuzzStep.hex("00000000 00001000 02000018 00000001 00000008 0000000000000000 0000000000000008"));
        return List.of(
                reading("12 00 00 00ff", "12 01 83 00ff", "12 01 b0 00ff", "03 00 0000 ff", "a0 00 00 000000 00000400"),
                reading("1a 00 3f 00 ff", "5a 10 4a 00 000000 0400", "25", "9e 10 0000000000000000 00000020"),
                reading(
                        "a3 0c 80 00 0000 00000400",
                        "a3 0c 02 9e 0010 00000400",
                        "a3 0a 00000000 00000400",
                        "a3 0d 00 000000 00000010"),
                reading(
                        "08 000001 02",
                        "88 00 0000000000000001 00000002",
                        "9e 12 0000000000000000 00000018",
                        "37 00 00 00000000 0010"),
                reading("35", "2f 00 00000000 00 0004", "34 00 00000000 00 0004", "1b 00 00 00 01", "16", "17"),
                FuzzStep.join(
                        command(0, 0xA1, 40960, "8a 08 0000000000000008 00000050", "data"),
                        command(0, 0xA1, 1024, "89 00 0000000000000100 00000001", ""),
                        command(0, 0xA1, 512, "8b 00 0000000000000008 00000001", "or"),
                        command(0, 0xA1, 512, "2e 02 00000008 00 0001", "")),
                FuzzStep.join(
                        command(0, 0xA1, 512, "93 00 0000000000000008 00000020", "same"),
                        writing(
                                "42 00 00000000 00 0018",
                                FuzzStep.hex("0016 0010 00000000 0000000000000008 00000010 00000000"))),
                FuzzStep.join(
                        writing(
                                "15 10 0000 18",
                                FuzzStep.hex("00000008 00001000 00000200 0a0a 2410 0040 0000 ffff 0000")),
                        writing(
                                "55 10 0000000000 0014",
                                FuzzStep.hex("0000000000000000 0a0a 2010 0040 0000 ffff 0000"))),
                FuzzStep.join(
                        writing("83 00 0000000000000000 0000006c", copy),
                        reading("84 00 01 00000000000000 00000400", "84 03")));
    }

    /** Returns input steps in which a second session preempts the first session's reservation. */
    private static byte[] reservations(int transport) {
        return FuzzStep.join(
                reserveOut("06 00", 0, 1),
                reserveOut("01 01", 1, 0),
                reading("5e 03 0000000000 0400", "5e 01 0000000000 0400"),
                FuzzStep.of(Action.OPEN, transport | 2, InitialState.NORMAL),
                reserveOut("00 00", 0, 2),
                reserveOut("05 07", 2, 1),
                reserveOut("03 00", 2, 0));
    }

    private static byte[] reserveOut(String action, long key, long otherKey) {
        return writing(
                "5f" + action + "0000 00000018",
                ByteBuffer.allocate(24).putLong(key).putLong(otherKey).array());
    }
}
