package io.blockwire.fabric.rdma;

/**
 * The dimensions of a QP's send queue, as in {@code struct ibv_qp_cap}. Immutable.
 *
 * @param depth the most WRs that the queue holds
 * @param sges the most SGEs in one WR
 * @param inline the most bytes of inline data in one WR
 */
public record SendQueueShape(int depth, int sges, int inline) {
    @Override
    public String toString() {
        return depth + " x " + sges + (inline == 0 ? "" : ", inline " + inline);
    }
}
