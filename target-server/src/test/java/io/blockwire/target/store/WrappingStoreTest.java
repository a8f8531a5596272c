package io.blockwire.target.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Tests that the backing store of a volume in use can be wrapped and replaced through {@link Volume}'s public methods
 * alone.
 */
class WrappingStoreTest extends TargetTestBase {
    private Volume volume;
    private RawRdmaQueue io;

    @BeforeEach
    void serve() {
        fixture.serve("a.img,size=1M", "b.img,size=1M");
        volume = fixture.volumeEntry("default/1").volume();
        io = fixture.io();
    }

    private Volume.Hold await(CompletableFuture<Volume.Hold> hold) {
        fixture.target.until(hold::isDone);
        return hold.join();
    }

    private void replaceStore(UnaryOperator<Store> change) {
        try (Volume.Hold hold = await(volume.hold())) {
            hold.replaceStore(change.apply(volume.store()), WriteGuard.LOCAL);
        }
    }

    private Store otherStore() {
        return fixture.volumeEntry("default/2").volume().store();
    }

    @Test
    void aWrapperSeesEveryRequestAndTheHostSeesNoDifference() {
        List<StoreOp.Action> seen = new ArrayList<>();
        replaceStore(inner -> new ForwardingStore(inner) {
            @Override
            public void start(StoreOp op) {
                seen.add(op.action());
                super.start(op);
            }
        });
        assertOk(io.writing(Capsule.write(0, 16), filled(8192, 7)));
        assertOk(io.run(Capsule.flush()));
        assertOk(io.run(Capsule.discard(8, 8)));
        assertThat(io.reading(Capsule.read(0, 8), 4096).array()).containsOnly(7);
        assertThat(seen)
                .containsExactly(
                        StoreOp.Action.WRITE, StoreOp.Action.SYNC, StoreOp.Action.DISCARD, StoreOp.Action.READ);
    }

    @Test
    void theCatalogStillNoticesWhatHappensToAWrappedFile() throws IOException {
        replaceStore(ForwardingStore::new);
        Files.delete(fixture.path("a.img"));
        fixture.passTimeUntil(() -> volume.store().condition().unlinked());
        assertThat(fixture.volumeEntry("default/1").deletedFileWarning()).contains("deleted");
    }

    @Test
    void aHoldWaitsForEarlierWritesAndSyncs() {
        for (Capsule command : List.of(Capsule.write(0, 1).withInCapsuleData(filled(512, 1)), Capsule.flush())) {
            fixture.disks.hold(_ -> true);
            io.send(command);
            fixture.target.until(() -> fixture.disks.held() == 1);
            CompletableFuture<Volume.Hold> hold = volume.hold();
            fixture.target.advance(Duration.ofSeconds(1));
            assertThat(hold).isNotDone();
            fixture.disks.release();
            await(hold).close();
            assertOk(io.next());
        }
    }

    @Test
    void aHoldThatItsCallerHasGivenUpStopsNothing() {
        fixture.disks.hold(_ -> true);
        io.send(Capsule.flush());
        fixture.target.until(() -> fixture.disks.held() == 1);
        volume.hold().cancel(false);
        fixture.target.settle();
        fixture.disks.release();
        assertOk(io.next());
        assertOk(io.writing(Capsule.write(0, 1), filled(512, 5)));
    }

    @Test
    void commandsThatArriveDuringAHoldWaitAndThenGoToTheNewStore() {
        Store original = volume.store();
        Volume.Hold hold = await(volume.hold());
        io.send(Capsule.write(0, 1).withInCapsuleData(filled(512, 3)), Capsule.flush());
        fixture.target.advance(Duration.ofSeconds(1));
        assertThat(fixture.disks.log).isEmpty();

        hold.replaceStore(otherStore(), WriteGuard.LOCAL);
        hold.close();
        assertOk(io.next());
        assertOk(io.next());
        assertThat(fixture.bytesOf("a.img", 0, 512)).containsOnly(0);
        assertThat(fixture.bytesOf("b.img", 0, 512)).containsOnly(3);
        assertThatIllegalStateException().isThrownBy(() -> hold.replaceStore(original, WriteGuard.LOCAL));
        replaceStore(_ -> original);
    }
}
