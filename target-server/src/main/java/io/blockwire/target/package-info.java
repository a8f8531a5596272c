/**
 * The assembly of a target from its parts, and its start and stop. Start at {@link io.blockwire.target.Target}. A
 * target runs on its own threads, or is stepped by a test. {@link io.blockwire.target.Environment} holds the services
 * that a test can replace.
 */
@NullMarked
package io.blockwire.target;

import org.jspecify.annotations.NullMarked;
