/**
 * The poll loop. Start with {@link DutyCycle}, which does a bounded amount of work per call and owns no thread, so that
 * a test can run the loop one step at a time. In production a {@link DutyCycleRunner} calls the duty cycle from a
 * dedicated thread.
 */
@NullMarked
package io.blockwire.fabric.loop;

import org.jspecify.annotations.NullMarked;
