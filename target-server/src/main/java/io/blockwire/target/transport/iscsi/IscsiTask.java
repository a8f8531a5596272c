package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.scsi.Nexus;
import io.blockwire.target.scsi.ScsiCommand;
import io.blockwire.target.transport.Request;
import io.blockwire.wire.Be;
import io.blockwire.wire.iscsi.Bhs;

/** A PDU from the host, until it has been answered: a SCSI command, or an {@link ControlPdu}. */
@SuppressWarnings("this-escape") // its commands only keep the reference
public abstract class IscsiTask extends Request {
    public final ScsiCommand scsi = new ScsiCommand(this);
    /** Where its header lies, and the {@link Limits#FIRST_BURST} bytes for the data that it brings unasked. */
    public long header;

    public long page;
    /** How much of the host's buffer has come. */
    public int received;
    /** Whether more will come unasked, before it can start. */
    public boolean awaitsData;
    /** Whether a PDU of its data was missing, by the numbers of the rest. */
    public boolean lostData;
    /** The R2Ts or Data-In PDUs that it has sent. */
    public int sequence;

    final ControlPdu pdu;
    int tag;
    int lun;
    /** Its place in the order of arrival. */
    long arrival;

    boolean isScsi;
    /** Whether it holds a place in the command window. */
    boolean inWindow;
    /** Whether it is a command that task management can still abort. */
    boolean open;

    boolean aborted;
    boolean running;
    boolean ordered;

    /** Whether another host has aborted it before it could start. */
    boolean doomed;

    private final Segment unsolicited = new Segment();

    protected IscsiTask(IscsiSession session) {
        pdu = new ControlPdu(this, session);
    }

    @Override
    public final Command command() {
        return isScsi ? scsi : pdu;
    }

    /** The initiator's tag for it. */
    public final int tag() {
        return tag;
    }

    public final boolean isScsi() {
        return isScsi;
    }

    /** Whether the link can move the data of a command with these flags, which expects that many bytes. */
    protected boolean canMove(int flags, long expected) {
        return true;
    }

    /** Its page, as a chain of that length. */
    public final Segment pageOf(int length) {
        return unsolicited.set(page, length, null);
    }

    public final long expectedLength() {
        return Integer.toUnsignedLong(Be.get32(Memory.ALL, header + Bhs.EXPECTED_LENGTH));
    }

    final int flags() {
        return Bhs.flags(Memory.ALL, header);
    }

    final int word(int offset) {
        return Be.get32(Memory.ALL, header + offset);
    }

    final void prepare(Nexus nexus) {
        int flags = flags();
        long expected = expectedLength();
        Command.Direction way = !canMove(flags, expected)
                ? null
                : switch (flags & (Bhs.READS | Bhs.WRITES)) {
                    case 0 -> Command.Direction.NONE;
                    case Bhs.READS -> Command.Direction.TO_HOST;
                    case Bhs.WRITES -> Command.Direction.FROM_HOST;
                    default -> null;
                };
        scsi.prepare(nexus, header + Bhs.CDB, way, expected);
        if (doomed && !scsi.failed()) {
            scsi.abort();
        } else if (lostData && !scsi.failed()) {
            scsi.failData();
        }
        boolean whole = scsi.direction() == Command.Direction.FROM_HOST && received >= scsi.transfer();
        if (whole && scsi.length() <= Limits.FIRST_BURST) {
            scsi.attach(pageOf(scsi.length()));
        }
    }

    /** Copies what came unasked to the start of the round's chain, and returns how much that was. */
    public final int copyUnsolicitedData() {
        int bytes = scsi.offset() == 0 ? Math.min(received, scsi.transfer()) : 0;
        Memory.copy(page, requireNonNull(scsi.data()).address(), bytes);
        return bytes;
    }

    /** The bytes of this round that go to the host. */
    public final int bytesToHost() {
        return isScsi && scsi.direction() == Command.Direction.TO_HOST ? scsi.transfer() : 0;
    }

    /** Where the data of its response lies, once that has been built. */
    public final long replyData() {
        return isScsi ? page : pdu.data;
    }
}
