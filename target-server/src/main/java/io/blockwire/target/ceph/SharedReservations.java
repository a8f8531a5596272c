package io.blockwire.target.ceph;

import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.reservation.Transition;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An image's reservations, which bind on every gateway. A change is answered when each of the others has let the I/O
 * from before it end, or has been fenced. Besides the interface, all of it runs on the gateway's thread.
 */
final class SharedReservations implements Reservations {
    private final String image;
    private final Lease lease;
    private final Runnable wake;
    private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private volatile ReservationState current = ReservationState.NONE;
    private volatile Consumer<Map<String, Transition.Notice>> listener = _ -> {};
    private long version;
    private CompletableFuture<?> last = CompletableFuture.completedFuture(null);
    private boolean closed;

    /** The first request's answer, as the last draft had it; and the version that others must see first. */
    private @Nullable Result answer;

    private long awaited;
    private boolean written;

    private record Request(
            String host, Function<Transition, Transition.Verdict> work, CompletableFuture<Result> done) {}

    SharedReservations(String image, Lease lease, Runnable wake) {
        this.image = image;
        this.lease = lease;
        this.wake = wake;
    }

    @Override
    public ReservationState current() {
        return current;
    }

    @Override
    public boolean isFresh() {
        return lease.isValid();
    }

    @Override
    public synchronized CompletableFuture<Result> change(
            String host, Function<Transition, Transition.Verdict> request) {
        if (closed) {
            return CompletableFuture.completedFuture(Result.GONE);
        }
        CompletableFuture<Result> done = new CompletableFuture<>();
        last = done;
        requests.add(new Request(host, request, done));
        wake.run();
        return done;
    }

    @Override
    public void onRemoteChange(Consumer<Map<String, Transition.Notice>> newListener) {
        listener = newListener;
    }

    @Override
    public synchronized CompletableFuture<?> close() {
        closed = true;
        return last;
    }

    boolean isBusy() {
        return !requests.isEmpty();
    }

    /** Has what was read bind. Returns whether another gateway has changed it. */
    boolean adopt(SharedState board) {
        ReservationRecord posting = board.posting(image);
        current = posting.stateUnder(board.roster());
        boolean changed = posting.version() != version;
        version = posting.version();
        if (changed) {
            listener.accept(posting.notices());
        }
        return changed;
    }

    void plan(SharedState board, SharedState.Draft draft, String ownClient) {
        Request request = requests.peek();
        if (written || request == null) {
            return;
        }
        Transition.Effect effect = Transition.of(current, request.host, request.work);
        answer = effect.result();
        awaited = version; // one that changes nothing may repeat a change that does not bind everywhere yet
        if (!effect.state().equals(current)) {
            awaited = board.version() + 1;
            String legacyHolder = effect.state().legacyHolder();
            String soleClient = legacyHolder.isEmpty()
                    ? ""
                    : legacyHolder.equals(current.legacyHolder())
                            ? board.posting(image).soleClient()
                            : ownClient;
            draft.postings.put(image, new ReservationRecord(awaited, effect.state(), soleClient, answer.notices()));
        }
    }

    /** The draft has been written. */
    void onWritten(SharedState board, Peers peers) {
        version = board.posting(image).version();
        current = board.posting(image).stateUnder(board.roster());
        written = answer != null;
        if (answer != null && peers.haveSeen(awaited)) {
            requests.remove().done.complete(answer);
            answer = null;
            written = false;
        }
    }

    /** The gateway has lost its seat. A host that asks again finds out what became of its request. */
    void abandon() {
        CompletableFuture<?> _ = close();
        requests.forEach(request -> request.done.complete(Result.GONE));
    }
}
