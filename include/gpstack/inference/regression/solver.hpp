// The linear algebra of one problem: Gaussian targets, with a noise for each row.
//
// With C = k(X, X) + diag(noise) and residuals r = y − m(X), the weights are α = C⁻¹ r, and
//   the evidence is     −½ rᵀ α − ½ log |C| − (n/2) log 2π,
//   its adjoint of C is ½ (α αᵀ − C⁻¹),
//   the posterior at x  has mean k(x, X) α and variance k(x, x) − k(x, X) C⁻¹ k(X, x),
//   the other rows give row i the mean yᵢ − αᵢ / (C⁻¹)ᵢᵢ and the variance 1 / (C⁻¹)ᵢᵢ.
// A solver supplies those pieces. Means, several targets, the Laplace approximation, the search, the fit, the warnings
// and the file are written once, on top of it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/core/threads.hpp"
#include "gpstack/inference/common/fit_options.hpp"
#include "gpstack/inference/common/posterior.hpp"

namespace gpstack::detail {

/// share · unit has been added to the diagonal of C, where the unit is the mean of k(x, x).
struct Jitter {
  double share{};
  double unit{};
};

/// A factor that `add` or `remove` made. A fresh one would differ in its last bits, so a file keeps it.
struct SavedFactor {
  /// The lower triangle, row after row.
  Matrix lower{};
  Jitter jitter{};
};

struct GradientShape {
  /// The length of the flat gradient. It is 0 if none is wanted.
  Index size{};
  /// How many columns of residuals the evidence counts.
  Index targets{};

  bool operator==(const GradientShape&) const = default;
};

/// What gradients and left-out rows need of C⁻¹. It refers to its solver, and keeps its memory between updates.
class InverseCovariance {
 public:
  struct Adjoints {
    /// The derivatives by the kernel's parameters, in a flat gradient.
    Vector gradient{};
    /// The trace of the adjoint of C, which is the derivative by a noise that all rows share.
    double trace{};
  };

  virtual ~InverseCovariance() = default;
  /// Recomputes the inverse from the solver's present factorisation. Call it after each `factorise`, before the others.
  virtual void update(Workers& workers) = 0;
  /// Returns what the other rows say of g at each row: a column of means for each column of residuals, and one of
  /// variances, which rounding may leave below zero. `noise` is what `factorise` was given.
  virtual Marginals left_out(const Matrix& residuals, const Vector& noise, Workers& workers) = 0;
  /// The same for a site approximation, for which a cheaper answer may do.
  virtual Marginals cavities(const Matrix& residuals, const Vector& noise, Workers& workers) {
    return left_out(residuals, noise, workers);
  }
  /// Pulls the adjoint ½ (α αᵀ + α uᵀ + u αᵀ − targets · C⁻¹) of C back through the kernel, for the solver's weights α.
  /// It replaces the shift by u = C⁻¹ shift. That has no columns, unless an exact solver serves Laplace's method.
  virtual Adjoints pull_back(const AnyKernel& kernel, const Matrix& x, const Matrix& weights, Matrix& shift,
                             const GradientShape& shape, Workers& workers) = 0;
};

/// Solves the linear systems of one regression. It is set up in three stages: `take_inputs`, `factorise` and
/// `solve_weights`. Any stage may be repeated, in the same memory, and the later ones must then be repeated too. Every
/// call must get the same kernel as `take_inputs` did. Any number of threads may call the const members at once.
class Solver {
 public:
  virtual ~Solver() = default;

  /// Returns a new solver of the same kind and precision, with no rows.
  virtual std::unique_ptr<Solver> blank() const = 0;
  /// These return the model's name, such as "exact", and "double" or "float", as files hold them.
  virtual std::string_view name() const = 0;
  virtual std::string_view precision() const = 0;
  /// Returns what messages call the model, such as "an exact GP".
  virtual std::string_view title() const = 0;
  /// How it solves. A dense solver takes a few thousand rows, and the others any number. A filter reads one column.
  enum class Method : std::uint8_t { dense, filter, approximation };
  virtual Method method() const = 0;
  /// Throws an `InputError` if it cannot take a kernel of this structure.
  virtual void check_kernel(const AnyKernel&) const {}
  /// Its own options by name, which models print and files hold.
  using Settings = std::vector<std::pair<std::string_view, Index>>;
  virtual Settings settings() const { return {}; }
  /// Returns a blank solver with other values for those.
  virtual std::shared_ptr<const Solver> with_settings(const Settings&) const { return blank(); }
  /// Returns how many numbers stand for a row under this kernel, which the next two take as its features.
  virtual Index width_of(const AnyKernel& kernel) const { return kernel.feature_count(); }
  /// Throws a `LimitError` if so many rows, of so many features, would not fit beside `other_bytes`.
  virtual void check_size(Index rows, Index features, bool with_inverse, double other_bytes) const = 0;
  /// Returns the memory that it keeps once it has factorised so many rows.
  virtual double bytes(Index rows, Index features) const = 0;

  /// Computes and keeps what it needs of the training inputs, at the kernel's present parameters.
  virtual void take_inputs(const AnyKernel& kernel, const Matrix& x, Workers& workers) = 0;
  /// Factorises C = k(X, X) + diag(noise) with the least jitter that works, and throws a `NumericalError` if none does.
  /// It may leave all that to `solve_weights`.
  virtual void factorise(const AnyKernel& kernel, const Vector& noise, Workers& workers) = 0;
  /// Replaces each column r of the residuals by α = C⁻¹ r, which it also keeps for predictions, and returns Σ rᵀ α.
  virtual double solve_weights(Matrix& residuals, Workers& workers) = 0;
  /// Says which gradient will follow each `solve_weights`. A solver that keeps no factor then finds both in one pass.
  virtual void expect_gradient(const GradientShape&) {}
  /// Frees what only a gradient needs, before the solver is kept for predictions.
  virtual void drop_workspace() {}
  /// Says whether the evidence alone is wanted of `solve_weights`. Returns true if it will then leave the weights out.
  virtual bool skip_weights(bool) { return false; }

  /// Returns ½ log |C|.
  virtual double half_log_determinant() const = 0;
  /// Returns an inverse that is yet to be updated. It must not outlive this solver.
  virtual std::unique_ptr<InverseCovariance> inverse() const = 0;
  /// Returns what `factorise` had to add to the diagonal.
  virtual Jitter jitter() const = 0;
  /// Estimates the condition number of C with its diagonal scaled to 1. The order of magnitude is enough.
  virtual double condition_number() const = 0;

  // These predict g from the kept weights, under the contracts of their namesakes in `Posterior`. `sample` returns one
  // matrix for each draw, and `covariance` the posterior covariance of g between the rows of x.
  virtual void marginals(const Term& term, View<const double> x, MarginalViews out, Scratch& scratch) const = 0;
  virtual void differentiate(const AnyKernel& kernel, View<const double> x, Index gradient_size, Scratch& scratch,
                             UseMarginals use) const = 0;
  /// The same under `Query::mean_slopes_only`.
  virtual void differentiate_mean(const AnyKernel& kernel, View<const double> x, Index gradient_size, Scratch& scratch,
                                  UseMarginals use) const {
    differentiate(kernel, x, gradient_size, scratch, use);
  }
  virtual std::vector<Matrix> sample(const AnyKernel& kernel, const Matrix& x, const SampleOptions& options) const = 0;
  virtual Matrix covariance(const AnyKernel& kernel, const Matrix& x) const = 0;
  virtual Index block_rows() const = 0;
  virtual double operations_per_row(const AnyKernel& kernel) const = 0;

  // These optional shortcuts spare a factorisation when rows are appended, a row is removed, or a file holds the
  // factor. x and noise cover all rows of the result. Each returns a solver that is factorised but has no weights, or
  // null to have one made afresh.
  virtual std::unique_ptr<Solver> with_rows(const AnyKernel&, const Matrix& /*x*/, const Vector& /*noise*/) const {
    return {};
  }
  virtual std::unique_ptr<Solver> without_row(const AnyKernel&, const Matrix& /*x*/, Index /*row*/) const { return {}; }
  virtual std::unique_ptr<Solver> with_factor(const AnyKernel&, const Matrix& /*x*/, const SavedFactor&) const {
    return {};
  }
  /// Returns the factor if it came by a shortcut, and so could not be computed again to the last bit.
  virtual std::optional<SavedFactor> saved_factor() const { return {}; }

  // These are for a dense solver, with C = L Lᵀ.
  /// Multiplies each row by L⁻¹.
  virtual void whiten(View<double> /*rows*/, Scratch&) const {}
  /// Multiplies each column by L⁻ᵀ.
  virtual void whiten_transposed(View<double> /*columns*/, Scratch&) const {}
  /// Multiplies each column by C⁻¹.
  void solve_columns(View<double> columns, Scratch& scratch) const {
    for (Index j = 0; j < columns.cols; ++j) whiten({columns.col(j), 1, columns.rows, 1}, scratch);
    whiten_transposed(columns, scratch);
  }

  // These are for a filter.
  /// Returns the input that it reads through this kernel.
  virtual std::optional<Index> time_column(const AnyKernel&) const { return {}; }
  /// Returns each residual's error of prediction from the earlier rows, in deviations.
  virtual Matrix innovations() const { return {}; }
  /// Returns a solver of further rows, given this one's, or null unless they all come later. It does for them what
  /// `solve_weights` does, at a cost that does not depend on the earlier rows.
  virtual std::unique_ptr<Solver> continued(const Matrix& /*x*/, const Vector& /*noise*/, Matrix& /*residuals*/,
                                            double& /*quadratic_form*/) const {
    return {};
  }
  /// Returns whether it can predict at all of these rows. A continued solver cannot go back before its own.
  virtual bool reaches(View<const double> /*x*/) const { return true; }

  // These are for a solver that approximates C. The defaults are those of one that does not.
  /// An approximation may depend on the parameters in steps. This returns a blank solver that keeps the one of the
  /// kernel's present values, and so has a smooth evidence. If `sampled`, it estimates that evidence from the terms of
  /// a few thousand rows, and serves for nothing but the evidence under Gaussian noise and its gradient.
  virtual std::shared_ptr<const Solver> held_at(const AnyKernel&, const Matrix& /*x*/, bool /*sampled*/) const {
    return blank();
  }
  /// Returns how often a sample counts each row. It is empty if each counts once.
  virtual View<const double> row_weights() const { return {}; }
  /// Returns whether what such a solver keeps no longer suits the kernel.
  virtual bool has_drifted(const AnyKernel&, const Matrix& /*x*/) const { return false; }
  /// Warns if the approximation does not suit the kernel and the rows.
  virtual void check_approximation(const AnyKernel&, FitReport&) const {}

  bool is_exact() const { return method() != Method::approximation; }
  bool is_dense() const { return method() == Method::dense; }
  bool is_filter() const { return method() == Method::filter; }
  bool is_double() const { return precision() == precision_name<double>; }
};

}  // namespace gpstack::detail
