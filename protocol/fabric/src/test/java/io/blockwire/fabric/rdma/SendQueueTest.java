package io.blockwire.fabric.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.Errno;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Tests the batching, signalling and credit accounting of {@link SendQueue}, against a QP that only records the WRs
 * posted to it.
 */
class SendQueueTest {
    private final RecordingQp qp = new RecordingQp();
    private final SharedCqCredits spare = new SharedCqCredits(4);

    private record Wr(long id, boolean signalled, int sges) {}

    private static final class RecordingQp implements QueuePair, SendQueue.Observer {
        final List<List<Wr>> posts = new ArrayList<>();

        @Override
        public int postSend(long first) {
            List<Wr> post = new ArrayList<>();
            for (long wr = first; wr != 0; wr = SendWr.next(wr)) {
                post.add(new Wr(SendWr.id(wr), (SendWr.flags(wr) & SendWr.SIGNALED) != 0, SendWr.sgeCount(wr)));
            }
            posts.add(post);
            return 0;
        }

        @Override
        public long refusedSend() {
            return 0;
        }

        @Override
        public int number() {
            return 1;
        }

        @Override
        public SendQueueShape granted() {
            return new SendQueueShape(1000, 4, 0);
        }

        @Override
        public int postReceive(long first) {
            return Errno.EINVAL;
        }

        @Override
        public void beforePost() {}

        @Override
        public void afterPost(int wrs, int rdmaReads, int rdmaWrites, int widestSges, int error) {}

        @Override
        public void close() {}
    }

    private SendQueue queue(int batch, int signalInterval, int reservedCq) {
        return new SendQueue(
                qp,
                new WrStagingArea(batch, signalInterval),
                new SendQueue.Budget(qp.granted(), 1, 2, reservedCq, spare, false, new RemoteInvalidation()),
                qp);
    }

    @Test
    void postsAreFullBatchesAndSignalEveryNthAndTheLast() {
        SendQueue queue = queue(32, 10, 1000);
        for (int i = 0; i < 70; i++) {
            queue.startSend();
        }
        queue.flush();
        assertThat(qp.posts).map(List::size).containsExactly(32, 32, 6);
        List<Wr> first = qp.posts.getFirst();
        assertThat(IntStream.range(0, 32).filter(i -> first.get(i).signalled)).containsExactly(9, 19, 29, 31);
        assertThat(qp.posts.getLast().getLast().signalled).isTrue();
    }

    @Test
    void onIwarpEveryWrOfAPageOrMoreIsSignalled() {
        SendQueue queue = new SendQueue(
                qp,
                new WrStagingArea(32, 32),
                new SendQueue.Budget(qp.granted(), 1, 2, 1000, spare, true, new RemoteInvalidation()),
                qp);
        for (int length : new int[] {2047, 2048, 2047}) {
            queue.startRdma(false, 0, 0);
            queue.add(0x1000, 2048, 1);
            queue.add(0x9000, length, 1);
        }
        queue.startSend();
        queue.flush();
        assertThat(qp.posts.getFirst()).map(Wr::signalled).containsExactly(false, true, false, true);
    }

    @Test
    void wrsThatMustStayTogetherStartANewPost() {
        SendQueue queue = queue(4, 32, 1000);
        queue.startSend();
        queue.startSend();
        queue.keepTogether(3);
        assertThat(qp.posts).map(List::size).containsExactly(2);
    }

    @Test
    void adjacentBuffersMergeOnlyIfTheyHaveTheSameLkey() {
        SendQueue queue = queue(32, 32, 1000);
        queue.startRdma(false, 0, 0);
        queue.add(0x1000, 0x1000, 1);
        queue.add(0x2000, 0x1000, 1);
        queue.add(0x3000, 0x1000, 2);
        queue.startRdma(true, 0, 0);
        assertThat(queue.add(0x4000, 0x1000, 2)).isTrue();
        assertThat(queue.add(0x9000, 0x1000, 2))
                .as("a second SGE where READs take one")
                .isFalse();
        queue.flush();
        assertThat(qp.posts.getFirst()).map(Wr::sges).containsExactly(2, 1);
    }

    @Test
    void aCompletionReturnsEveryCreditUpToIt() {
        SendQueue queue = queue(32, 32, 2);
        assertThat(queue.availableWrs()).isEqualTo(6);
        queue.startRdma(true, 0, 0);
        queue.startSend();
        int ticket = queue.ticket();
        queue.startRdma(true, 0, 0);
        queue.startSend();
        queue.flush();
        assertThat(List.of(queue.availableWrs(), queue.availableReads(), spare.free()))
                .containsExactly(2, 0, 2);

        queue.onCompletion(qp.posts.getFirst().get(0).id);
        queue.onCompletion(qp.posts.getFirst().get(1).id);
        assertThat(List.of(queue.availableWrs(), queue.availableReads(), spare.free()))
                .containsExactly(4, 1, 4);
        assertThat(queue.isDone(ticket)).isTrue();
        assertThat(queue.isDone(ticket + 1)).isFalse();
    }

    @Test
    void aSendThatCompletesBeforeAnEarlierReadDoesNotMarkTheReadDone() {
        SendQueue queue = queue(32, 32, 1000);
        queue.startSend();
        queue.startRdma(true, 0, 0);
        int read = queue.ticket();
        queue.startSend();
        queue.flush();
        List<Wr> post = qp.posts.getFirst();
        assertThat(post).map(Wr::signalled).containsExactly(false, true, true);

        queue.onCompletion(post.get(2).id);
        assertThat(List.of(queue.isDone(read - 1), queue.isDone(read), queue.isDone(read + 1)))
                .containsExactly(true, false, false);
        assertThat(queue.availableReads()).isOne();
        queue.onCompletion(post.get(1).id);
        assertThat(queue.isDone(read + 1)).isTrue();
        assertThat(queue.inFlight()).isZero();
    }

    @Test
    void aQueueKeepsItsReservedCqEntriesWhenAnotherHasTakenAllSpareEntries() {
        SendQueue busy = queue(32, 32, 2);
        SendQueue idle = queue(32, 32, 3);
        while (busy.availableWrs() > 0) {
            busy.startSend();
        }
        assertThat(idle.availableWrs()).isEqualTo(3);
        busy.release();
        assertThat(idle.availableWrs()).isEqualTo(7);
    }
}
