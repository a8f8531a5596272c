/**
 * {@code blockwire copy}: copies raw disk contents between files, block devices and volumes. {@link CopyCommand} checks
 * both ends, and {@link DiskCopier} moves the data.
 */
@NullMarked
package io.blockwire.tools.copy;

import org.jspecify.annotations.NullMarked;
