package io.blockwire.target.managed;

import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.wire.text.InputException;
import java.util.Comparator;
import java.util.List;

/**
 * The security that a host already has through the API, and that a new grant starts from. Immutable.
 *
 * @param owner the name of the token that may change it, or empty if nothing was ever set
 */
record KeptSecurity(HostSecurity security, String owner) {
    /**
     * Takes each part from the grants that have it, and from a denied grant only if no other has it. Throws if they
     * differ in a part that {@code change} does not replace, because the one to keep may be a key that has leaked.
     */
    static KeptSecurity of(List<Grant> grants, SecurityChange change) {
        List<Grant> ordered =
                grants.stream().sorted(Comparator.comparing(Grant::denied)).toList();
        HostSecurity merged = ordered.stream().map(Grant::security).reduce(HostSecurity.NONE, HostSecurity::orElse);
        for (HostSecurity.Part part : merged.parts()) {
            List<Grant> having = ordered.stream()
                    .filter(grant -> grant.security().parts().contains(part))
                    .toList();
            boolean differ = having.stream()
                    .anyMatch(grant -> grant.denied() == having.getFirst().denied()
                            && grant.security().differencesFrom(merged).contains(part));
            if (differ && !change.replaces(part)) {
                throw new InputException("host " + having.getFirst().host() + " has a different " + part
                        + " on different volumes of the storage; give the one for this volume");
            }
        }
        List<String> owners =
                grants.stream().map(Grant::securityOwner).distinct().toList();
        return new KeptSecurity(merged, owners.size() > 1 ? ApiToken.OWNER.name() : String.join("", owners));
    }
}
