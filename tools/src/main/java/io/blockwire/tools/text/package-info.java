/** Output helpers that the commands share: aligned tables, JSON and a progress line. */
@NullMarked
package io.blockwire.tools.text;

import org.jspecify.annotations.NullMarked;
