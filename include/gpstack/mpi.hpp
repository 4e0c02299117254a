// One deep GP, fitted by several processes that each hold some of the rows. No other header needs MPI.
#pragma once

#include <mpi.h>

#include <array>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/gpstack.hpp"

namespace gpstack::detail {

/// Collective calls that survive an exception on one rank. Wherever a rank may throw, the others' next call is an
/// all-reduce of one message whose length all have agreed on. So that rank sends the message too, with a flag set.
class Channel {
 public:
  /// The message starts with these counts of ranks.
  enum Flag : std::uint8_t { failed, stopping, meeting, flags };

  explicit Channel(MPI_Comm ranks) {
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (started == 0 || ended != 0) fail("mpi::fit: MPI is not running; call it between MPI_Init and MPI_Finalize");
    int between_groups = 0;
    if (ranks != MPI_COMM_NULL) MPI_Comm_test_inter(ranks, &between_groups);
    if (ranks == MPI_COMM_NULL || between_groups != 0) fail("mpi::fit: give a communicator of one group of ranks");
    must(MPI_Comm_dup(ranks, &ranks_));
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { MPI_Comm_free(&ranks_); }

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// What `send` sums.
  double* payload() { return message_.data() + flags; }
  Index payload_size() const { return message_.size() - flags; }
  void resize(Index payload) {
    Vector next = Vector::Zero(count_of(payload + flags));
    exchange(meeting);
    message_.swap(next);
  }
  /// A step's one all-reduce. False if any rank asks to stop.
  bool send(bool stop) { return exchange(stop ? std::optional(stopping) : std::nullopt)[stopping] == 0; }

  /// Returns once no rank has thrown.
  void meet() { exchange(meeting); }
  void sum(Matrix& values) {
    const int count = count_of(values.size());
    meet();
    must(MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_DOUBLE, MPI_SUM, ranks_));
  }
  /// Every rank's values, a column for each.
  Matrix gather(const Vector& own) {
    Matrix all = Matrix::Zero(own.size(), size_);
    all.col(rank_) = own;
    sum(all);
    return all;
  }
  /// Throws on every rank unless all give the same key. Otherwise no rank throws.
  void require_same(std::uint64_t key, std::string_view complaint) {
    std::array<std::uint64_t, 2> common{key, ~key};
    meet();
    must(MPI_Allreduce(MPI_IN_PLACE, common.data(), 2, MPI_UINT64_T, MPI_BAND, ranks_));
    if (common[0] != ~common[1]) fail("mpi::fit: ", complaint);
  }

  /// Called in a catch block, it passes the exception on to the other ranks. It allocates nothing.
  void share_exception() {
    if (!closed_) exchange(failed);
  }

 private:
  enum class Kind : std::uint8_t { other, input, numerical, limit, file };
  struct Failure {
    Kind kind{};
    std::array<char, 2048> text{};
  };

  const double* exchange(std::optional<Flag> flag) {
    double* const data = message_.size() > 0 ? message_.data() : flags_alone_.data();
    std::fill_n(data, flags, 0.0);
    if (flag) data[*flag] = 1;
    must(MPI_Allreduce(MPI_IN_PLACE, data, count_of(std::max<Index>(message_.size(), flags)), MPI_DOUBLE, MPI_SUM,
                       ranks_));
    if (data[failed] > 0) {
      close(flag == failed);
    } else if (data[meeting] > 0 && data[meeting] < size_) {
      fail("mpi::fit: the ranks are out of step; run one program, on one kind of processor");
    }
    return data;
  }

  /// The ranks that have not failed throw the error of the lowest that has.
  void close(bool has_failed) {
    closed_ = true;
    int culprit = has_failed ? rank_ : size_;
    must(MPI_Allreduce(MPI_IN_PLACE, &culprit, 1, MPI_INT, MPI_MIN, ranks_));
    Failure failure = culprit == rank_ ? current_failure() : Failure{};
    must(MPI_Bcast(&failure, sizeof(failure), MPI_BYTE, culprit, ranks_));
    if (has_failed) return;
    const std::string message = text("rank ", culprit, ": ", failure.text.data());
    if (failure.kind == Kind::input) fail<InputError>(message);
    if (failure.kind == Kind::numerical) fail<NumericalError>(message);
    if (failure.kind == Kind::limit) fail<LimitError>(message);
    if (failure.kind == Kind::file) fail<FileError>(message);
    fail<Error>(message);
  }

  static Failure current_failure() {
    Failure failure;
    std::string_view message = "an exception that is not a std::exception";
    try {
      throw;
    } catch (const std::exception& error) {
      message = error.what();
      if (dynamic_cast<const InputError*>(&error) != nullptr) failure.kind = Kind::input;
      if (dynamic_cast<const NumericalError*>(&error) != nullptr) failure.kind = Kind::numerical;
      if (dynamic_cast<const LimitError*>(&error) != nullptr) failure.kind = Kind::limit;
      if (dynamic_cast<const FileError*>(&error) != nullptr) failure.kind = Kind::file;
    } catch (...) {  // NOLINT(bugprone-empty-catch): it has no message of its own
    }
    constexpr std::string_view prefix = "gpstack: ";
    message.copy(failure.text.data(), failure.text.size() - 1, message.starts_with(prefix) ? prefix.size() : 0);
    return failure;
  }

  static int count_of(Index size) {
    if (std::in_range<int>(size)) return static_cast<int>(size);
    fail<LimitError>("mpi::fit: ", size, " numbers are too many for one message; use fewer inputs or inducing points");
  }
  void must(int code) {
    if (code == MPI_SUCCESS) return;
    closed_ = true;
    fail<Error>("mpi::fit: MPI reports error ", code, "; resume from the last checkpoint");
  }

  MPI_Comm ranks_{MPI_COMM_NULL};
  int rank_{};
  int size_{};
  bool closed_{};
  Vector message_;
  std::array<double, flags> flags_alone_{};
};

/// Of the values and the rules.
inline std::uint64_t fingerprint(const ParameterList& parameters) {
  std::uint64_t key = 0;
  for (const Named& entry : parameters) {
    const Rules& rules = entry.parameter->rules();
    const auto probe = [&](double x) {
      return rules.prior ? std::visit([x](const auto& p) { return p.log_density(Dual{x, {}}).value; }, *rules.prior)
                         : 0;
    };
    key = key_of(key, fingerprint(entry.parameter->value()), fingerprint(entry.parameter->given()), entry.learned(),
                 entry.logarithmic(), fingerprint(Matrix{{rules.lower, rules.upper, probe(0.7), probe(3)}}));
  }
  return key;
}

template <Precision T>
std::uint64_t fingerprint(const DeepState<T>& state) {
  std::uint64_t key = key_of(fingerprint(inspect(state)), sizeof(T), state.learned, state.draw_count);
  for (const auto& part : state.structure()) {
    for (const char letter : part.second) key = key_of(key, letter);
  }
  if (!state.stopped) return key;
  return key_of(key, state.stopped->key, state.stopped->history.size(), fingerprint(state.stopped->first_moment));
}

/// The pieces of the gradient that a step reads: the learned parameters', and of a q_root only the lower halves.
inline std::vector<Range> sent_pieces(const ParameterList& parameters) {
  std::vector<Range> pieces;
  for (const Named& entry : parameters) {
    const Matrix& value = entry.parameter->value();
    for (Index j = 0; j < value.cols() && entry.learned(); ++j) {
      const Index above = entry.role.triangular ? j % value.rows() : 0;
      pieces.push_back({entry.parameter->slot() + j * value.rows() + above, value.rows() - above});
    }
  }
  return pieces;
}

/// With the objective.
inline Index numbers_in(const std::vector<Range>& pieces) {
  Index count = 1;
  for (const Range& piece : pieces) count += piece.count;
  return count;
}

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
    rows_.emplace(std::move(shard));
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

  bool reduce(double& objective, Vector& gradient, const ParameterList& parameters) override {
    const std::vector<Range> pieces = sent_pieces(parameters);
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
    const bool sampled = rows > Summary::most_sampled;
    std::vector<Index> ids(unsign(std::min(rows, Summary::most_sampled)));
    for (Index i = 0; i < std::ssize(ids); ++i) ids[unsign(i)] = sampled ? permuted(i, rows, 0) : i;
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
      const Index row = ids[unsign(i)] - own_.first;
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
  std::optional<RowsInMemory> rows_;
  bool stopping_{};
};

}  // namespace gpstack::detail

namespace gpstack::mpi {

/// `model.fit` on the rows of all ranks. Each calls it with its own rows, which may be none, and with the same model
/// and options; only `progress` may differ. `options.batch` counts the rows of all ranks. Either all return, with the
/// same model, or all throw and keep theirs as it was. Only the calling thread uses MPI.
template <Kernel K, Mean M, Likelihood L, Precision T, Dense X, Targets Y>
FitReport fit(DeepGP<K, M, L, T>& model, const X& x, const Y& y, MPI_Comm ranks, const FitOptions& options = {}) {
  using namespace detail;
  const auto key = [](const auto& of) { return fingerprint(static_cast<const DeepState<T>&>(*Access::state(of))); };
  Channel channel(ranks);
  try {
    bool empty = x.rows() == 0;
    if constexpr (Dense<Y>) empty = empty && y.rows() == 0;
    if constexpr (!Dense<Y>) empty = empty && y.values.rows() == 0;
    ShardedRows rows(empty ? Data{} : data_for<L>(x, y), channel);
    channel.require_same(fit_key(0, options), "the ranks' options differ; give all the same, validation rows included");
    channel.require_same(key(model), "the ranks' models differ; construct all alike, or load all from one file");
    DeepGP<K, M, L, T> fitted = model;
    FitReport report = fit_on(fitted, rows, options);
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
  const detail::ModelState& state = *detail::Access::state(model);
  state.require_ready("mpi::bytes_per_step");
  return (detail::Channel::flags + detail::numbers_in(detail::sent_pieces(detail::inspect(state)))) * 8;
}

}  // namespace gpstack::mpi
