package io.blockwire.tools.bench.job;

import java.util.List;

/** The data direction of an I/O (fio's ddir). The order is fio's, as used in option lists and log files. */
public enum IoDirection {
    READ,
    WRITE,
    TRIM;

    public static final List<IoDirection> ALL = List.of(values());

    @SuppressWarnings("EnumOrdinal")
    public int index() {
        return ordinal();
    }
}
