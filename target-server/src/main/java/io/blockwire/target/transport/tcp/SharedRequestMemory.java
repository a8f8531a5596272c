package io.blockwire.target.transport.tcp;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.config.Limits;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.transport.ConnectionControl;
import io.blockwire.target.transport.TrustDomainPoller;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Sizes the {@link SharedRequests} of one protocol on every poller. A poller always gets a few for each of its
 * queues. Unless the target is under pressure, it also keeps enough for two of its deepest queues, and gets more when
 * it asks. It gives those back when it has not needed them for a few seconds. The conductor (control-plane) thread owns
 * it.
 *
 * @param <R> the protocol's kind of request
 */
public final class SharedRequestMemory<R extends TcpRequest<R>> {
    /** The requests in one chunk: one queue's worth at the default depth. */
    private static final int CHUNK_REQUESTS = Limits.DEFAULT_QUEUE_DEPTH;

    /** The most requests that one demand adds, so that creating them delays the conductor by only milliseconds. */
    private static final int MAX_STEP = 4096;

    /** The timer ticks between two sweeps for unused requests. Ten ticks are one second. */
    private static final int TICKS_BETWEEN_SWEEPS = 10;

    /**
     * A protocol's kind of request.
     *
     * @param bytes the pool memory of one request
     * @param perQueue the requests that each queue adds to its poller's guaranteed number
     */
    public record Kind<R>(int bytes, int perQueue, Factory<R> factory) {}

    /** Creates requests in pool memory. */
    public interface Factory<R> {
        List<R> create(long memory, int count);
    }

    private final Kind<R> kind;
    private final Conductor conductor;
    private final Map<TrustDomainPoller, OnPoller> byPoller = new LinkedHashMap<>();
    private long ticks;

    public SharedRequestMemory(Kind<R> kind, Conductor conductor) {
        this.kind = kind;
        this.conductor = conductor;
        conductor.onTick(() -> {
            if (++ticks % TICKS_BETWEEN_SWEEPS == 0) {
                byPoller.values().forEach(OnPoller::sweep);
            }
        });
    }

    /** Adds a queue to those that share its poller's requests, until the queue's connection is released. */
    SharedRequests<R> join(TcpConnectionControl queue, int depth) {
        OnPoller onPoller = byPoller.computeIfAbsent(queue.domainPoller(), OnPoller::new);
        onPoller.queues++;
        onPoller.deepest = Math.max(onPoller.deepest, depth);
        onPoller.growTo(onPoller.kept(), queue);
        queue.onRelease(onPoller::leave);
        return onPoller.requests;
    }

    /** The conductor's side of one poller's shared requests. */
    private final class OnPoller {
        final SharedRequests<R> requests;
        int queues;
        int deepest;

        private final TrustDomainPoller domainPoller;
        private final Set<Extent> chunks = new HashSet<>();

        /** Whether a demand has been refused since the last sweep. */
        private boolean refused;

        OnPoller(TrustDomainPoller domainPoller) {
            this.domainPoller = domainPoller;
            requests = new SharedRequests<>(domainPoller.poller(), queue -> conductor.execute(() -> onDemand(queue)));
        }

        /** Returns the number of requests that the poller keeps even when it is idle. */
        int kept() {
            return 2 * deepest + kind.perQueue * queues;
        }

        private int total() {
            return chunks.size() * CHUNK_REQUESTS;
        }

        private void onDemand(ConnectionControl queue) {
            int before = total();
            if (queues > 0) {

                growTo(before + Math.min(Math.max(2 * deepest, before / 2), MAX_STEP), queue);
            }
            boolean granted = total() > before;
            refused |= !granted;
            domainPoller.poller().execute(() -> requests.onGrown(granted));
        }

        /** Adds chunks, but never from the memory that is reserved for hosts' granted queues. */
        void growTo(int wanted, ConnectionControl queue) {
            int bytes = CHUNK_REQUESTS * kind.bytes;
            while (total() < wanted
                    && (total() < kind.perQueue * queues || !queue.isUnderPressure())
                    && queue.hasSpareMemory(bytes)) {
                Extent memory = domainPoller.pool().reserve(bytes);
                if (memory == null) {
                    return;
                }
                chunks.add(memory);
                SharedRequests.Chunk<R> chunk =
                        new SharedRequests.Chunk<>(memory, kind.factory.create(memory.address(), CHUNK_REQUESTS));
                domainPoller.poller().execute(() -> requests.add(chunk));
            }
        }

        /** Frees the chunks that the poller no longer needs. An idle poller with none to spare is not woken. */
        void sweep() {
            int kept = kept();
            if (refused || total() - CHUNK_REQUESTS >= kept) {
                refused = false;
                domainPoller.poller().execute(() -> {
                    List<SharedRequests.Chunk<R>> unused = requests.sweep(kept);
                    if (!unused.isEmpty()) {
                        conductor.execute(() -> unused.forEach(chunk -> release(chunk.memory())));
                    }
                });
            }
        }

        private void release(Extent chunk) {
            if (chunks.remove(chunk)) {
                domainPoller.pool().release(chunk);
            }
        }

        /** Removes a queue, which has given back all requests. The last queue to leave frees all chunks. */
        void leave() {
            if (--queues == 0) {
                byPoller.remove(domainPoller);
                List.copyOf(chunks).forEach(this::release);
            }
        }
    }
}
