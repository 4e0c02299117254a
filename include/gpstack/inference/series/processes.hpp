// The small Markov processes that state-space forms are built from.
//
// Each has a state x with dx = rate · F x dt + noise. Its basis is chosen so that x has unit covariance and the first
// entry is the function's value. The correlation at a lag τ ≥ 0 is then entry (0, 0) of A(τ) = exp(rate · τ F).
#pragma once

#include <cmath>
#include <optional>
#include <span>

#include "gpstack/core/function_ref.hpp"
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
    Process process(size, rate, log_rate);
    process.coefficients_ = Matrix(size, 2 * size * size);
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
    Process process(2, rate, log_rate);
    process.damping_ = damping;
    process.damping_link = damping_link;
    return process;
  }

  /// Returns the tables at these lags, side by side, as far as `last`. Only an oscillator has one by ζ.
  View<double> tables(View<const double> lags, Table last, Scratch& scratch) const {
    const Index rows = divide_up(lags.rows, widest_strip) * widest_strip;
    const View<double> scaled = scratch.matrix<double>(rows, 1);
    for (Index i = 0; i < lags.rows; ++i) scaled(i, 0) = rate_ * lags(i, 0);
    scaled.row_range(lags.rows, rows - lags.rows).fill(0);
    const View<double> result = scratch.matrix<double>(rows, (last + 1) * size * size).row_range(0, lags.rows);
    if (damping_) {
      oscillator_tables(scaled.data, result);
    } else {
      matern_tables(scaled.data, result);
    }
    return result;
  }

  Index size;
  /// These lead from the logarithm of the rate, and from ζ, to the kernel's parameters.
  std::optional<Link> rate_link;
  std::optional<Link> damping_link;

 private:
  /// The tables are padded to whole strips of two registers, since a ragged strip would be compiled as well.
  static constexpr Index widest_strip = 2 * cache_line / Index{sizeof(double)};
  template <class Body>
  static void each_strip(Index rows, const Body& body) {
    dispatch<double>([rows, &body]<class Isa>(Isa) GPSTACK_INLINE {
      const Body own = body;
      for (Index first = 0; first < rows; first += 2 * Isa::lanes) own(Strip<Isa, 2, false>{first});
    });
  }

  Process(Index states, double rate, std::optional<Link> log_rate) : size(states), rate_link(log_rate), rate_(rate) {}

  /// dA/dτ = rate · F A
  void set_term(Index term, const Matrix& coefficient, const Matrix& drift) {
    Matrix slope(size, size);
    multiply<double>(view(slope), view(drift), view(coefficient), {.scale = rate_});
    for (Index e = 0; e < coefficient.size(); ++e) {
      coefficients_(term, e) = coefficient(e);
      coefficients_(term, coefficient.size() + e) = slope(e);
    }
  }

  /// Each entry is exp(−s) times a polynomial in s.
  void matern_tables(const double* scaled, View<double> out) const {
    each_strip(out.rows, [scaled, out, terms = view(coefficients_)]<class S>(S strip) GPSTACK_INLINE {
      const auto s = min(strip.load(scaled), 1e3);
      const auto decay = exp(s * -1.0);
      for (Index e = 0; e < out.cols; ++e) {
        ValueOf<S> polynomial = terms(terms.rows - 1, e);
        for (Index k = terms.rows - 2; k >= 0; --k) polynomial = fma(polynomial, s, terms(k, e));
        strip.store(out.col(e), polynomial * decay);
      }
    });
  }
  /// Each table has the form [u, v; −v, w].
  void oscillator_tables(const double* scaled, View<double> out) const {
    const double damping = damping_.value_or(0);
    each_strip(out.rows,
               [scaled, out, damping, rate = rate_, wave = DampedWave(damping)]<class S>(S strip) GPSTACK_INLINE {
                 using V = ValueOf<S>;
                 const auto write = [&](Table table, const V& u, const V& v, const V& w) GPSTACK_INLINE {
                   const Index first = 4 * Index{table};
                   strip.store(out.col(first), u);
                   strip.store(out.col(first + 1), v * -1.0);
                   strip.store(out.col(first + 2), v);
                   strip.store(out.col(first + 3), w);
                 };
                 const V s = min(strip.load(scaled), 1e15);
                 const auto [cosine, sine, bend] = wave(s);
                 const V skew = sine * damping;
                 write(value, cosine + skew, sine, cosine - skew);
                 if (out.cols == 4) return;
                 // dA/dτ = rate · F A
                 const V fall = sine * -rate;
                 const V turn = (cosine - skew) * rate;
                 write(by_lag, fall, turn, fma(turn, -2 * damping, fall));
                 if (out.cols == 8) return;
                 const V sine_slope = bend * -damping - s * sine;
                 const V cosine_slope = s * (skew - cosine);
                 const V skew_slope = fma(sine_slope, damping, sine);
                 write(by_damping, cosine_slope + skew_slope, sine_slope, cosine_slope - skew_slope);
               });
  }

  double rate_;
  std::optional<double> damping_;
  /// Those of a Matérn process, with a row for each power of s, and a column for each entry of A and of dA/dτ.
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
