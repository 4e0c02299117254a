// Principal components, for starting values.
#pragma once

#include "gpstack/core/random.hpp"
#include "gpstack/core/scales.hpp"
#include "gpstack/linalg/product.hpp"

namespace gpstack::detail {

inline Matrix standardised(Matrix x, const Scales& scales) {
  for (Index j = 0; j < x.cols(); ++j) x.col(j) = (x.col(j).array() - scales.centre(j)) / scales.spread(j);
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
  const Matrix transposed = centred.transpose();
  const bool wide = centred.cols() > centred.rows();
  const Matrix scatter = wide ? Matrix() : times(transposed, centred);
  // A ridge keeps the directions independent where the data has fewer.
  const double ridge = centred.squaredNorm() > 0 ? 1e-6 * centred.squaredNorm() : 1;
  Matrix directions(centred.cols(), count);
  Random random(0);
  for (Index i = 0; i < directions.size(); ++i) directions(i) = random.normal();
  for (int iteration = 0; iteration < 60; ++iteration) {
    directions =
        (wide ? times(transposed, times(centred, directions)) : times(scatter, directions)) + ridge * directions;
    for (Index j = 0; j < count; ++j) {
      for (Index k = 0; k < j; ++k) directions.col(j) -= directions.col(k).dot(directions.col(j)) * directions.col(k);
      directions.col(j).normalize();
    }
  }
  return directions;
}

}  // namespace gpstack::detail
