/**
 * Files and block devices. {@link DiskInfo} identifies them, {@link DiskFile} opens them exclusively, and a
 * {@link DiskQueue} runs their I/O through io_uring or a thread pool. Start with {@link DiskQueue} for the data path.
 */
@NullMarked
package io.blockwire.fabric.disk;

import org.jspecify.annotations.NullMarked;
