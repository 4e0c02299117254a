// A network keeps far inputs far, whatever its weights.
#include "kernels/support.hpp"

namespace gpstack::test {
namespace {

Network network_on(const Matrix& x, const std::vector<Index>& widths, std::uint64_t seed = 0) {
  Network network{.widths = widths};
  network.initialize({.inputs = x, .scales = Scales::standard(x.cols()), .seed = seed});
  return network;
}

Matrix mapped_by(const Network& network, const Matrix& x) {
  Matrix h(x.rows(), network.feature_count());
  Scratch scratch;
  network.features(view(x), view(h), scratch);
  return h;
}

}  // namespace

TEST_CASE("a layer follows its formula") {
  const Matrix x = normal_matrix(9, 3);
  const Network network = network_on(x, {5});
  const Matrix& w = network.layers[0].weights.value();
  const Matrix gram = w.transpose() * w;
  const Matrix u = x * w / std::pow(1 + gram.squaredNorm() / std::pow(0.95, 4), 0.25);
  const double gain = std::sqrt(5) / std::pow(3, 0.25);
  Matrix expected(9, 5);
  for (Index i = 0; i < 9; ++i) {
    for (Index j = 0; j < 5; ++j) {
      expected(i, j) = (j < 3 ? x(i, j) : 0) + std::sin(std::atan(gain * u(i, j) + network.layers[0].bias(j))) / gain;
    }
  }
  CHECK(frobenius_gap(mapped_by(network, x), expected) < 1e-14);
}

TEST_CASE("weights that try to cancel the skip cannot collapse distances") {
  const Matrix x = 0.1 * normal_matrix(40, 3);
  for (const Index width : {3, 8}) {
    for (const double size : {-1.0, -1e6, 1e6}) {
      Network network = network_on(x, {width});
      network.layers[0].weights.mutable_value().setZero()(0, 0) = size;
      network.layers[0].bias.mutable_value().setZero();
      Matrix moved = x;
      moved.col(0).array() += 1e-3;
      const Vector stretch = (mapped_by(network, moved) - mapped_by(network, x)).rowwise().norm() / 1e-3;
      CHECK(stretch.minCoeff() >= 1 - network.bound);
      CHECK(stretch.maxCoeff() <= 1 + network.bound);
    }
  }
}

TEST_CASE("far inputs are uncorrelated with the data, even along a direction that the network ignores") {
  const Matrix x = normal_matrix(100, 6);
  for (const std::vector<Index>& widths : {std::vector<Index>{2}, {4, 16, 1}, {32, 32, 2}, {6, 12}}) {
    for (const double distance : {15.0, 1e3, 1e30}) {
      Network network = network_on(x, widths);
      network.layers[0].weights.mutable_value().row(5).setZero();
      const AnyKernel kernel = started(Warp{network, AnyKernel(RBF{})}, x);
      Matrix far = normal_matrix(200, 6, 1);
      far.row(0) << 0, 0, 0, 0, 0, 1;
      far = distance * far.rowwise().normalized();
      INFO(kernel.describe() << " at " << distance);
      CHECK(tile_of(kernel, far, x).maxCoeff() < 1e-3);
      CHECK(tile_of<float>(kernel, far, x).maxCoeff() < 1e-3);
      CHECK(tile_of<float>(kernel, far, x).allFinite());
      CHECK(tile_of(kernel, x, x).mean() > 0.2);
      CHECK(tile_of(kernel, x, x).mean() < 0.8);
    }
  }
}

TEST_CASE("weights are seeded and named, and the inner kernel's units do not depend on them") {
  const Matrix x = normal_matrix(20, 3);
  CHECK(mapped_by(network_on(x, {4, 2}, 1), x) == mapped_by(network_on(x, {4, 2}, 1), x));
  CHECK(mapped_by(network_on(x, {4, 2}, 1), x) != mapped_by(network_on(x, {4, 2}, 2), x));
  AnyKernel kernel = started(Warp{Network{.widths = {4, 2}}, RBF{}}, x);
  CHECK(parameter_of(kernel, "map.1.weights").value().rows() == 4);
  CHECK(parameter_of(kernel, "map.1.bias").size() == 2);
  CHECK(parameter_of(kernel, "kernel.lengthscale").unit(1, 0) == 1);
}

}  // namespace gpstack::test
