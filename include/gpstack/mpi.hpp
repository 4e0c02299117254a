// One deep GP, fitted by several processes that each hold some of the rows. Only this header and mpi/ need MPI.
#pragma once

#include "gpstack/core/hide_macros.inc"

#include <mpi.h>

#include "gpstack/gpstack.hpp"
#include "gpstack/mpi/sharded_rows.hpp"

namespace gpstack::mpi {

/// `model.fit` on the rows of all ranks. Each calls it with its own rows, which may be none, and with the same model
/// and options; only `progress` may differ. `options.batch` counts the rows of all ranks. Either all return, with the
/// same model, or all throw and keep theirs as it was. Only the calling thread uses MPI, and under
/// MPI_THREAD_SINGLE it is the only one that works.
template <Kernel K, Mean M, Likelihood L, Precision T, Dense X, Targets Y>
FitReport fit(DeepGP<K, M, L, T>& model, const X& x, const Y& y, MPI_Comm ranks, const FitOptions& options = {}) {
  using namespace detail;
  const auto key = [](const auto& of) { return fingerprint(Access::held(of)); };
  Channel channel(ranks);
  const ScopedThreads thread_count(channel.allows_threads() ? 0 : 1);
  try {
    if (options.threads > 1 && !channel.allows_threads()) {
      fail("mpi::fit: threads is ", options.threads, ", but MPI allows one; start it with MPI_THREAD_FUNNELED");
    }
    bool empty = x.rows() == 0;
    if constexpr (Dense<Y>) empty = empty && y.rows() == 0;
    if constexpr (!Dense<Y>) empty = empty && y.y.rows() == 0;
    if (Access::held(model).spec().head.takes_gaps) fail("mpi::fit does not take missing_targets; fit in one process");
    ShardedRows rows(empty ? Data{} : data_for<L>(Access::held(model).spec().head, x, y), channel);
    channel.require_same(fit_key(0, options), "the ranks' options differ; give all the same, validation rows included");
    channel.require_same(key(model), "the ranks' models differ; construct all alike, or load all from one file");
    DeepGP<K, M, L, T> fitted = model;
    FitReport report = Access::held(fitted).fit(rows, options);
    channel.require_same(key(fitted), "the ranks ended differently; run one program, on one kind of processor");
    model = fitted;
    return report;
  } catch (...) {
    channel.share_exception();
    throw;
  }
}

/// The length of the one message that a step of this model's fit sums over the ranks.
template <Kernel K, Mean M, Likelihood L, Precision T>
Index bytes_per_step(const DeepGP<K, M, L, T>& model) {
  using namespace detail;
  const LayeredSpec& spec = *Access::held(model).solved("mpi::bytes_per_step").parts;
  return (Channel::flags + numbers_in(sent_pieces(inspect(spec), diagonal_roots(spec, mean_fields_of(spec, false))))) *
         8;
}

}  // namespace gpstack::mpi

#include "gpstack/core/restore_macros.inc"
