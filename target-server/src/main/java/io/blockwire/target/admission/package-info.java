/**
 * Admission control: the limits that a request must pass before it gets a data buffer and runs. Start at {@link
 * io.blockwire.target.admission.Admission}. This package knows no protocol, transport or volume.
 */
@NullMarked
package io.blockwire.target.admission;

import org.jspecify.annotations.NullMarked;
