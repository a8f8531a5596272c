package io.blockwire.target.scsi;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.command.Audience;
import io.blockwire.target.command.Command;
import io.blockwire.target.command.Link;
import io.blockwire.target.command.Port;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.scsi.Sense;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One initiator port's session with an export, through one listener. */
public final class Nexus {
    private static final String PREFIX = "iscsi:";
    private static final String VIA = " via ";

    final ScsiService service;
    final ScsiTarget target;
    final Link link;
    final Port port;
    final int poller;
    final String initiator;
    /** What reservations know it by. It stays the same when the host logs in again, or we restart. */
    final String registrant;

    final Attentions attentions = new Attentions();

    // The control plane's.
    /** The volumes that it has tried to RESERVE. */
    final Set<Volume> reserved = new HashSet<>();
    /** By their list identifiers. */
    final Map<Integer, CopyJob> copies = new HashMap<>();

    boolean ended;
    /** What each LUN was when it was taken from this host. */
    private final Map<Integer, UUID> departed = new HashMap<>();
    /** By LUN. Replaced as a whole. */
    private volatile @Nullable LogicalUnit[] units = {};

    // The poller's. Commands go to the control plane one at a time, so that a deep queue cannot flood its mailbox.
    private final Fifo<Command> controls = new Fifo<>();
    private boolean controlling;

    Nexus(ScsiService service, ScsiTarget target, Link link, String initiator, long isid) {
        this.service = service;
        this.target = target;
        this.link = link;
        this.initiator = initiator;
        port = link.port();
        poller = link.poller();
        registrant = registrant(initiator, isid, port);
        show(target.units());
        attentions.setLunsChanged(false);
        visibleUnits().forEach(unit -> attentions.raise(unit.lun, Sense.POWER_ON_OR_RESET));
    }

    static String registrant(String initiator, long isid, Port port) {
        return PREFIX + initiator + ",i,0x" + HexFormat.of().toHexDigits(isid, 12) + VIA + port.configured();
    }

    /** The name of a registrant's initiator port. Empty for an NVMe host. */
    static Optional<String> initiatorPortOf(String registrant) {
        return registrant.startsWith(PREFIX)
                ? Optional.of(registrant.substring(PREFIX.length(), registrant.lastIndexOf(VIA)))
                : Optional.empty();
    }

    static boolean isThrough(String registrant, Port port) {
        return registrant.endsWith(VIA + port.configured());
    }

    /** Any thread may ask. */
    @Nullable
    LogicalUnit unit(int lun) {
        @Nullable LogicalUnit[] all = units;
        return lun >= 0 && lun < all.length ? all[lun] : null;
    }

    public boolean hasUnit(int lun) {
        return unit(lun) != null;
    }

    /** In rising order. */
    List<LogicalUnit> visibleUnits() {
        return Stream.of(units).flatMap(Stream::ofNullable).toList();
    }

    /**
     * Takes on the export's units. Another volume under a LUN that this host has known stays hidden until it logs in
     * again: Linux does not notice such a change, and would send the new volume the old one's writes.
     */
    void show(List<LogicalUnit> offered) {
        List<LogicalUnit> before = visibleUnits();
        before.forEach(unit -> departed.put(unit.lun, unit.identity));
        @Nullable LogicalUnit[] next = new LogicalUnit[offered.isEmpty() ? 0 : offered.getLast().lun + 1];
        for (LogicalUnit unit : offered) {
            if (departed.remove(unit.lun, unit.identity) || !departed.containsKey(unit.lun)) {
                next[unit.lun] = unit;
            }
        }
        units = next;
        if (!visibleUnits().equals(before)) {
            attentions.setLunsChanged(true);
        }
    }

    /** Its commands for a LUN, or with {@link Lun#NONE} for all. */
    Audience.Selection select(int lun) {
        return new Audience.Selection(
                link, command -> command instanceof ScsiCommand scsi && (lun == Lun.NONE || scsi.lun == lun));
    }

    void startControl(ScsiCommand command) {
        if (controlling) {
            controls.add(command);
        } else {
            controlling = true;
            command.sendToControlPlane();
        }
    }

    /** False unless it still waited its turn. */
    boolean withdrawControl(ScsiCommand command) {
        return controls.remove(command);
    }

    void onControlDone() {
        controlling = false;
        if (controls.poll() instanceof ScsiCommand next) {
            startControl(next);
        }
    }

    @Override
    public String toString() {
        return "the session of " + initiator + " with " + target.export.iqn();
    }
}
