/**
 * The load tool: the {@code bench} and {@code compare} commands, and the code that runs fio jobs against volumes. Start
 * with {@link BenchCommand}, then {@link BenchRunner} and {@link JobRunner}.
 *
 * <p>A job instance is one of a job's {@code numjobs} clones. In this package and below, a pass is one sweep over an
 * instance's region of the volume.
 */
@NullMarked
package io.blockwire.tools.bench;

import org.jspecify.annotations.NullMarked;
