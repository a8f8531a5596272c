package io.blockwire.wire.nvme;

/**
 * The events with which a controller completes an Asynchronous Event Request (NVMe 1.4, "Asynchronous Event Request
 * command"). Each event names the log page that the host reads to clear the event.
 */
public enum AsyncEvent {
    NAMESPACE_CHANGE(2, 0x00, LogPage.CHANGED_NAMESPACES, 1 << 8),
    ANA_CHANGE(2, 0x03, LogPage.ANA, 1 << 11),
    DISCOVERY_CHANGE(2, 0xF0, LogPage.DISCOVERY, 1 << 31),
    RESERVATION_NOTIFICATION(6, 0x00, LogPage.RESERVATION_NOTIFICATION, 0);

    private final int type;
    private final int information;
    private final int logPage;
    private final int bit;

    AsyncEvent(int type, int information, int logPage, int bit) {
        this.type = type;
        this.information = information;
        this.logPage = logPage;
        this.bit = bit;
    }

    /** Returns dword 0 of the completion that reports this event. */
    public int result() {
        return type | information << 8 | logPage << 16;
    }

    public int logPage() {
        return logPage;
    }

    /**
     * Returns the event's bit in Identify Controller's OAES field and in the Asynchronous Event Configuration feature,
     * or 0 if the event is always enabled.
     */
    public int bit() {
        return bit;
    }
}
