// Principal components, for starting values.
#pragma once

#include "gpstack/core/random.hpp"
#include "gpstack/core/scales.hpp"
#include "gpstack/linalg/elementwise.hpp"
#include "gpstack/linalg/product.hpp"

namespace gpstack::detail {

inline Matrix standardised(Matrix x, const Scales& scales) {
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index i = 0; i < x.rows(); ++i) x(i, j) = (x(i, j) - scales.centre(j)) / scales.spread(j);
  }
  return x;
}

inline Matrix times(const Matrix& a, const Matrix& b) {
  Matrix product(a.rows(), b.cols());
  multiply<double>(view(product), view(a), view(b));
  return product;
}

/// The `count` orthonormal directions, one to a column, along which the centred rows vary most. Orthogonal iteration is
/// accurate enough for a start, and compiles in a fraction of an eigensolver's time.
inline Matrix principal_directions(const Matrix& centred, Index count) {
  const Matrix flipped = transposed(view(centred));
  const bool wide = centred.cols() > centred.rows();
  const Matrix scatter = wide ? Matrix() : times(flipped, centred);
  // A ridge keeps the directions independent where the data has fewer.
  const double total = dot(entries(centred), entries(centred));
  const double ridge = total > 0 ? 1e-6 * total : 1;
  Matrix directions(centred.cols(), count);
  Random random(0);
  for (Index i = 0; i < directions.size(); ++i) directions(i) = random.normal();
  const auto column = [&](Index j) { return view(directions).col_range(j, 1); };
  for (int iteration = 0; iteration < 60; ++iteration) {
    Matrix next = wide ? times(flipped, times(centred, directions)) : times(scatter, directions);
    add_scaled<double>(view(next), view(directions), ridge);
    directions = std::move(next);
    for (Index j = 0; j < count; ++j) {
      for (Index k = 0; k < j; ++k) add_scaled<double>(column(j), column(k), -dot(column(k), column(j)));
      const double length = std::sqrt(dot(column(j), column(j)));
      for (Index i = 0; i < directions.rows() && length > 0; ++i) directions(i, j) /= length;
    }
  }
  return directions;
}

}  // namespace gpstack::detail
