/**
 * {@code blockwire demo}, which runs a target and a verified I/O load in one process. Start with
 * {@link io.blockwire.tools.demo.DemoCommand}.
 */
@NullMarked
package io.blockwire.tools.demo;

import org.jspecify.annotations.NullMarked;
