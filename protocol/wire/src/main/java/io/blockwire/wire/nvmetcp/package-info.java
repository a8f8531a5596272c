/**
 * NVMe/TCP's protocol data units.
 */
@NullMarked
package io.blockwire.wire.nvmetcp;

import org.jspecify.annotations.NullMarked;
