// A parameter: a value in the units of the data, and the rules by which it may be learned.
#pragma once

#include <initializer_list>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "gpstack/core/types.hpp"
#include "gpstack/parameters/priors.hpp"

namespace gpstack {
namespace detail {
class ParameterList;
}

/// What a user may ask of a parameter, through `fixed`, `positive`, `bounded` and `with_prior`.
struct Rules {
  bool fixed{};
  bool positive{};
  double lower{-std::numeric_limits<double>::infinity()};
  double upper{std::numeric_limits<double>::infinity()};
  std::optional<Prior> prior{};

  bool bounded() const { return std::isfinite(lower) || std::isfinite(upper); }
};

/// A number, a list or a matrix. A value is a starting point; a parameter left unset starts from the data.
///
/// It holds a current value, and the start that the user gave, if any. Its life has four stages:
///
///   stage     value   given   reached by
///   unset     empty   empty   default construction; `restart` where nothing was given
///   given     start   start   construction from a value; `assign`; `pin`; `restart`
///   started   guess   empty   `start_at`, in a part's `initialize`, and from the unset stage only
///   moved     fitted  either  an optimiser or a file, through `mutable_value`
///
/// Whether a fit may move it is apart from the stage: the user forbids it by `fixed`, and a part by `hold`.
class Parameter {
 public:
  Parameter() = default;
  Parameter(double value) : Parameter(&value, 1, std::in_place) {}
  Parameter(std::initializer_list<double> values) : Parameter(values.begin(), std::ssize(values), std::in_place) {}
  Parameter(const std::vector<double>& values) : Parameter(values.data(), std::ssize(values), std::in_place) {}
  template <Dense E>
  Parameter(const E& values) : value_(detail::to_matrix(values)), given_(value_) {}

  // Parts are made of parameters and passed by value, and inlining all those copies would slow a user's build.
  [[gnu::noinline]] Parameter(const Parameter&) = default;
  [[gnu::noinline]] Parameter(Parameter&&) noexcept = default;
  [[gnu::noinline]] Parameter& operator=(const Parameter& other) { return *this = Parameter(other); }
  [[gnu::noinline]] Parameter& operator=(Parameter&&) noexcept = default;
  [[gnu::noinline]] ~Parameter() = default;

  bool is_set() const { return value_.size() > 0; }
  /// Whether the user chose the starting value.
  bool is_given() const { return given_.size() > 0; }
  bool is_learned() const { return !rules_.fixed && !held_; }

  const Matrix& value() const { return value_; }
  Index size() const { return value_.size(); }
  /// Entry i. A single value stands for every entry.
  double operator()(Index i = 0) const { return value_(size() == 1 ? 0 : i); }

  Rules& rules() { return rules_; }
  const Rules& rules() const { return rules_; }

  // For a part's `initialize`.

  /// Takes the guess, within the bounds, unless there is a value already.
  void start_at(const Matrix& guess) {
    if (is_set()) return;
    value_ = guess;
    for (Index i = 0; i < size(); ++i) value_(i) = std::min(std::max(value_(i), rules_.lower), rules_.upper);
  }
  void start_at(double guess) { start_at(detail::one_by_one(guess)); }

  /// Optimisers see (value − centre) / unit, or log(value / unit) if it is positive. Unit and centre are one number,
  /// a column, a row or a whole matrix, and must scale with the data and not depend on current values.
  void measure_in(Matrix unit, Matrix centre = detail::one_by_one(0)) {
    unit_ = std::move(unit);
    centre_ = std::move(centre);
  }
  void measure_in(double unit) { measure_in(detail::one_by_one(unit)); }

  /// Keeps today's value through a fresh start, as if the user had given it.
  void pin() { given_ = Matrix(value_); }

  /// Keeps a redundant parameter from being learned.
  void hold(bool held = true) { held_ = held; }

  // For models.

  Matrix& mutable_value() { return value_; }
  /// The user's starting value, or an empty matrix.
  Matrix& given() { return given_; }
  const Matrix& given() const { return given_; }
  /// Takes the other's value, if it has one, as given, and adds its rules to these.
  void assign(const Parameter& from) {
    if (from.is_set()) {
      given_ = Matrix(from.value_);
      restart();
    }
    rules_.fixed |= from.rules_.fixed;
    rules_.positive |= from.rules_.positive;
    if (from.rules_.prior) rules_.prior = from.rules_.prior;
    if (from.rules_.lower == Rules{}.lower && from.rules_.upper == Rules{}.upper) return;
    rules_.lower = from.rules_.lower;
    rules_.upper = from.rules_.upper;
  }
  /// Forgets what was guessed or learned.
  void restart() { value_ = Matrix(given_); }

  double unit(Index row, Index col) const { return broadcast(unit_, row, col, 1); }
  double centre(Index row, Index col) const { return broadcast(centre_, row, col, 0); }
  bool has_unit() const { return unit_.size() > 0; }
  /// Where its entries start in the flat gradient.
  Index slot() const { return slot_; }

 private:
  friend class detail::ParameterList;

  Parameter(const double* first, Index count, std::in_place_t)
      : value_(detail::copy_of({first, count, 1, count})), given_(value_) {}

  double broadcast(const Matrix& m, Index row, Index col, double otherwise) const {
    if (m.size() == 0) return otherwise;
    if (m.rows() > value_.rows() || m.cols() > value_.cols())
      return view(m).mean();  // one value shared by many columns
    return m(std::min(row, m.rows() - 1), std::min(col, m.cols() - 1));
  }

  Matrix value_;
  Matrix given_;
  Matrix unit_;
  Matrix centre_;
  Rules rules_;
  bool held_{};
  Index slot_{};
};

/// Never learned. With no value it still starts from the data.
inline Parameter fixed(Parameter parameter = {}) {
  parameter.rules().fixed = true;
  return parameter;
}

/// Stays above zero, and is learned on a logarithmic scale.
inline Parameter positive(Parameter parameter) {
  parameter.rules().positive = true;
  return parameter;
}

/// Every entry stays within [lower, upper].
inline Parameter bounded(Parameter parameter, double lower, double upper) {
  parameter.rules().lower = lower;
  parameter.rules().upper = upper;
  return parameter;
}

/// The prior's log density at every entry is added to the objective: a MAP fit.
inline Parameter with_prior(Parameter parameter, const Prior& prior) {
  parameter.rules().prior = prior;
  return parameter;
}

/// Where a backward pass adds the derivative with respect to each parameter's value.
struct Gradient {
  double* data{};

  /// Entry i of the parameter. As in reading it, a single value stands for every entry.
  double& operator()(const Parameter& parameter, Index i = 0) const {
    return data[parameter.slot() + (parameter.size() == 1 ? 0 : i)];
  }
  View<double> matrix(const Parameter& parameter) const {
    return {data + parameter.slot(), parameter.value().rows(), parameter.value().cols(), parameter.value().rows()};
  }
};

}  // namespace gpstack
