/**
 * {@code blockwire doctor}: read-only checks of the machine, each with a command that fixes what it finds. Start with
 * {@link io.blockwire.tools.doctor.DoctorCommand}, which runs the {@code Checks} classes.
 */
@NullMarked
package io.blockwire.tools.doctor;

import org.jspecify.annotations.NullMarked;
