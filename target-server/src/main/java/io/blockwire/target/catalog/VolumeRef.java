package io.blockwire.target.catalog;

/**
 * The volume to which a {@link VolumeChange} applies. Immutable.
 *
 * @param name the name that the operator uses, {@code EXPORT/NUMBER}
 * @param exportNqn the NQN of the volume's export
 */
public record VolumeRef(String name, String exportNqn) {
    @Override
    public String toString() {
        return "volume " + name;
    }
}
