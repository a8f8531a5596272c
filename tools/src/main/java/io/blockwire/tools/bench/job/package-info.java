/**
 * fio's job files and options, and the I/O sequences that they define. {@link JobSources} reads the text into sections,
 * {@link Jobs} turns each section into a {@link Job}, and {@link IoGenerator} produces a job's I/Os. {@link JobOption}
 * lists the supported options.
 */
@NullMarked
package io.blockwire.tools.bench.job;

import org.jspecify.annotations.NullMarked;
