/**
 * fio's job files and options, and the I/O sequences that they define. {@link JobOption} lists the supported options.
 *
 * <p>{@link JobParser} reads the text into sections, {@link JobList} validates each section and builds its {@link Job},
 * and {@link IoGenerator} produces a job's I/Os.
 */
@NullMarked
package io.blockwire.tools.bench.job;

import org.jspecify.annotations.NullMarked;
