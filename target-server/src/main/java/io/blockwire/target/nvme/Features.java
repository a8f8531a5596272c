package io.blockwire.target.nvme;

import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.Feature;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvme.SupportLogs;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The Get Features and Set Features commands (NVMe 1.4, "Get Features command" and "Set Features command"). No feature
 * can be saved, so a host can select only current values. It runs on the conductor (control-plane) thread.
 */
final class Features {
    private final Capabilities capabilities;

    Features(Capabilities capabilities) {
        this.capabilities = capabilities;
    }

    CommandReply get(NvmeCommand command, Controller controller) {
        int fid = Feature.fid(command.sqe());
        int value = Feature.value(command.sqe());
        if (Feature.sel(command.sqe()) != Feature.SEL_CURRENT || !isSupported(fid, controller)) {
            return CommandReply.error(Status.INVALID_FIELD);
        }
        return switch (fid) {
            case Feature.NUMBER_OF_QUEUES -> queueCounts(controller.queueGrant.peek(capabilities.ioQueues()));
            case Feature.KEEP_ALIVE_TIMER -> CommandReply.value(Math.min(controller.katoMs(), Feature.KATO_MAX));
            case Feature.VOLATILE_WRITE_CACHE -> CommandReply.value(Feature.WCE);
            case Feature.ASYNC_EVENT_CONFIGURATION ->
                CommandReply.value(Integer.toUnsignedLong(controller.events.enabled()));
            case Feature.RESERVATION_NOTIFICATION_MASK, Feature.RESERVATION_PERSISTENCE ->
                ReservationFeatures.get(fid, command.nsid(), controller);
            case Feature.TEMPERATURE_THRESHOLD ->
                CommandReply.value((value & Feature.THSEL_UNDER) != 0 ? 0 : LogPages.WARNING_KELVIN);
            case Feature.HOST_IDENTIFIER ->
                (value & Feature.EXHID) == 0 ? CommandReply.error(Status.INVALID_FIELD) : hostId(controller);
            default -> CommandReply.value(Integer.toUnsignedLong(controller.storedFeatures.get(fid, command.nsid())));
        };
    }

    void set(NvmeCommand command, Controller controller) {
        CommandReply reply = apply(command, controller);
        if (reply != null) {
            command.finish(reply);
        }
    }

    /**
     * Sets a feature, and returns the reply. Returns null if the command will be finished later, as it is for
     * Reservation Persistence, whose change must first be made durable.
     */
    private @Nullable CommandReply apply(NvmeCommand command, Controller controller) {
        int fid = Feature.fid(command.sqe());
        int value = Feature.value(command.sqe());
        if (!isSupported(fid, controller) || (fid == Feature.POWER_MANAGEMENT && (value & Feature.PS_MASK) != 0)) {
            return CommandReply.error(Status.INVALID_FIELD);
        } else if (Feature.sv(command.sqe())) {
            return CommandReply.error(Status.FEATURE_NOT_SAVEABLE);
        } else if (fid == Feature.HOST_IDENTIFIER) {
            return CommandReply.error(Status.COMMAND_SEQUENCE_ERROR); // on fabrics, only Connect sets it
        } else if (command.length() != 0) {
            return CommandReply.error(Status.DATA_SGL_LENGTH_INVALID);
        }
        return switch (fid) {
            case Feature.NUMBER_OF_QUEUES -> setQueueCounts(value, controller);
            case Feature.ERROR_RECOVERY -> setErrorRecovery(value, command.nsid(), controller);
            case Feature.IO_COMMAND_SET_PROFILE ->
                (value & Feature.IOCSCI_MASK) == 0
                        ? CommandReply.OK
                        : CommandReply.error(Status.COMMAND_SET_COMBINATION_REJECTED);
            case Feature.VOLATILE_WRITE_CACHE ->
                (value & Feature.WCE) != 0 ? CommandReply.OK : CommandReply.error(Status.FEATURE_NOT_CHANGEABLE);
            case Feature.TEMPERATURE_THRESHOLD ->
                CommandReply.error(Status.FEATURE_NOT_CHANGEABLE); // there is no sensor
            case Feature.RESERVATION_NOTIFICATION_MASK, Feature.RESERVATION_PERSISTENCE ->
                ReservationFeatures.set(fid, command, controller);
            case Feature.ASYNC_EVENT_CONFIGURATION -> {
                controller.events.enable(value);
                yield CommandReply.OK;
            }
            case Feature.KEEP_ALIVE_TIMER -> {
                controller.setKato(Integer.toUnsignedLong(value));
                yield CommandReply.OK;
            }
            default -> {
                controller.storedFeatures.set(fid, StoredFeatures.ALL, value);
                yield CommandReply.OK;
            }
        };
    }

    private static boolean isSupported(int fid, Controller controller) {
        return effectsOf(fid, controller) != 0;
    }

    /**
     * Returns a feature's entry in the Feature Identifiers Supported and Effects log, which is 0 if it is not
     * supported.
     */
    static int effectsOf(int fid, Controller controller) {
        boolean io = !controller.subsystem.isDiscovery();
        int scope = switch (fid) {
            case Feature.ASYNC_EVENT_CONFIGURATION, Feature.KEEP_ALIVE_TIMER -> SupportLogs.CONTROLLER_SCOPE;
            case Feature.ARBITRATION,
                    Feature.POWER_MANAGEMENT,
                    Feature.TEMPERATURE_THRESHOLD,
                    Feature.VOLATILE_WRITE_CACHE,
                    Feature.NUMBER_OF_QUEUES,
                    Feature.WRITE_ATOMICITY,
                    Feature.IO_COMMAND_SET_PROFILE,
                    Feature.HOST_IDENTIFIER -> io ? SupportLogs.CONTROLLER_SCOPE : 0;
            case Feature.ERROR_RECOVERY, Feature.RESERVATION_NOTIFICATION_MASK, Feature.RESERVATION_PERSISTENCE ->
                io ? SupportLogs.NAMESPACE_SCOPE : 0;
            default -> 0;
        };
        return scope == 0 ? 0 : SupportLogs.SUPPORTED | scope;
    }

    /**
     * Stores the Error Recovery feature for one namespace, or for all if the NSID is 0 or FFFFFFFFh. It has no effect,
     * because the target itself never retries.
     */
    private static CommandReply setErrorRecovery(int value, int nsid, Controller controller) {
        boolean all = nsid == 0 || nsid == Sqe.ALL_NAMESPACES;
        if (!all && controller.namespace(nsid) == null) {
            return CommandReply.error(Subsystem.statusForUnknownNsid(nsid));
        } else if ((value & Feature.DULBE) != 0) {
            return CommandReply.error(Status.INVALID_FIELD);
        }
        controller.storedFeatures.set(Feature.ERROR_RECOVERY, all ? StoredFeatures.ALL : nsid, value);
        return CommandReply.OK;
    }

    /**
     * Sets the Number of Queues feature. The host asks for a number of submission queues and a number of completion
     * queues. On a fabric they come in pairs, so the lower number applies.
     */
    private CommandReply setQueueCounts(int value, Controller controller) {
        if (Feature.nsq(value) > Feature.MAX_QUEUE_COUNT || Feature.ncq(value) > Feature.MAX_QUEUE_COUNT) {
            return CommandReply.error(Status.INVALID_FIELD);
        }
        int pairs = Math.min(Feature.nsq(value), Feature.ncq(value)) + 1;
        return controller.ioQueues().isEmpty()
                ? queueCounts(controller.queueGrant.grant(pairs, capabilities.ioQueues()))
                : CommandReply.error(Status.COMMAND_SEQUENCE_ERROR);
    }

    /** Returns the Number of Queues reply for that many pairs of submission and completion queues. */
    private static CommandReply queueCounts(int pairs) {
        return CommandReply.value(Integer.toUnsignedLong(Feature.numberOfQueues(pairs - 1, pairs - 1)));
    }

    private static CommandReply hostId(Controller controller) {
        MemorySegment id = StructFields.zeroed(Feature.EXTENDED_HOST_ID_LENGTH);
        StructFields.putUuid(id, 0, controller.hostId);
        return CommandReply.data(id);
    }
}
