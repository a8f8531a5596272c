package io.blockwire.target.nvme;

import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.Feature;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Get Features and Set Features. No feature can be saved, so only current values can be selected. */
final class Features {
    private static final int SELECT = 0x7 << 8;
    private static final int SAVE = 1 << 31;
    private static final int EXTENDED_HOST_ID = 1;
    private static final int HOST_ID_LENGTH = 16;
    private static final int POWER_STATE = 0x1F;
    private static final int UNDER_TEMPERATURE = 1 << 20;
    private static final int NO_TEMPERATURE_LIMIT = 0xFFFF;
    private static final int CACHE_ENABLED = 1;
    private static final int TOO_MANY_QUEUES = 0xFFFF;

    private final Capabilities capabilities;

    Features(Capabilities capabilities) {
        this.capabilities = capabilities;
    }

    Reply get(NvmeCommand command, Controller controller) {
        int id = command.dword(10) & 0xFF;
        int value = command.dword(11);
        if ((command.dword(10) & SELECT) != 0 || !exists(id, controller)) {
            return Reply.error(Status.INVALID_FIELD);
        }
        return switch (id) {
            case Feature.NUMBER_OF_QUEUES -> queueCounts(controller.grant.peek(capabilities.ioQueues()));
            case Feature.KEEP_ALIVE_TIMER -> Reply.value(Math.min(controller.katoMs(), 0xFFFF_FFFFL));
            case Feature.VOLATILE_WRITE_CACHE -> Reply.value(CACHE_ENABLED);
            case Feature.ASYNC_EVENT_CONFIGURATION -> Reply.value(Integer.toUnsignedLong(controller.events.enabled()));
            case Feature.RESERVATION_NOTIFICATION_MASK, Feature.RESERVATION_PERSISTENCE ->
                ReservationFeatures.get(id, command.nsid(), controller);
            case Feature.TEMPERATURE_THRESHOLD ->
                Reply.value((value & UNDER_TEMPERATURE) != 0 ? 0 : NO_TEMPERATURE_LIMIT);
            case Feature.HOST_IDENTIFIER ->
                (value & EXTENDED_HOST_ID) == 0 ? Reply.error(Status.INVALID_FIELD) : hostId(controller);
            default -> Reply.value(Integer.toUnsignedLong(controller.features.getOrDefault(id, 0)));
        };
    }

    void set(NvmeCommand command, Controller controller) {
        Reply reply = setNow(command, controller);
        if (reply != null) {
            command.finish(reply);
        }
    }

    /** Null if the command finishes later. */
    private @Nullable Reply setNow(NvmeCommand command, Controller controller) {
        int id = command.dword(10) & 0xFF;
        int value = command.dword(11);
        if (!exists(id, controller) || (id == Feature.POWER_MANAGEMENT && (value & POWER_STATE) != 0)) {
            return Reply.error(Status.INVALID_FIELD);
        } else if ((command.dword(10) & SAVE) != 0) {
            return Reply.error(Status.FEATURE_NOT_SAVEABLE);
        } else if (id == Feature.HOST_IDENTIFIER) {
            return Reply.error(Status.COMMAND_SEQUENCE_ERROR); // on fabrics, Connect has set it
        } else if (command.length() != 0) {
            return Reply.error(Status.DATA_SGL_LENGTH_INVALID);
        }
        return switch (id) {
            case Feature.NUMBER_OF_QUEUES -> setQueueCounts(value, controller);
            case Feature.VOLATILE_WRITE_CACHE ->
                (value & CACHE_ENABLED) != 0 ? Reply.OK : Reply.error(Status.FEATURE_NOT_CHANGEABLE);
            case Feature.TEMPERATURE_THRESHOLD -> Reply.error(Status.FEATURE_NOT_CHANGEABLE); // there is no sensor
            case Feature.RESERVATION_NOTIFICATION_MASK, Feature.RESERVATION_PERSISTENCE ->
                ReservationFeatures.set(id, command, controller);
            case Feature.ASYNC_EVENT_CONFIGURATION -> {
                controller.events.enable(value);
                yield Reply.OK;
            }
            case Feature.KEEP_ALIVE_TIMER -> {
                controller.setKato(Integer.toUnsignedLong(value));
                yield Reply.OK;
            }
            default -> {
                controller.features.put(id, value);
                yield Reply.OK;
            }
        };
    }

    private static boolean exists(int id, Controller controller) {
        return switch (id) {
            case Feature.ASYNC_EVENT_CONFIGURATION, Feature.KEEP_ALIVE_TIMER -> true;
            case Feature.ARBITRATION,
                    Feature.POWER_MANAGEMENT,
                    Feature.TEMPERATURE_THRESHOLD,
                    Feature.ERROR_RECOVERY,
                    Feature.VOLATILE_WRITE_CACHE,
                    Feature.NUMBER_OF_QUEUES,
                    Feature.WRITE_ATOMICITY,
                    Feature.RESERVATION_NOTIFICATION_MASK,
                    Feature.RESERVATION_PERSISTENCE,
                    Feature.HOST_IDENTIFIER -> !controller.subsystem.isDiscovery();
            default -> false;
        };
    }

    private Reply setQueueCounts(int asked, Controller controller) {
        if ((asked & 0xFFFF) == TOO_MANY_QUEUES || asked >>> Short.SIZE == TOO_MANY_QUEUES) {
            return Reply.error(Status.INVALID_FIELD);
        }
        int pairs = Math.min(asked & 0xFFFF, asked >>> Short.SIZE) + 1;
        return controller.ioQueues().isEmpty()
                ? queueCounts(controller.grant.offer(pairs, capabilities.ioQueues()))
                : Reply.error(Status.COMMAND_SEQUENCE_ERROR);
    }

    /** Submission and completion queues, both zero-based. */
    private static Reply queueCounts(int pairs) {
        return Reply.value((pairs - 1L) | (pairs - 1L) << Short.SIZE);
    }

    private static Reply hostId(Controller controller) {
        MemorySegment id = StructFields.zeroed(HOST_ID_LENGTH);
        StructFields.putUuid(id, 0, controller.hostId);
        return Reply.data(id);
    }
}
