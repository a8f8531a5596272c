package io.blockwire.target.control;

import io.blockwire.target.catalog.VolumeChange;
import io.blockwire.target.config.ApiConfig;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ModelAndSerial;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.config.TlsMode;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One difference between the configuration being served and a new one. Programs switch on the record's type. A
 * component named {@code export} is an export's name, and one named {@code host} is a host's NQN, IQN or SRP port id.
 * Immutable.
 *
 * <p>{@code toString} gives the text for the operator, as {@code SUBJECT NAME: what happened}. The text has no tense,
 * so that it also suits a dry run.
 */
public sealed interface Change {
    /** A new listener. */
    record ListenerAdded(Address address) implements Change {
        @Override
        public String toString() {
            return "listener " + address + ": added";
        }
    }

    /** A listener is closed, and its connections with it. */
    record ListenerRemoved(Address address) implements Change {
        @Override
        public String toString() {
            return "listener " + address + ": removed";
        }
    }

    /**
     * A listener moves to another trust domain (group of listeners with its own buffer pools). The move closes the
     * listener's connections. Its ANA or ALUA state may change too.
     */
    record ListenerMoved(ListenerConfig before, ListenerConfig after) implements Change {
        @Override
        public String toString() {
            return "listener " + after.address() + ": moved from domain " + before.domain() + " to domain "
                    + after.domain()
                    + (before.state() == after.state()
                            ? ""
                            : "; " + ChangeText.pathState(before.state(), after.state()));
        }
    }

    /** A listener gets another ANA or ALUA state. */
    record ListenerStateChanged(Address address, PathState before, PathState after) implements Change {
        @Override
        public String toString() {
            return "listener " + address + ": " + ChangeText.pathState(before, after);
        }
    }

    /** A listener begins or ceases to require TLS. If it begins, its connections in plain text are closed. */
    record ListenerTlsChanged(Address address, TlsMode after) implements Change {
        @Override
        public String toString() {
            return "listener " + address + ": TLS made " + EnumNames.name(after);
        }
    }

    /** A new storage. */
    record StorageAdded(StorageConfig storage) implements Change {
        @Override
        public String toString() {
            return "storage " + storage.name() + ": added (source " + storage.source() + ")";
        }
    }

    /** A storage gets other settings. Its source changes only while it has no volumes. */
    record StorageChanged(StorageConfig storage) implements Change {
        @Override
        public String toString() {
            return "storage " + storage.name() + ": set to source " + storage.source()
                    + (storage.overcommit() == 0 ? ", no limit on overcommit" : ", overcommit " + storage.overcommit());
        }
    }

    /** A storage without volumes is removed. */
    record StorageRemoved(StorageConfig storage) implements Change {
        @Override
        public String toString() {
            return "storage " + storage.name() + ": removed (source " + storage.source() + ")";
        }
    }

    /** With {@code --accept}, the operator agrees to serve a managed volume that may have lost data. */
    record ManagedVolumeAccepted(String volume) implements Change {
        @Override
        public String toString() {
            return "volume " + volume + ": accepted as it is now";
        }
    }

    /** The API's address, certificate or tokens change. {@code api} is null if it leaves the network. */
    record ApiChanged(@Nullable ApiConfig api) implements Change {
        @Override
        public String toString() {
            return api == null
                    ? "api: removed from the network"
                    : "api " + api.url() + ": set to its configured certificate and tokens "
                            + api.tokens().stream().map(ApiToken::name).toList();
        }
    }

    /** A host's secrets or limits change. A host without either has the {@link HostSettings#defaults}. */
    record HostSettingsChanged(String host, HostSettings before, HostSettings after) implements Change {
        @Override
        public String toString() {
            return "host " + host + ": " + ChangeText.hostSettings(before, after);
        }
    }

    /** A new export. Each of its volumes is reported as a separate change. */
    record ExportAdded(String export, String nqn) implements Change {
        @Override
        public String toString() {
            return "export " + export + ": added (" + nqn + ")";
        }
    }

    /** An export is removed. Each of its volumes is reported as a separate change. */
    record ExportRemoved(String export, String nqn) implements Change {
        @Override
        public String toString() {
            return "export " + export + ": removed (" + nqn + ")";
        }
    }

    /** An export gets another name and keeps its NQN. */
    record ExportRenamed(String before, String after) implements Change {
        @Override
        public String toString() {
            return "export " + before + ": renamed to " + after;
        }
    }

    /** An export that iSCSI hosts can reach gets another IQN, which ends their sessions. */
    record IqnChanged(String export, String before, String after) implements Change {
        @Override
        public String toString() {
            return "export " + export + ": IQN changed from " + before + " to " + after;
        }
    }

    /** An export starts or stops admitting hosts that it does not list. */
    record AnyHostChanged(String export, boolean anyHost) implements Change {
        @Override
        public String toString() {
            return "export " + export + (anyHost ? ": opened to any host" : ": restricted to its listed hosts");
        }
    }

    /** A host is added to an export's list of allowed hosts. */
    record HostAllowed(String export, String host) implements Change {
        @Override
        public String toString() {
            return "export " + export + ": access granted to host " + host;
        }
    }

    /** A host is removed from an export's list of allowed hosts, and loses its access. */
    record HostDisallowed(String export, String host) implements Change {
        @Override
        public String toString() {
            return "export " + export + ": access revoked for host " + host;
        }
    }

    /** An export's NVMe controllers report another model or serial number. */
    record ModelOrSerialChanged(String export, ModelAndSerial before, ModelAndSerial after) implements Change {
        @Override
        public String toString() {
            return "export " + export + ": " + ChangeText.modelAndSerial(before, after);
        }
    }

    /** A host loses or gains write access to an export. */
    record HostAccessChanged(String export, String host, boolean readOnly) implements Change {
        @Override
        public String toString() {
            return "export " + export + ": made " + (readOnly ? "read-only" : "writable") + " for host " + host;
        }
    }

    /** A volume's rate limit changes. {@code volume} is its name, {@code EXPORT/NUMBER}. */
    record VolumeRateChanged(String volume, Rate before, Rate after) implements Change {
        @Override
        public String toString() {
            return "volume " + volume + ": " + ChangeText.rateLimit(before, after);
        }
    }

    /** An export is served on a different set of listeners. An empty set means all listeners. */
    record ExportListenersChanged(String export, Set<Address> before, Set<Address> after) implements Change {
        @Override
        public String toString() {
            return "export " + export + ": " + ChangeText.listeners(before, after);
        }
    }

    /** A change to a volume or its store, as the catalog has planned it. */
    record VolumeChanged(VolumeChange change) implements Change {
        @Override
        public String toString() {
            return change.toString();
        }
    }
}
