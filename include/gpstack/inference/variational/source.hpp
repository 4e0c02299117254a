// Rows that come a batch at a time, from a file or a simulator, and are never all in memory.
#pragma once

#include <concepts>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "gpstack/inference/variational/rows.hpp"

namespace gpstack {

/// Which rows a source is asked for: `first` to `first + count − 1`, which never pass its last row.
struct BatchPosition {
  Index first{};
  Index count{};
  /// How many times the fit has been through all the rows.
  Index pass{};
};

/// What a source fills in, with a row for each point. The source gives the matrices their sizes.
struct Batch {
  Matrix x{};
  Matrix y{};
  /// A variance for each entry of y, as in `Observed`, or empty.
  Matrix known_noise{};
};

/// A source has `rows()`, its number of rows, and `fill(position, batch)`, which gives the rows that are asked for.
///
/// A fit first samples stretches of rows from all over the source, and then reads it in order, pass after pass, on the
/// caller's thread. So the order should be random. If the rows depend on the position alone, a stopped fit resumes to
/// the same bits. A source that cannot seek may ignore `first` and give its next rows.
template <class S>
concept BatchSource = requires(S& source, const BatchPosition& position, Batch& batch) {
  { source.rows() } -> std::convertible_to<Index>;
  source.fill(position, batch);
};

namespace detail {

class StreamedRows : public TrainingRows {
 public:
  using Fill = std::function<void(const BatchPosition&, Batch&)>;

  StreamedRows(Index rows, Fill source, bool gaps) : gaps_(gaps), source_(std::move(source)) {
    if (rows < 1) fail("fit: the source has ", rows, " rows; give at least one");
    const Index sampled = std::min(rows, Summary::most_sampled(1));
    const Index runs = sampled < rows ? 64 : 1;
    IndexedRows sample;
    for (Index run = 0; run < runs; ++run) {
      const Index first = run * ((rows - sampled / runs) / std::max<Index>(runs - 1, 1));
      read({first, sampled / runs}, sample, run * (sampled / runs), sampled);
      sampled_targets_.emplace_back(first, piece_.y);
    }
    const std::vector<Index> order = sampled < rows ? permuted_rows(sampled, sampled) : first_indices(sampled);
    summary_ = Summary::of(IndexedRows::some_of(sample.data, order).data);
    for (Index& id : summary_.sample.ids) id = sample.ids[to_size(order[to_size(id)])];
    summary_.rows = rows;
    summary_.scales_are_whole = sampled == rows;
    summary_.key = key_of(summary_.key, rows);
  }

  const Summary& summary() const override { return summary_; }

  /// Checks the sample now, and keeps the likelihood to check each batch.
  void check(const LikelihoodInterface& likelihood) const override {
    likelihood_ = &likelihood;
    for (const auto& [first, y] : sampled_targets_) likelihood.check(view(y), first);
    check_takes(summary_.sample.data.known_noise);
  }

  /// A batch that spans the end of a pass is read in two pieces.
  double fill(Index step, Index size, std::uint64_t, IndexedRows& batch) override {
    const Index rows = summary_.rows;
    for (Index done = 0; done < size;) {
      const Index position = step * size + done;
      const Index count = std::min(size - done, rows - position % rows);
      read({position % rows, count, position / rows}, batch, done, size);
      done += count;
    }
    return static_cast<double>(rows) / static_cast<double>(size);
  }

 private:
  /// Puts the source's rows into a set of `size` rows, from row `at` on.
  void read(const BatchPosition& position, IndexedRows& into, Index at, Index size) {
    // An entry that the source forgets must not pass for data.
    constexpr double unset = std::numeric_limits<double>::quiet_NaN();
    Batch batch{Matrix::Constant(position.count, inputs_, unset), Matrix::Constant(position.count, targets_, unset)};
    source_(position, batch);
    piece_ = {std::move(batch.x), std::move(batch.y), std::move(batch.known_noise)};
    if (inputs_ == 0) {
      inputs_ = piece_.x.cols();
      targets_ = piece_.y.cols();
    }
    check_piece(position);

    if (at == 0) {
      resize(into.data.x, size, inputs_);
      resize(into.data.y, size, targets_);
      into.data.known_noise.resize(0, 0);
      into.ids.resize(to_size(size));
    }
    view(into.data.x).row_range(at, position.count).assign(view(piece_.x));
    view(into.data.y).row_range(at, position.count).assign(view(piece_.y));
    for (Index i = 0; i < position.count; ++i) into.ids[to_size(at + i)] = position.first + i;
    if (piece_.known_noise.size() == 0) return;
    if (into.data.known_noise.size() == 0) into.data.known_noise.setZero(size, targets_);
    view(into.data.known_noise).row_range(at, position.count).assign(view(piece_.known_noise));
  }

  void check_piece(const BatchPosition& position) const {
    const auto check_size = [&](const Matrix& given, std::string_view name, Index columns) {
      if (given.rows() == position.count && given.cols() == columns) return;
      fail("fit: the source's ", name, " at row ", position.first, " is ", given.rows(), " x ", given.cols(),
           "; give the ", position.count, " rows that were asked for, with the same ", columns, " column(s) each time");
    };
    check_size(piece_.x, "x", inputs_);
    check_size(piece_.y, "y", targets_);
    if (piece_.known_noise.size() > 0) check_size(piece_.known_noise, "known_noise", targets_);
    piece_.check(position.first, gaps_);
    if (likelihood_ == nullptr) return;
    likelihood_->check(view(piece_.y), position.first);
    check_takes(piece_.known_noise);
  }

  void check_takes(const Matrix& known_noise) const {
    if (known_noise.size() == 0 || likelihood_->traits().takes_known_noise) return;
    fail("fit: the source gives known_noise, which the likelihood ", likelihood_->describe(),
         " cannot take; leave it empty, or use Gaussian or Heteroscedastic");
  }

  /// Whether NaN in y is a value that was not measured.
  bool gaps_;
  Fill source_;
  Index inputs_{};
  Index targets_{};
  Data piece_;
  Summary summary_;
  /// The targets of each sampled stretch with its first row, so that a message names the source's own row.
  std::vector<std::pair<Index, Matrix>> sampled_targets_;
  /// The likelihood of the spec that is being fitted, which must be given again if that spec is replaced.
  mutable const LikelihoodInterface* likelihood_{};
};

/// The source must outlive it.
template <BatchSource S>
class RowsFromSource final : public StreamedRows {
 public:
  RowsFromSource(S& source, bool gaps)
      : StreamedRows(
            static_cast<Index>(source.rows()),
            [&source](const BatchPosition& position, Batch& batch) { source.fill(position, batch); }, gaps) {}
};

}  // namespace detail
}  // namespace gpstack
