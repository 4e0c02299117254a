// Dropout on the inputs of a classifier of images, spectra and the like (Srivastava et al. 2014).
//
// A skip from hundreds of columns has more weights than there are rows, and no prior, so it learns the rows by heart.
// Hiding some of the columns in each step stops that. It is harmless only where other columns say much the same, so a
// column takes part only if it follows the one before it closely, as a pixel follows its neighbour.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "gpstack/inference/variational/rows.hpp"
#include "gpstack/inference/variational/spec.hpp"

namespace gpstack::detail {

class InputDropout {
 public:
  InputDropout(const LayeredSpec& spec, const Summary& rows) : centres_(rows.inputs.centre) {
    const Matrix& x = rows.sample.data.x;
    const LayerParts& first = spec.layers.front();
    if (!spec.head.likelihood->traits().classifier || rows.rows < defaults::many_rows ||
        x.cols() <= defaults::many_columns || !first.has_skip() || !first.learns_skip() ||
        !first.category_columns.empty())
      return;
    for (Index d = 1; d < x.cols(); ++d) {
      const Vector before = x.col(d - 1).array() - centres_(d - 1);
      const Vector own = x.col(d).array() - centres_(d);
      if (dot(before, own) > defaults::least_correlation * std::sqrt(dot(before, before) * dot(own, own)))
        columns_.push_back(d);
    }
    if (2 * std::ssize(columns_) < x.cols()) columns_.clear();
  }

  /// The weight of the KL terms in a step. Dropout does part of their work, and with both in full the fit is too
  /// smooth.
  double kl_weight() const { return columns_.empty() ? 1 : defaults::kl_weight_under_dropout; }

  /// Puts some entries at their column's centre, and stretches the others so that each keeps its expectation.
  void apply(IndexedRows& batch, std::uint64_t key) const {
    constexpr auto threshold = static_cast<std::uint64_t>(defaults::dropout * 0x1p64);
    for (const Index d : columns_) {
      const std::uint64_t own = key_of(key, d);
      const double centre = centres_(d);
      for (Index i = 0; i < batch.data.rows(); ++i) {
        const bool kept = scramble(own + golden_step * static_cast<std::uint64_t>(batch.ids[to_size(i)])) >= threshold;
        double& entry = batch.data.x(i, d);
        entry = centre + (entry - centre) * (static_cast<double>(kept) * (1 / (1 - defaults::dropout)));
      }
    }
  }

 private:
  Vector centres_;
  std::vector<Index> columns_;
};

}  // namespace gpstack::detail
