package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.scsi.ScsiCommand;
import io.blockwire.target.scsi.ScsiTask;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.scsi.Lun;
import org.jspecify.annotations.Nullable;

/**
 * An iSCSI task (RFC 7143, "Request/Response Summary"): one request PDU from the host, until it has been answered. It
 * is either a SCSI command or a {@link ControlPdu}. It is part of one TCP or iSER request, and belongs to the session's
 * poller.
 */
final class IscsiTask implements ScsiTask.TransportCallbacks {
    /** The transport's request object, for TCP or iSER, that carries a task. */
    interface Owner extends Command.Owner {
        /**
         * Passes the request to its connection for processing. Even a dropped task goes through this, so that it is
         * released.
         */
        void admit();

        /** Whether the transport can move the data of a command with these flags and this expected transfer length. */
        default boolean canMove(int flags, long expected) {
            return true;
        }
    }

    final ScsiTask scsiTask;
    final ScsiCommand scsi;
    final ControlPdu pdu;

    private @Nullable IscsiSession session;
    private final Owner owner;
    private final Segment unsolicited = new Segment();
    private long header;
    private long page;
    private int tag;
    private int lun;
    private long arrival;
    private boolean isScsi;
    private boolean inWindow;
    private int received;

    /** Whether the host has announced unsolicited Data-Out PDUs that have not all arrived. */
    private boolean awaitsData;

    private boolean lostData;

    /** The R2TSN or DataSN of the next R2T or Data-In PDU. */
    private int sequence;

    IscsiTask(Owner owner) {
        this.owner = owner;
        scsiTask = new ScsiTask(owner, this);
        scsi = scsiTask.command();
        pdu = new ControlPdu(owner, this);
    }

    /** Sets the session that the task's next PDUs belong to. */
    void assignTo(IscsiSession user) {
        session = user;
    }

    IscsiSession session() {
        return requireNonNull(session);
    }

    Command command() {
        return isScsi ? scsi : pdu;
    }

    boolean isScsi() {
        return isScsi;
    }

    /** Records that the task occupies a place in the {@link CmdSnWindow}. */
    void enterWindow() {
        inWindow = true;
    }

    /** Records that the task no longer occupies a place in the {@link CmdSnWindow}, and returns whether it had one. */
    boolean leaveWindow() {
        boolean wasInWindow = inWindow;
        inWindow = false;
        return wasInWindow;
    }

    /**
     * Sets the addresses of the task's Basic Header Segment, and of its data buffer (its page): {@link
     * Limits#FIRST_BURST} bytes for unsolicited data.
     */
    void setBuffers(long headerAddress, long pageAddress) {
        header = headerAddress;
        page = pageAddress;
    }

    long header() {
        return header;
    }

    long page() {
        return page;
    }

    /** Returns the first {@code length} bytes of the task's unsolicited data buffer, as a one-element buffer chain. */
    Segment pageOf(int length) {
        return unsolicited.set(page, length, null);
    }

    /** Begins a new PDU, which brings {@code bytes} of immediate data. */
    void onImmediateData(int bytes) {
        received = bytes;
        lostData = false;
    }

    /** Counts a Data-Out PDU. A PDU that is not {@code inSequence} shows that an earlier PDU was lost. */
    void onDataOut(int bytes, boolean inSequence) {
        received += bytes;
        lostData |= !inSequence;
    }

    /** Returns how many bytes of data the host has sent for the task so far. */
    int received() {
        return received;
    }

    boolean hasLostData() {
        return lostData;
    }

    /** Reads the tag and LUN of a new PDU. {@code number} is its position in the session's order of arrival. */
    void onArrival(long number) {
        arrival = number;
        tag = word(Bhs.TASK_TAG);
        lun = Lun.decode(BigEndian.get64(Memory.ALL, header + Bhs.LUN));
        sequence = 0;
        isScsi = false;
    }

    /** Returns the Initiator Task Tag. */
    int tag() {
        return tag;
    }

    int lun() {
        return lun;
    }

    /** Returns the task's position in the order in which the session's PDUs arrived. */
    long arrival() {
        return arrival;
    }

    int flags() {
        return Bhs.flags(Memory.ALL, header);
    }

    /** Returns the 32-bit field at this offset of the task's header. */
    int word(int offset) {
        return BigEndian.get32(Memory.ALL, header + offset);
    }

    long expectedLength() {
        return Integer.toUnsignedLong(word(Bhs.EXPECTED_LENGTH));
    }

    /** Returns the number of R2T or Data-In PDUs that have been sent for the task. */
    int sequenceCount() {
        return sequence;
    }

    int nextSequenceNumber() {
        return sequence++;
    }

    /** Makes the task a SCSI command. {@code dataFollows} says whether the host will send unsolicited Data-Out PDUs. */
    void beginCommand(boolean dataFollows) {
        isScsi = true;
        awaitsData = dataFollows;
    }

    @Override
    public boolean awaitsData() {
        return awaitsData;
    }

    void onUnsolicitedDataComplete() {
        awaitsData = false;
    }

    /**
     * Validates the SCSI command, and passes it to the connection. A write whose data has all arrived unsolicited
     * executes from the task's own buffer, and needs no pool buffers.
     */
    @Override
    public void start(boolean aborted) {
        int flags = flags();
        long expected = expectedLength();
        Command.Direction direction = !owner.canMove(flags, expected)
                ? null
                : switch (flags & (Bhs.READS | Bhs.WRITES)) {
                    case 0 -> Command.Direction.NONE;
                    case Bhs.READS -> Command.Direction.TO_HOST;
                    case Bhs.WRITES -> Command.Direction.FROM_HOST;
                    default -> null;
                };
        scsi.prepare(session().nexusConnection(), header + Bhs.CDB, direction, expected);
        if (aborted && !scsi.failed()) {
            scsi.abort();
        } else if (lostData && !scsi.failed()) {
            scsi.failForLostData();
        }
        if (scsi.isFromHost() && received >= scsi.roundBytes() && scsi.length() <= Limits.FIRST_BURST) {
            scsi.attach(pageOf(scsi.length()));
        }
        owner.admit();
    }

    /** Whether the SCSI command is a TEST UNIT READY, whose opcode is 0, with no data to follow. */
    boolean isTestUnitReady() {
        return LittleEndian.get8(Memory.ALL, header + Bhs.CDB) == 0 && expectedLength() == 0;
    }

    /** Answers the SCSI command with TASK SET FULL or BUSY, which ask the host to send it again later. */
    void refuse(int status) {
        beginCommand(false);
        scsi.prepareRefused(session().nexusConnection(), header + Bhs.CDB, expectedLength(), status);
        owner.admit();
    }

    /** Passes the task to the connection as a {@link ControlPdu}. The caller has already set up the reply. */
    void startControlPdu() {
        isScsi = false;
        owner.admit();
    }

    /** Uses the task to send a NOP-In that asks the host to answer with a NOP-Out. */
    void startPing() {
        tag = Bhs.NO_TAG;
        pdu.ping();
        startControlPdu();
    }

    @Override
    public void drop() {
        awaitsData = false;
        pdu.begin(ControlPdu.NO_REPLY);
        startControlPdu();
    }

    /**
     * Copies the unsolicited data to the start of the command's data buffers, and returns the bytes copied. In the
     * later parts (rounds) of a long write it copies nothing.
     */
    int copyUnsolicitedData() {
        int bytes = scsi.bufferOffset() == 0 ? Math.min(received, scsi.roundBytes()) : 0;
        Memory.copy(page, requireNonNull(scsi.data()).address(), bytes);
        return bytes;
    }

    /**
     * Returns the bytes of read data to send in the current part (round) of the transfer, or 0 if the task is not a
     * read.
     */
    int bytesToHost() {
        return isScsi && scsi.isToHost() ? scsi.roundBytes() : 0;
    }

    /** Returns the address of the response's data segment, once the response has been built. */
    long replyData() {
        return isScsi ? page : pdu.replyData();
    }

    /** Lets an ended task's session be collected. */
    void forgetSession() {
        session = null;
        scsi.forgetNexus();
    }
}
