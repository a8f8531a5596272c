/**
 * A deterministic simulation: the real target and initiator on a simulated clock, network and disk, with faults that
 * replay from a seed. Start with {@link Simulation}.
 */
package io.blockwire.system.sim;
