// Functions drawn from a zero-mean GP's prior, as sums of random waves (Rahimi and Recht 2007):
//
//   g(x) = Σ_j a_j cos ω_j·x + b_j sin ω_j·x,     with a_j and b_j normal
//
// Every draw has frequencies of its own, so over many draws the covariance is exactly the kernel.
#pragma once

#include <numbers>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/kernels/frequencies.hpp"
#include "gpstack/linalg/elementwise.hpp"
#include "gpstack/linalg/product.hpp"

namespace gpstack::detail {

/// Throws unless functions can be drawn from the kernel. A linear kernel has no spectrum, but as a term by itself it is
/// a random slope.
inline NormalForm form_for_draws(const AnyKernel& kernel, Index inputs) {
  NormalForm form = normal_form(kernel, inputs);
  for (const NormalForm::Term& term : form.terms) {
    for (const NormalForm::Factor& factor : term.factors) {
      if (factor.kind == NormalForm::Factor::Kind::linear && (term.factors.size() > 1 || term.white))
        form.obstacle = kernel.describe();
    }
  }
  if (form.obstacle) {
    fail("sample_functions: the kernel ", *form.obstacle, " has no known spectrum; use sample_f, which draws jointly ",
         "at the points that you give it, or a built-in stationary kernel");
  }
  return form;
}

class PriorDraw {
 public:
  /// It starts as zero. The origin only affects rounding.
  PriorDraw(Vector origin, Index outputs)
      : origin_(std::move(origin)),
        frequencies_(0, origin_.size()),
        cosines_(0, outputs),
        sines_(0, outputs),
        slopes_(Matrix::Zero(outputs, origin_.size())) {}

  /// Adds `mixing` times as many independent draws as it has columns. Each term of the kernel gets `count` waves.
  void add(const NormalForm& form, const Matrix& mixing, Index count, Random& random) {
    Scratch scratch;
    Vector normals(mixing.cols());
    const auto draw = [&](double deviation, View<double> into) {
      for (Index l = 0; l < normals.size(); ++l) normals(l) = deviation * random.normal();
      for (Index l = 0; l < normals.size(); ++l) {
        for (Index o = 0; o < mixing.rows(); ++o) into(0, o) += mixing(o, l) * normals(l);
      }
    };
    for (const NormalForm::Term& term : form.terms) {
      if (term.white) continue;
      if (!term.factors.empty() && term.factors[0].kind == NormalForm::Factor::Kind::linear) {
        for (std::size_t d = 0; const Index column : term.factors[0].columns) {
          draw(std::sqrt(form.variance(term) * form[term.factors[0].scales[d++]]),
               {&slopes_(0, column), 1, slopes_.rows(), 1});
        }
        continue;
      }
      std::vector<FrequencySampler> samplers;
      samplers.reserve(term.factors.size());
      for (const NormalForm::Factor& factor : term.factors) samplers.emplace_back(form, factor);
      const Index waves = samplers.empty() ? 1 : count;
      const Index first = frequencies_.rows();
      for (Matrix* table : {&frequencies_, &cosines_, &sines_})
        *table = stacked(*table, Matrix::Zero(waves, table->cols()));
      for (Index j = first; j < first + waves; ++j) {
        // The frequency of a product is the sum of its factors'.
        double variance = form.variance(term) / static_cast<double>(waves);
        for (const FrequencySampler& sampler : samplers)
          variance *= sampler.add(view(frequencies_).row_range(j, 1), random, scratch);
        draw(std::sqrt(variance), view(cosines_).row_range(j, 1));
        draw(std::sqrt(variance), view(sines_).row_range(j, 1));
      }
    }
  }

  /// Adds the values at one row x, and the Jacobian, outputs × inputs, unless that is empty.
  void add_at(View<const double> x, View<double> value, View<double> jacobian, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    const Index waves = frequencies_.rows();
    const View<double> centred = scratch.matrix<double>(origin_.size(), 1);
    for (Index d = 0; d < centred.rows; ++d) centred(d, 0) = x(0, d) - origin_(d);
    const View<double> work = scratch.zeros<double>(waves, 4);
    add_product<double>(work.col(0), view(frequencies_), centred.data, 1, std::numbers::inv_pi);
    vectorised<double>(waves, [work]<class S>(S strip) GPSTACK_INLINE {
      ValueOf<S> cosine;
      ValueOf<S> sine;
      cos_sin_pi(max(strip.load(work.col(0)), -0x1p49), cosine, sine);
      strip.store(work.col(0), cosine);
      strip.store(work.col(1), sine);
    });
    for (Index o = 0; o < slopes_.rows(); ++o) {
      const View<const double> a = view(cosines_).col_range(o, 1);
      const View<const double> b = view(sines_).col_range(o, 1);
      add_transposed_product<double>(&value(0, o), a, work.col(0), 1);
      add_transposed_product<double>(&value(0, o), b, work.col(1), 1);
      for (Index d = 0; d < centred.rows; ++d) value(0, o) += slopes_(o, d) * x(0, d);
      if (!jacobian) continue;
      multiply_entries<double>(work.col_range(2, 1), b, work.col_range(0, 1));
      multiply_entries<double>(work.col_range(3, 1), a, work.col_range(1, 1));
      add_scaled<double>(work.col_range(2, 1), work.col_range(3, 1), -1);
      for (Index d = 0; d < centred.rows; ++d) centred(d, 0) = slopes_(o, d);
      add_transposed_product<double>(centred.data, view(frequencies_), work.col(2), 1);
      for (Index d = 0; d < centred.rows; ++d) jacobian(o, d) += centred(d, 0);
    }
  }

  /// The values at many rows.
  Matrix operator()(View<const double> x, Scratch& scratch) const {
    Matrix values = Matrix::Zero(x.rows, slopes_.rows());
    for (Index i = 0; i < x.rows; ++i) add_at(x.row_range(i, 1), view(values).row_range(i, 1), {}, scratch);
    return values;
  }

 private:
  Vector origin_;
  /// A row for each wave.
  Matrix frequencies_;
  Matrix cosines_;
  Matrix sines_;
  /// The slopes of the linear terms: outputs × inputs.
  Matrix slopes_;
};

inline Matrix scaled_identity(Index size, double scale = 1) {
  Matrix identity = Matrix::Zero(size, size);
  for (Index i = 0; i < size; ++i) identity(i, i) = scale;
  return identity;
}

}  // namespace gpstack::detail
