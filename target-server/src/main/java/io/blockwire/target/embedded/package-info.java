/**
 * A target that runs inside a test's JVM: see {@link io.blockwire.target.embedded.EmbeddedTarget}. This package is the
 * target's only public API.
 */
@NullMarked
package io.blockwire.target.embedded;

import org.jspecify.annotations.NullMarked;
