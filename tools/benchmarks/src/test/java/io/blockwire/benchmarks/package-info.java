/**
 * The benchmarks that {@code tools/benchmarks/race} runs. Most compare Blockwire with a peer, such as SPDK, in
 * interleaved runs. Start with {@link RaceCommand} and {@link BenchmarkContext}.
 */
package io.blockwire.benchmarks;
