// The state of a model, as the verbs that work on any model see it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/kernels/all.hpp"
#include "gpstack/models/head.hpp"
#include "gpstack/models/results.hpp"

namespace gpstack::detail {

struct Query {
  /// A deep model's base draws, a row for each component of the mixture.
  const Matrix* draws{};
  /// Only this term of the last kernel's sum.
  std::optional<Index> term{};

  Index components() const { return draws->rows(); }
};

/// A kernel or one term of it, and which of the kernel's features are that term's.
struct Term {
  const AnyKernel* kernel{};
  Range features{};

  static Term of(const AnyKernel& whole, std::optional<Index> index) {
    const Sum* const sum = index ? whole.as<Sum>() : nullptr;
    const Index count = sum != nullptr ? std::ssize(sum->terms()) : 1;
    const Index wanted = index.value_or(0);
    if (wanted < 0 || wanted >= count) {
      fail("term ", wanted, " does not exist: the kernel ", whole.describe(), " has terms 0 to ", count - 1);
    }
    if (sum == nullptr) return {&whole, {0, whole.feature_count()}};
    Index first = 0;
    for (Index t = 0; t < wanted; ++t) first += sum->terms()[unsign(t)].feature_count();
    const AnyKernel& term = sum->terms()[unsign(wanted)];
    return {&term, {first, term.feature_count()}};
  }
};

/// Once a model holds a state, nothing changes it: a call that changes the model builds another and swaps it in. So a
/// call that throws leaves the model as it was, and copies and snapshots share one state across threads.
class ModelState {
 public:
  /// Adds to dx the input's adjoint, given the adjoint of the beliefs.
  using Pullback = FunctionRef<void(Beliefs adjoint, View<double> dx)>;

  explicit ModelState(Head from) : head(std::move(from)) {}
  ModelState(const ModelState&) = default;
  ModelState& operator=(const ModelState&) = delete;
  virtual ~ModelState() = default;

  virtual std::unique_ptr<ModelState> clone() const = 0;
  virtual void visit(const Visitor& visitor) = 0;
  /// Pairs such as ("kernel", "rbf + linear"), which with the parameters' shapes are the model's structure.
  virtual std::vector<std::pair<std::string, std::string>> structure() const = 0;

  /// Follows a change to a parameter of a ready model: checks shapes, refactorises and forgets a stopped fit.
  virtual void refresh() = 0;

  /// How many columns of base draws a prediction needs, and how many rows it should take at once.
  virtual Index hidden_width() const = 0;
  virtual Index block_rows(const Query& query) const = 0;
  virtual double operations_per_row(const Query& query) const = 0;

  /// One row at which the model can predict.
  virtual Matrix typical_input() const = 0;

  /// Beliefs about g at the rows of x, on the calling thread.
  virtual void believe(View<const double> x, const Query& query, Beliefs out, Scratch& scratch) const = 0;
  /// Likewise for one row, and `use` may then pull any number of adjoints back to the input.
  virtual void differentiate(View<const double> x, const Query& query, Scratch& scratch,
                             FunctionRef<void(Beliefs, Pullback)> use) const = 0;
  /// Joint draws of g. Entry [draw][layer] has the layer's outputs at the rows of x.
  virtual std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const = 0;

  void require_ready(std::string_view verb) const {
    if (!ready) fail(verb, ": the model has no data yet; call fit (or, for an ExactGP, condition) or load first");
  }

  /// Checks every parameter and lays out the gradient.
  void lay_out() {
    const ParameterList parameters(*this);
    parameters.check();
    gradient_size = parameters.assign_slots();
    shared_gradient_size = parameters.shared_size();
  }

  Head head;
  bool ready{};
  /// Whether the values come from a fit, and so are worth keeping when other data arrives.
  bool learned{};
  /// The same for every row, so that a row's prediction does not depend on the others.
  Matrix draws = Matrix::Zero(1, 0);
  Index gradient_size{};
  Index shared_gradient_size{};
};

inline constexpr Index most_draws = 100000;

/// One draw is the path through the means.
inline Matrix base_draws(Index count, Index hidden_width) {
  if (count < 1 || count > most_draws) fail("draws is ", count, "; give a number from 1 to ", most_draws);
  return balanced_normals(hidden_width > 0 ? count : 1, hidden_width, 0);
}

}  // namespace gpstack::detail
