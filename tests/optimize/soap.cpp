// SOAP against Adam, on a quadratic whose valley lies askew.
#include "gpstack/optimize/soap.hpp"

#include <Eigen/QR>

#include "support/numeric.hpp"

namespace gpstack::test::soap {
using namespace numeric;

TEST_CASE("SOAP keeps its axes orthonormal, and nears the top of a skewed valley far sooner than Adam") {
  // The function is −½ tr (X − T)ᵀ H (X − T), and H has the eigenvalues 1, 1/4 ... 4⁻⁷ along random axes.
  const Matrix turn = normals(8, 8, 1).householderQr().householderQ();
  const Vector curvatures = mapped(grid(8, 0, 7), [](double k) { return std::pow(4, -k); });
  const Matrix hessian = product(turn * curvatures.asDiagonal(), transposed(turn));
  const Matrix top = normals(8, 3, 2);
  const auto distance_after = [&](detail::Soap& soap) {
    Matrix x = Matrix::Zero(8, 3);
    Matrix first = x;
    Matrix second = x;
    Scratch scratch;
    for (Index step = 1; step <= 300; ++step) {
      const Scratch::Frame frame(scratch);
      Matrix move = product(hessian, top - x);
      soap.step(view(move), {0.05, step}, view(first), view(second), scratch);
      x += move;
    }
    return rms_gap(x, top);
  };
  detail::Soap adam;
  detail::Soap soap = detail::Soap::of_shape(8, 3);
  CHECK(distance_after(soap) < distance_after(adam) / 5);
  CHECK(gap(product(transposed(soap.left.axes), soap.left.axes), Matrix::Identity(8, 8)) < 1e-12);
}

}  // namespace gpstack::test::soap
