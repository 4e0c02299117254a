// Where a deep fit's rows come from, and the hook through which several processes share one fit.
#pragma once

#include <cstdint>
#include <vector>

#include "gpstack/inference/common/data.hpp"
#include "gpstack/likelihoods/interface.hpp"
#include "gpstack/linalg/kmeans.hpp"

namespace gpstack::detail {

/// NaN in y is a missing value. The ids key each row's random numbers, and find its latent input if it has one.
struct IndexedRows {
  Data data{};
  std::vector<Index> ids{};

  static IndexedRows all_of(Data data) {
    std::vector<Index> ids = first_indices(data.rows());
    return {std::move(data), std::move(ids)};
  }
  static IndexedRows some_of(const Data& data, const std::vector<Index>& ids) { return {data.subset(ids), ids}; }
};

/// What a fit must know of all its rows before it starts.
struct Summary {
  /// The sample is smaller where rows are long, as images are, since a start keeps several copies of it.
  static Index most_sampled(Index inputs) {
    return std::clamp<Index>((Index{1} << 21) / std::max<Index>(inputs, 1), 2048, 16384);
  }

  Index rows{};
  /// All rows in order, or `most_sampled` at random. It has each target's largest, so no class is overlooked.
  IndexedRows sample{};
  Scales inputs{};
  Scales targets{};
  /// Tells these rows from others.
  std::uint64_t key{};
  /// Whether the scales are those of all rows, and not of the sample alone.
  bool scales_are_whole{true};

  static Summary of(const RowsView& data) {
    const Index rows = data.y.rows();
    const Index most = most_sampled(data.x.cols());
    std::vector<Index> ids = random_rows(rows, most);
    for (Index d = 0; d < data.y.cols() && rows > most; ++d) {
      const auto is_less = [](double a, double b) { return a < b || (std::isnan(a) && !std::isnan(b)); };
      const Index largest = std::max_element(&data.y(0, d), &data.y(0, d) + rows, is_less) - &data.y(0, d);
      if (std::find(ids.begin(), ids.end(), largest) == ids.end()) ids.push_back(largest);
    }
    return {rows, {data.subset(ids), ids}, Scales::of(data.x), Scales::of(data.y), data.key()};
  }
};

/// The triangular parameters of which only the diagonals are learned.
using Diagonals = std::vector<const Parameter*>;

/// The rows of a variational fit, whether in memory, streamed, or sharded over MPI ranks. Each step calls `fill` and
/// then `reduce`, on the thread that called `fit`. The defaults of the last three members suit a single process.
class TrainingRows {
 public:
  virtual ~TrainingRows() = default;

  /// Describes the rows of all processes together. It must not change during the fit.
  virtual const Summary& summary() const = 0;
  /// Throws if the likelihood cannot take a target.
  virtual void check(const LikelihoodInterface& likelihood) const = 0;
  /// Writes this process's part of the step's batch of `size` rows, and returns their weight: how many rows of the data
  /// each stands for. A paused fit resumes to the same bits only if the batch depends on the arguments alone.
  virtual double fill(Index step, Index size, std::uint64_t seed, IndexedRows& batch) = 0;

  /// Returns whether this process adds the layers' KL terms. Exactly one must.
  virtual bool adds_kl() const { return true; }
  /// Sums the objective and the gradient over the processes. Returns false on all of them if any has asked to stop.
  virtual bool reduce(double& /*objective*/, Vector& /*gradient*/, const ParameterList&, const Diagonals&) {
    return true;
  }
  /// Asks to stop. Returns true if this process may stop at once, and false if it must wait for the next `reduce`.
  virtual bool request_stop() { return true; }
};

/// Each epoch is a new permutation, of which a remainder too short for a batch is left out. A step costs the same
/// whatever the number of rows. The rows are not copied, so they must outlive it.
class RowsInMemory : public TrainingRows {
 public:
  explicit RowsInMemory(const RowsView& data) : data_(data), summary_(Summary::of(data)) {}

  const Summary& summary() const override { return summary_; }
  void check(const LikelihoodInterface& likelihood) const override { likelihood.check(view(data_.y), 0); }

  double fill(Index step, Index size, std::uint64_t seed, IndexedRows& batch) override {
    const Index rows = summary_.rows;
    size = std::min(size, rows);
    batch.ids.resize(to_size(size));
    const Index per_epoch = size > 0 ? rows / size : 1;
    const std::uint64_t key = key_of(seed, step / per_epoch);
    for (Index i = 0; i < size; ++i) batch.ids[to_size(i)] = step % per_epoch * size + i;
    if (size < rows) permute(batch.ids, rows, key);
    gather(data_.x, batch.ids, batch.data.x);
    gather(data_.y, batch.ids, batch.data.y);
    if (data_.known_noise.size() > 0) gather(data_.known_noise, batch.ids, batch.data.known_noise);
    return size > 0 ? static_cast<double>(rows) / static_cast<double>(size) : 0;
  }

 private:
  RowsView data_;
  Summary summary_;
};

}  // namespace gpstack::detail
