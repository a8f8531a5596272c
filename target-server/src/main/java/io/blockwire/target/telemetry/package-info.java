/**
 * The target's counters and event trace, and the files through which other processes read them. Start at
 * {@link io.blockwire.target.telemetry.Telemetry} and {@link io.blockwire.target.telemetry.CounterTable}. No other
 * package uses Chronicle Bytes.
 */
@NullMarked
package io.blockwire.target.telemetry;

import org.jspecify.annotations.NullMarked;
