/**
 * The life cycle of a target's volumes: opening their stores, keeping their identities across restarts, and changing
 * them while hosts use them. Start at {@link io.blockwire.target.catalog.Catalog}. The rest of the target sees the
 * result as an {@link io.blockwire.target.catalog.ExportTable}.
 *
 * <p>A volume key, {@code NQN/NUMBER}, names a volume's place in an export, and survives a renaming of the export.
 */
@NullMarked
package io.blockwire.target.catalog;

import org.jspecify.annotations.NullMarked;
