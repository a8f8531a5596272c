package io.blockwire.tools.bench;

import io.blockwire.initiator.NamespaceInfo;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.bench.job.JobRegion;

/**
 * One of a job's {@code numjobs} clones, with the volume and the region that it works on. Immutable.
 *
 * @param index the position among the instances of its job, from 0
 * @param globalIndex the position among the instances of all jobs, from 0
 * @param sharesBlocks whether this instance verifies blocks that another instance may write at the same time
 */
record JobInstance(Job job, int index, int globalIndex, NamespaceInfo volume, JobRegion region, boolean sharesBlocks) {}
