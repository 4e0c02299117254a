// One rank's rows, as the training loop sees them: part of a data set that no rank holds whole.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "gpstack/inference/variational/rows.hpp"
#include "gpstack/mpi/channel.hpp"
#include "gpstack/mpi/fingerprints.hpp"
#include "gpstack/mpi/message.hpp"

namespace gpstack::detail {

/// The shards, in order of rank, are one data set. Each gives its share of a batch, weighted by the rows that it has.
class ShardedRows : public TrainingRows {
 public:
  /// A shard with no rows needs no columns either.
  ShardedRows(Data shard, Channel& channel) : channel_(channel) {
    const std::uint64_t key = shard.key();
    const Matrix shapes = channel.gather(Eigen::Matrix<Index, 5, 1>(shard.rows(), shard.x.cols(), shard.y.cols(),
                                                                    shard.known_noise.size(), Index(key >> 12U))
                                             .cast<double>());
    Index largest = 0;
    if (shapes.row(0).maxCoeff(&largest) == 0) fail("mpi::fit: no rank has any rows; give at least one");
    for (Index r = 0; r < shapes.cols(); ++r) {
      if (shapes(0, r) == 0 || shapes.col(r).segment(1, 2) == shapes.col(largest).segment(1, 2)) continue;
      fail("mpi::fit: X and y have ", shapes(1, r), " and ", shapes(2, r), " columns on rank ", r, ", but ",
           shapes(1, largest), " and ", shapes(2, largest), " on rank ", largest, "; give every rank the same columns");
    }
    if (shard.rows() == 0) shard = {Matrix(0, Index(shapes(1, largest))), Matrix(0, Index(shapes(2, largest)))};
    own_ = {static_cast<Index>(shapes.row(0).head(channel.rank()).sum()), shard.rows()};
    summarise(shard, static_cast<Index>(shapes.row(0).sum()), shapes.row(3).sum() > 0);
    summary_.key = fingerprint(shapes);
    // With a row of missing values, no shard looks one-hot by chance.
    targets_.setConstant(shard.rows() + 1, shard.y.cols(), std::numeric_limits<double>::quiet_NaN());
    targets_.topRows(shard.rows()) = shard.y;
    shard_ = std::move(shard);
    rows_.emplace(shard_);
  }

  const Summary& summary() const override { return summary_; }
  void check(const LikelihoodInterface& likelihood) const override {
    likelihood.check(view(targets_), 0);
    channel_.meet();
    likelihood.check(view(summary_.sample.data.y), 0);
  }

  double fill(Index step, Index size, std::uint64_t seed, IndexedRows& batch) override {
    const double share = static_cast<double>(size) / static_cast<double>(summary_.rows);
    const auto before = [share](Index row) { return static_cast<Index>(std::round(share * static_cast<double>(row))); };
    const Index count = std::max<Index>(before(own_.end()) - before(own_.first), 1);
    const double weight = rows_->fill(step, count, seed + static_cast<std::uint64_t>(own_.first), batch);
    for (Index& id : batch.ids) id += own_.first;
    return weight;
  }

  bool adds_kl() const override { return channel_.rank() == 0; }
  bool request_stop() override {
    stopping_ = true;
    return false;
  }

  bool reduce(double& objective, Vector& gradient, const ParameterList& parameters,
              const Diagonals& diagonals) override {
    const std::vector<Range> pieces = sent_pieces(parameters, diagonals);
    if (numbers_in(pieces) != channel_.payload_size()) {
      channel_.require_same(fingerprint(parameters),
                            "the ranks' models start differently; give all the same layers, on one kind of processor");
      channel_.resize(numbers_in(pieces));
    }
    double* at = channel_.payload();
    *at++ = objective;
    for (const Range& piece : pieces) at = std::copy_n(gradient.data() + piece.first, piece.count, at);
    const bool going = channel_.send(stopping_);
    at = channel_.payload();
    objective = *at++;
    gradient.setZero();  // what was not sent would differ between the ranks
    for (const auto& [first, count] : pieces) std::copy_n(std::exchange(at, at + count), count, &gradient(first));
    return going;
  }

 private:
  /// The sample is the one that a single process would take.
  void summarise(const Data& shard, Index rows, bool with_noise) {
    const Index inputs = shard.x.cols();
    const Index targets = shard.y.cols();
    const bool sampled = rows > Summary::most_sampled(inputs);
    std::vector<Index> ids(to_size(std::min(rows, Summary::most_sampled(inputs))));
    for (Index i = 0; i < std::ssize(ids); ++i) ids[to_size(i)] = sampled ? permuted(i, rows, 0) : i;
    for (Index d = 0; d < targets && sampled; ++d) {
      Index at = 0;
      const double top = own_.count > 0 ? shard.y.col(d).maxCoeff(&at) : std::numeric_limits<double>::lowest();
      const Matrix tops = channel_.gather(Eigen::Vector2d(top, static_cast<double>(own_.first + at)));
      tops.row(0).maxCoeff(&at);
      const auto id = static_cast<Index>(tops(1, at));
      if (std::find(ids.begin(), ids.end(), id) == ids.end()) ids.push_back(id);
    }
    Matrix all = Matrix::Zero(std::ssize(ids), inputs + (with_noise ? 2 : 1) * targets);
    for (Index i = 0; i < all.rows(); ++i) {
      const Index row = ids[to_size(i)] - own_.first;
      if (row < 0 || row >= own_.count) continue;
      all.row(i).head(inputs + targets) << shard.x.row(row), shard.y.row(row);
      if (shard.known_noise.size() > 0) all.row(i).tail(targets) = shard.known_noise.row(row);
    }
    channel_.sum(all);
    Data data{all.leftCols(inputs), all.middleCols(inputs, targets), all.rightCols(with_noise ? targets : 0)};
    summary_.rows = rows;
    summary_.inputs = sampled ? pooled_scales(shard.x) : Scales::of(data.x);
    summary_.targets = sampled ? pooled_scales(shard.y) : Scales::of(data.y);
    summary_.sample = {std::move(data), std::move(ids)};
  }

  /// Merges each shard's count, means and sums of squares about them.
  Scales pooled_scales(const Matrix& values) {
    const Index n = values.cols();
    const Vector centre = Scales::of(values).centre;
    Vector own(2 * n + 1);
    own << centre, (values.rowwise() - centre.transpose()).colwise().squaredNorm().transpose(), double(values.rows());
    const Matrix all = channel_.gather(own);
    Vector mean = Vector::Zero(n);
    Vector squares = Vector::Zero(n);
    double count = 0;
    for (Index r = 0; r < all.cols(); ++r) {
      const double added = all(2 * n, r);
      if (added == 0) continue;
      const Vector step = all.col(r).head(n) - mean;
      squares += all.col(r).segment(n, n) + step.cwiseAbs2() * (count * added / (count + added));
      count += added;
      mean += step * (added / count);
    }
    Matrix alike(2, n);  // two rows with that mean and deviation
    alike << (mean - (squares / count).cwiseSqrt()).transpose(), (mean + (squares / count).cwiseSqrt()).transpose();
    return Scales::of(alike);
  }

  Channel& channel_;
  Range own_;
  Summary summary_;
  Matrix targets_;
  Data shard_;
  std::optional<RowsInMemory> rows_;
  bool stopping_{};
};

}  // namespace gpstack::detail
