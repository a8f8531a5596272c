package io.blockwire.target.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.core.Command;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the promise on which a connection reads more from its socket than it could save. */
class RequestTableTest {
    private static final int DEPTH = 6;

    private static final class Stub extends TcpRequest<Stub> {
        @Override
        public Command command() {
            throw new UnsupportedOperationException();
        }

        @Override
        protected void forgetConnection() {}

        @Override
        protected Stub self() {
            return this;
        }
    }

    private static List<Stub> stubs(int count) {
        return Stream.generate(Stub::new).limit(count).toList();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void aQueueThatCanBorrowAllNeedsNoRequestOfItsOwnWhateverEndsMeanwhile(int ownInUse) {
        SharedRequests<Stub> shared = new SharedRequests<>(null, _ -> {});
        RequestTable<Stub> table = new RequestTable<>(null, new Stub[] {new Stub()}, null);
        table.open(DEPTH, stubs(1), List.of(), shared);
        List<Stub> own =
                IntStream.range(0, ownInUse).mapToObj(i -> table.take(i == 0)).toList();
        for (int i = 0; i < 3 * DEPTH && !table.canBorrowAll(); i++) {
            shared.add(new SharedRequests.Chunk<>(new Extent(0, 0), stubs(1)));
        }

        own.forEach(table::give);
        assertThat(Stream.generate(() -> table.take(false)).limit(DEPTH)).allMatch(Stub::isShared);
    }
}
