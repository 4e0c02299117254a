// Every call to MPI, and how an error on one rank reaches the others.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "gpstack/core/errors.hpp"
#include "gpstack/core/types.hpp"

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
    int is_main = 0;
    MPI_Query_thread(&thread_level_);
    MPI_Is_thread_main(&is_main);
    if (is_main == 0 && thread_level_ < MPI_THREAD_SERIALIZED) {
      fail("mpi::fit: call it from the thread that started MPI, or ask MPI_Init_thread for MPI_THREAD_SERIALIZED");
    }
    int between_groups = 0;
    if (ranks != MPI_COMM_NULL) MPI_Comm_test_inter(ranks, &between_groups);
    if (ranks == MPI_COMM_NULL || between_groups != 0) fail("mpi::fit: give a communicator of one group of ranks");
    must(MPI_Comm_dup(ranks, &ranks_));
    // The copy inherits the caller's handler, which by default ends the job before `must` can see an error.
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { MPI_Comm_free(&ranks_); }

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Under MPI_THREAD_SINGLE, which is what MPI_Init asks for, the process may not start threads.
  bool allows_threads() const { return thread_level_ > MPI_THREAD_SINGLE; }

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
    without_prefix(message).copy(failure.text.data(), failure.text.size() - 1);
    return failure;
  }

  static int count_of(Index size) {
    if (std::in_range<int>(size)) return static_cast<int>(size);
    fail<LimitError>("mpi::fit: ", size, " numbers are too many for one message; use fewer inputs or inducing points");
  }
  void must(int code) {
    if (code == MPI_SUCCESS) return;
    closed_ = true;
    std::array<char, MPI_MAX_ERROR_STRING> reason{};
    int length = 0;
    MPI_Error_string(code, reason.data(), &length);
    fail<Error>("mpi::fit: MPI reports error ", code, " (", reason.data(),
                "); call MPI_Abort, since other ranks may be waiting, and resume from the last checkpoint");
  }

  MPI_Comm ranks_{MPI_COMM_NULL};
  int rank_{};
  int size_{};
  int thread_level_{};
  bool closed_{};
  Vector message_;
  std::array<double, flags> flags_alone_{};
};

}  // namespace gpstack::detail
