/** {@code blockwire doctor}: checks of the machine, each with its remedy. It changes nothing. */
@NullMarked
package io.blockwire.tools.doctor;

import org.jspecify.annotations.NullMarked;
