package io.blockwire.tools.bench;

import io.blockwire.initiator.NamespaceInfo;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.bench.job.Region;

/**
 * One copy of a job, fitted to its volume.
 *
 * @param index among its job's copies
 * @param number among all copies of all jobs
 * @param sharesBlocks whether another may write the same blocks while it runs
 */
record JobInstance(Job job, int index, int number, NamespaceInfo volume, Region region, boolean sharesBlocks) {}
