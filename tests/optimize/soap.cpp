// SOAP, on gradients whose principal axes are known.
#include "gpstack/optimize/soap.hpp"

#include <Eigen/QR>

#include "support/numeric.hpp"

namespace gpstack::test::soap {
using namespace numeric;

TEST_CASE("SOAP finds the principal axes of its gradients, and takes Adam's steps along them") {
  // The gradients are Q D E, for an orthogonal Q, D = diag(1, 1/3, 1/9 ...) and standard normal E.
  const Matrix q = normals(5, 5, 1).householderQr().householderQ();
  const Vector scales = mapped(grid(5, 0, 4), [](double k) { return std::pow(3, -k); });
  detail::Soap soap{.left = detail::GradientAxes::of_size(5)};
  Matrix first = Matrix::Zero(5, 3);
  Matrix second = first;
  Scratch scratch;
  const auto move_for = [&](Matrix gradient, Index step) {
    const Scratch::Frame frame(scratch);
    soap.step(view(gradient), {0.1, step}, view(first), view(second), scratch);
    return gradient;
  };
  for (Index step = 1; step <= 1000; ++step)
    move_for(product(q * scales.asDiagonal(), normals(5, 3, static_cast<std::uint64_t>(step))), step);
  const Matrix axes = soap.left.axes;
  CHECK(gap(product(transposed(axes), axes), Matrix::Identity(5, 5)) < 1e-12);
  CHECK(gap(product(transposed(axes), q).cwiseAbs(), Matrix::Identity(5, 5)) < 0.1);

  // With no memory, Adam's first step is the rate times the gradient's sign, here in the turned axes.
  first.setZero();
  second.setZero();
  const Matrix gradient = normals(5, 3, 0);
  CHECK(gap(move_for(gradient, 1), product(axes, affine(product(transposed(axes), gradient).cwiseSign(), 0.1))) < 1e-6);
}

}  // namespace gpstack::test::soap
