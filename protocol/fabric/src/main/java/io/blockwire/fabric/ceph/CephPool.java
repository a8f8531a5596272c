package io.blockwire.fabric.ceph;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.bindings.ceph.librados_h;
import io.blockwire.bindings.ceph.librbd_h;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.text.SafeText;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/**
 * A librados client that is connected to a cluster and has one pool open. Thread-safe. Any call may block for as long
 * as the cluster is unreachable.
 */
public final class CephPool implements Resource {
    /**
     * How long a fenced client stays on Ceph's blocklist, in seconds. A frozen client may resume much later than Ceph's
     * default of one hour, and its writes must still be refused then.
     */
    private static final long BLOCKLIST_S = TimeUnit.DAYS.toSeconds(365);

    /** The length of a UUID as text, 36 characters, plus the terminating NUL. */
    private static final int FSID_BYTES = 37;

    /**
     * Options that stop the library from printing errors that Blockwire reports itself. They are set before Ceph's
     * configuration is read, to cover errors in reading it, and again afterwards, to override it.
     */
    private static final Map<String, String> QUIET = Map.of("log_to_stderr", "false", "err_to_stderr", "false");

    /** Options that override Ceph's configuration. */
    private static final Map<String, String> REQUIRED = Map.of(
            "rbd_cache",
            "false",
            "rbd_non_blocking_aio",
            "true",
            // No timeout, because a write that has timed out could still be applied later.
            "rados_osd_op_timeout",
            "0",
            // When librbd breaks a fenced gateway's image lock, it would blocklist that gateway again, and so shorten
            // the gateway's blocklist entry to one hour. Ceph 16 accepts no other duration for that entry.
            "rbd_blocklist_on_break_lock",
            "false",
            // An image that has clones can be removed. Ceph keeps it in the trash until its last clone is removed.
            "rbd_move_parent_to_trash_on_remove",
            "true",
            // No throttle, so that stalled I/O cannot block the writes of this gateway's heartbeat. Blockwire's own
            // queues bound the I/O.
            "objecter_inflight_ops",
            "0",
            "objecter_inflight_op_bytes",
            "0");

    /**
     * A connect timeout of 4 s in place of Ceph's five minutes, so that start-up reports an unreachable cluster
     * promptly. Ceph's configuration may override it.
     */
    private static final Map<String, String> CONNECT_TIMEOUT = Map.of("client_mount_timeout", "4");

    private final Closer resources;
    private final long cluster;
    private final long pool;
    private final long poolForManagement;
    private final String name;
    private final String fsid;
    private final String address;

    private CephPool(CephSettings settings, String name, String namespace) {
        this.name = name;
        String arguments = Objects.requireNonNullElse(System.getenv("CEPH_ARGS"), "");
        CephSettings effective = settings.withCephArgs(arguments);
        String user = "client." + (effective.user().isEmpty() ? "admin" : effective.user());
        try (Arena arena = Arena.ofConfined();
                Closer setUp = new Closer()) {
            long out = Librados.outParameter(arena);
            long clusterName = Librados.cString(arena, CephSettings.option(arguments, "--cluster"));
            Librados.checked("starting librados", Librados.CREATE2, out, clusterName, Librados.cString(arena, user), 0);
            long handle = Memory.getLong(out);
            cluster = handle;
            setUp.defer(() -> Librados.SHUTDOWN.call(handle));
            connect(arena, effective, arguments, user);

            pool = openContext(arena, namespace, setUp);
            poolForManagement = openContext(arena, namespace, setUp);
            librados_h.rados_set_pool_full_try(MemorySegment.ofAddress(poolForManagement));

            MemorySegment text = arena.allocate(FSID_BYTES);
            Librados.checked("asking for the cluster's id", Librados.CLUSTER_FSID, cluster, text.address(), FSID_BYTES);
            fsid = text.getString(0);
            Librados.checked("asking for this client's address", Librados.GETADDRS, cluster, out);
            address = Memory.ALL.getString(Memory.getLong(out));
            Librados.BUFFER_FREE.call(Memory.getLong(out));
            resources = setUp.transfer();
        }
    }

    /**
     * Connects to the cluster and opens a pool. {@code namespace} is empty for the default RADOS namespace. The
     * library's threads inherit the CPU affinity of the calling thread.
     */
    public static CephPool open(CephSettings settings, String name, String namespace) {
        try {
            // Check the libraries' version by looking up the newest functions that Blockwire calls.
            MemorySegment _ = librados_h.rados_blocklist_add$address();
            MemorySegment _ = librbd_h.rbd_aio_write_zeroes$address();
        } catch (LinkageError e) {
            throw new FabricException("cannot load librbd.so.1 of Ceph 16 or later; install librbd1, and restart");
        }
        return new CephPool(settings, name, namespace);
    }

    /** Opens a {@code rados_ioctx_t} for the pool, which lasts until {@code owner} is closed. */
    private long openContext(Arena arena, String namespace, Closer owner) {
        long out = Librados.outParameter(arena);
        int error = (int) -Librados.IOCTX_CREATE
                .call(cluster, Librados.cString(arena, name), out)
                .value();
        if (error != 0) {
            throw error == Errno.ENOENT
                    ? new FabricException("Ceph has no pool " + SafeText.quoted(name))
                    : Errno.failure("opening the pool " + SafeText.quoted(name), error);
        }
        long context = Memory.getLong(out);
        owner.defer(() -> Librados.IOCTX_DESTROY.call(context));
        Librados.IOCTX_SET_NAMESPACE.call(context, Librados.cString(arena, namespace));
        return context;
    }

    private void connect(Arena arena, CephSettings settings, String arguments, String user) {
        String file = settings.conf().isEmpty()
                ? Objects.requireNonNullElse(System.getenv("CEPH_CONF"), "")
                : settings.conf();
        set(arena, QUIET);
        set(arena, CONNECT_TIMEOUT);
        int readError = (int) -Librados.CONF_READ_FILE
                .call(cluster, Librados.cString(arena, settings.conf()))
                .value();
        if (readError != 0 && (readError != Errno.ENOENT || !file.isEmpty())) {
            throw new FabricException("cannot read Ceph's configuration "
                    + SafeText.quoted(file.isEmpty() ? "ceph.conf" : file) + ": " + Errno.text(readError));
        }
        Librados.checked("reading CEPH_ARGS", Librados.CONF_PARSE_ENV, cluster, 0);
        set(arena, QUIET);
        set(arena, REQUIRED);
        if (!settings.keyring().isEmpty()) {
            set(arena, Map.of("keyring", settings.keyring()));
        }
        int error = (int) -Librados.CONNECT.call(cluster).value();
        if (error == Errno.EIO || (error == Errno.EINVAL && readError == 0)) {
            throw new FabricException(KeyringDiagnosis.explainUndecodable(settings.keyring(), file, arguments, user));
        } else if (error != 0) {
            throw new FabricException(explainConnectError(error, readError != 0, SafeText.quoted(user)));
        }
    }

    private static String explainConnectError(int error, boolean noConfigFile, String user) {
        if (error == Errno.ETIMEDOUT) {
            return "none of Ceph's monitors answers; check 'mon host' in its configuration";
        } else if (noConfigFile) {
            return "there is no /etc/ceph/ceph.conf; name another in CEPH_CONF, or as 'conf' under [ceph]";
        } else if (error == Errno.ENOENT) {
            return "Ceph's configuration names no monitor, or no keyring that can be read and has a key for " + user;
        } else if (error == Errno.EPERM || error == Errno.EACCES) {
            return "Ceph refuses " + user + "; check its key, that this user can read the keyring, and that the"
                    + " cluster's auth_allowed_ciphers has the key's type";
        }
        return "connecting to Ceph as " + user + " failed: " + Errno.text(error)
                + "; check its configuration and keyring";
    }

    private void set(Arena arena, Map<String, String> options) {
        options.forEach((key, value) -> Librados.checked(
                "setting Ceph's " + key,
                Librados.CONF_SET,
                cluster,
                Librados.cString(arena, key),
                Librados.cString(arena, value)));
    }

    /** Returns the cluster's unique id. */
    public String fsid() {
        return fsid;
    }

    /** Returns the pool's id, which survives a rename of the pool and is never reused. */
    public long id() {
        return Librados.IOCTX_GET_ID.call(pool).value();
    }

    /** Returns this client's address, in the form that {@link #blocklist} takes. */
    public String address() {
        return address;
    }

    /**
     * Fences another Ceph client by adding its address to the blocklist. After this returns, no write of the fenced
     * client can be applied after a later request of this client.
     */
    public void blocklist(String client) {
        try (Arena arena = Arena.ofConfined()) {
            Librados.checked(
                    "blocklisting " + SafeText.quoted(client),
                    Librados.BLOCKLIST_ADD,
                    cluster,
                    arena.allocateFrom(client).address(),
                    BLOCKLIST_S);
        }
        waitForLatestOsdMap();
    }

    /**
     * Waits for the latest OSD map, which contains the blocklist. After this returns, a client that anyone has
     * blocklisted so far cannot have a write applied after a later request of this client.
     */
    public void waitForLatestOsdMap() {
        Librados.checked("fetching Ceph's OSD map", Librados.WAIT_FOR_LATEST_OSDMAP, cluster);
    }

    /** Returns the omap (key-value store) of a RADOS object. The object is created if it does not exist. */
    public SharedMap openSharedMap(String object) {
        RadosOmap map = new RadosOmap(pool, object);
        try {
            map.create();
        } catch (FabricException e) {
            throw e.errno() == Errno.EPERM || e.errno() == Errno.EACCES
                    ? new FabricException("this Ceph user may not write in the pool " + SafeText.quoted(name)
                            + "; give it the rights of 'profile rbd' there")
                    : e;
        }
        return map;
    }

    /** Opens an image, or one of its snapshots if {@code snapshot} is not empty. */
    public RbdImage openImage(String image, String snapshot) {
        return new RbdImage(pool, name, image, snapshot);
    }

    public RbdImages images() {
        return new RbdImages(MemorySegment.ofAddress(poolForManagement));
    }

    /** Returns the cluster's usage as {@code ceph df --format json} prints it. */
    public String usageJson() {
        try (Arena arena = Arena.ofConfined()) {
            // Only the detailed form has the pools' quotas.
            MemorySegment command = arena.allocateFrom(
                    ValueLayout.ADDRESS,
                    arena.allocateFrom("{\"prefix\":\"df\",\"detail\":\"detail\",\"format\":\"json\"}"));
            MemorySegment text = arena.allocate(ValueLayout.ADDRESS);
            MemorySegment length = arena.allocate(ValueLayout.JAVA_LONG);
            int result = librados_h.rados_mon_command(
                    MemorySegment.ofAddress(cluster),
                    command,
                    1,
                    MemorySegment.NULL,
                    0,
                    text,
                    length,
                    MemorySegment.NULL,
                    MemorySegment.NULL);
            try {
                Librados.checked("asking for the pool's usage", result);
                return new String(
                        Memory.view(Memory.getLong(text.address()), Memory.getLong(length.address()))
                                .toArray(ValueLayout.JAVA_BYTE),
                        UTF_8);
            } finally {
                Librados.BUFFER_FREE.call(Memory.getLong(text.address()));
            }
        }
    }

    /** Disconnects from the cluster. Close all images of the pool first. */
    @Override
    public void close() {
        resources.close();
    }
}
