// The small Markov processes that state-space forms are built from.
//
// Each has a state x with dx = rate · F x dt + noise. Its basis is chosen so that x has unit covariance and the first
// entry is the function's value. The correlation at a lag τ ≥ 0 is then entry (0, 0) of A(τ) = exp(rate · τ F).
#pragma once

#include <cmath>
#include <optional>
#include <span>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/threads.hpp"
#include "gpstack/kernels/damped_wave.hpp"
#include "gpstack/linalg/elementwise.hpp"
#include "gpstack/linalg/product.hpp"

namespace gpstack::detail {

/// The derivative of some quantity by one entry of the flat gradient's parameters.
struct Link {
  Index slot{};
  double slope{};
};

/// A(τ) and its derivatives are combinations of a few functions of s = rate · τ, with matrices for coefficients.
class Process {
 public:
  /// A table has a row for each lag, and a column for each entry of a matrix. These are A, dA/dτ and dA/dζ.
  enum Table : std::uint8_t { value, by_lag, by_damping };

  /// A Matérn process of order size − ½. F + I is nilpotent, so A = exp(−s) Σ (F + I)ᵏ sᵏ / k!.
  static Process matern(Index size, double rate, std::optional<Link> log_rate) {
    Process process(size, rate, log_rate, size);
    Matrix drift = Matrix::Zero(size, size);
    for (Index k = 1; k < size; ++k) {
      drift(k - 1, k) = std::sqrt(product_of(k, 2 * size - k) / product_of(2 * (size - k) - 1, 2 * (size - k) + 1));
      drift(k, k - 1) = -drift(k - 1, k);
    }
    drift(size - 1, size - 1) = -static_cast<double>(size);
    Matrix power(size, size);
    set_identity(view(power));
    for (Index k = 0; k < size; ++k) {
      process.set_term(k, power, drift);
      Matrix next = power;
      multiply<double>(view(next), view(drift), view(power), {.accumulate = true});
      for (Index e = 0; e < next.size(); ++e) power(e) = next(e) / static_cast<double>(k + 1);
    }
    return process;
  }
  static Process constant() { return matern(1, 0, {}); }

  /// F = [0, 1; −1, −2ζ], so A = cosine · I + sine · (F + ζ I). With no damping it is a pure cosine.
  static Process oscillator(double rate, Link log_rate, double damping, std::optional<Link> damping_link) {
    Process process(2, rate, log_rate, 4);
    process.damping_ = damping;
    process.damping_link = damping_link;
    const Matrix drift{{0, 1}, {-1, -2 * damping}};
    const Matrix identity{{1, 0}, {0, 1}};
    const Matrix turn{{damping, 1}, {-1, -damping}};
    process.set_term(0, identity, drift);
    process.set_term(1, turn, drift);
    process.set(1, by_damping, Matrix{{1, 0}, {0, -1}});
    process.set(2, by_damping, identity);
    process.set(3, by_damping, turn);
    return process;
  }

  /// Returns the tables at these lags, side by side, as far as `last`.
  View<double> tables(View<const double> lags, Table last, Scratch& scratch) const {
    const Index terms = last == by_damping ? coefficients_.rows() : size;
    const View<double> basis = scratch.matrix<double>(lags.rows, coefficients_.rows());
    if (damping_) {
      oscillator_basis(lags, basis);
    } else {
      matern_basis(lags, basis);
    }
    const View<double> result = scratch.matrix<double>(lags.rows, (last + 1) * size * size);
    multiply<double>(result, basis.col_range(0, terms), view(coefficients_).block(0, 0, terms, result.cols));
    return result;
  }

  Index size;
  /// These lead from the logarithm of the rate, and from ζ, to the kernel's parameters.
  std::optional<Link> rate_link;
  std::optional<Link> damping_link;

 private:
  Process(Index states, double rate, std::optional<Link> log_rate, Index terms)
      : size(states), rate_link(log_rate), rate_(rate), coefficients_(Matrix::Zero(terms, 3 * states * states)) {}

  void set(Index term, Table table, const Matrix& coefficient) {
    for (Index e = 0; e < coefficient.size(); ++e) coefficients_(term, table * size * size + e) = coefficient(e);
  }
  /// dA/dτ = rate · F A
  void set_term(Index term, const Matrix& coefficient, const Matrix& drift) {
    Matrix slope(size, size);
    multiply<double>(view(slope), view(drift), view(coefficient), {.scale = rate_});
    set(term, value, coefficient);
    set(term, by_lag, slope);
  }

  /// exp(−s) sᵏ
  void matern_basis(View<const double> lags, View<double> basis) const {
    vectorised<double>(lags.rows, [lags, basis, rate = rate_](auto strip) GPSTACK_INLINE {
      const auto s = min(strip.load(lags.data) * rate, 1e3);
      auto term = exp(s * -1.0);
      for (Index k = 0; k < basis.cols; ++k, term = term * s) strip.store(basis.col(k), term);
    });
  }
  /// The cosine, the sine, and their derivatives by ζ.
  void oscillator_basis(View<const double> lags, View<double> basis) const {
    const double damping = damping_.value_or(0);
    vectorised<double>(lags.rows,
                       [lags, basis, damping, rate = rate_, wave = DampedWave(damping)](auto strip) GPSTACK_INLINE {
                         const auto s = min(strip.load(lags.data) * rate, 1e15);
                         const auto motion = wave(s);
                         strip.store(basis.col(0), motion.cosine);
                         strip.store(basis.col(1), motion.sine);
                         strip.store(basis.col(2), s * (motion.sine * damping - motion.cosine));
                         strip.store(basis.col(3), motion.bend * -damping - s * motion.sine);
                       });
  }

  double rate_;
  std::optional<double> damping_;
  Matrix coefficients_;
};

/// The transitions of a product of processes over some lags. Its state is the Kronecker product of theirs.
class Transitions {
 public:
  Transitions() = default;
  /// It lives in the scratch, and has the tables as far as `last`.
  Transitions(std::span<const Process> factors, View<const double> lags, Process::Table last, Scratch& scratch)
      : factors_(factors),
        lags_(lags.data),
        tables_(scratch.array<View<double>>(std::ssize(factors))),
        scratch_(&scratch) {
    for (std::size_t f = 0; f < factors.size(); ++f) {
      const Process::Table wanted = factors[f].damping_link ? last : std::min(last, Process::by_lag);
      tables_[f] = factors[f].tables(lags, wanted, scratch);
    }
  }

  /// Calls `use` with the derivative of the product's table by each log rate and each ζ, and with its link.
  void each_tangent(FunctionRef<void(const Link&, View<const double>)> use) const {
    for (std::size_t f = 0; f < factors_.size(); ++f) {
      const Scratch::Frame frame(*scratch_);
      if (const auto& link = factors_[f].damping_link) use(*link, table(f, Process::by_damping));
      if (const auto& link = factors_[f].rate_link) {
        // dA / d log rate = τ dA/dτ
        const View<const double> slopes = table(f, Process::by_lag);
        const View<double> tangents = scratch_->matrix<double>(slopes.rows, slopes.cols);
        scale_rows<double>(tangents, slopes, lags_);
        use(*link, tangents);
      }
    }
  }

  /// Returns the product's table, with one factor's replaced by a derivative.
  View<double> table(std::size_t factor = 0, Process::Table kind = Process::value) const {
    View<double> product;
    Index size = 1;
    for (std::size_t f = 0; f < factors_.size(); ++f) {
      const Index own = factors_[f].size;
      const View<double> next = tables_[f].col_range((f == factor ? kind : Process::value) * own * own, own * own);
      product = f == 0 ? next : kronecker(product, size, next, own);
      size *= own;
    }
    return product;
  }

 private:
  View<double> kronecker(View<const double> a, Index p, View<const double> b, Index q) const {
    const View<double> product = scratch_->matrix<double>(a.rows, p * q * p * q);
    for (Index j = 0; j < p * q; ++j) {
      for (Index i = 0; i < p * q; ++i) {
        multiply_entries<double>(product.col_range(i + j * p * q, 1), a.col_range(i / q + j / q * p, 1),
                                 b.col_range(i % q + j % q * q, 1));
      }
    }
    return product;
  }

  std::span<const Process> factors_;
  const double* lags_{};
  std::span<View<double>> tables_;
  Scratch* scratch_{};
};

}  // namespace gpstack::detail
