/**
 * The Prometheus endpoint, which publishes the target's counters. Metric names and labels are a stable interface, and
 * docs/monitoring.md lists them. {@link io.blockwire.target.metrics.Metrics} defines each metric.
 */
@NullMarked
package io.blockwire.target.metrics;

import org.jspecify.annotations.NullMarked;
