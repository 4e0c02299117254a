// Three ways to give a network error bars: a GP on its last hidden layer, a GP on its residuals, and a network inside
// the kernel. The first two leave the network as it is.
//
//   network_uncertainty [DATA.csv] [PLOT.svg]      The last column of the file is the target.
#include <algorithm>
#include <cmath>
#include <exception>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/tools.hpp"
#include "networks/perceptron.hpp"
#include "support/matrices.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

double truth(double x) { return std::sin(2 * x) + 0.3 * x; }

/// A wave that was measured on two stretches, with a gap between them.
Matrices wave(Index rows) {
  tools::Random random(0);
  Matrices data{Matrix(rows, 1), Matrix(rows, 1)};
  for (Index i = 0; i < rows; ++i) {
    data.x(i) = (i % 2 == 0 ? -3 : 1) + 2 * random.uniform();
    data.y(i) = truth(data.x(i)) + 0.15 * random.normal();
  }
  return data;
}

struct Split {
  Matrices train{};
  Matrices test{};
};

/// In random order, a fifth of the rows for testing. An exact GP's cost is cubic, so at most 1,000 train.
Split split(const Matrices& data) {
  const Index rows = data.x.rows();
  if (rows < 10) tools::fail("the file has ", rows, " complete rows; give at least 10");
  std::vector<Index> train;
  std::vector<Index> test;
  for (Index i = 0; i < std::min<Index>(rows, 1250); ++i) {
    (i % 5 == 0 ? test : train).push_back(tools::permuted(i, rows, 0));
  }
  const auto all_of = [](const Matrix& m) { return Eigen::seqN(0, m.cols()); };
  return {{data.x(train, all_of(data.x)), data.y(train, all_of(data.y))},
          {data.x(test, all_of(data.x)), data.y(test, all_of(data.y))}};
}

Matrix standardised(const Matrix& values, const Scales& scales) {
  return (values.rowwise() - scales.centre.transpose()) * scales.spread.cwiseInverse().asDiagonal();
}

/// The network that you already have, in the units of the data.
class Trained {
 public:
  explicit Trained(const Matrices& data)
      : inputs_(Scales::of(data.x)),
        target_(Scales::of(data.y)),
        network_(standardised(data.x, inputs_), standardised(data.y, target_), {.steps = 4000}) {}

  Matrix hidden(const Matrix& x) const { return network_.hidden(standardised(x, inputs_)); }
  Matrix predict(const Matrix& x) const {
    return network_.predict(standardised(x, inputs_)).array() * target_.spread(0) + target_.centre(0);
  }

 private:
  Scales inputs_;
  Scales target_;
  Perceptron network_;
};

struct Route {
  std::string name{};
  std::function<Prediction(const Matrix&)> predict{};
};

Route on_hidden_layer(const Trained& network, const Matrices& data) {
  const Matrix h = network.hidden(data.x);
  // One lengthscale for all units: with one each, the GP would ignore those that only unfamiliar inputs excite.
  ExactGP gp{RBF{.lengthscale = Scales::of(h).spread.norm()}, ConstantMean{}, Gaussian{}};
  gp.fit(h, data.y);
  return {"GP on the hidden layer", [network, gp](const Matrix& x) { return gp.predict(network.hidden(x)); }};
}

Route on_residuals(const Trained& network, const Matrices& data) {
  // Residuals are small where the network was trained and say nothing of elsewhere. So the size and the reach of its
  // errors are stated, not learned: as large as the target varies, a spread away from the data.
  const double variance = std::pow(Scales::of(data.y).spread(0), 2);
  const Vector reach = Scales::of(data.x).spread * std::sqrt(static_cast<double>(data.x.cols()));
  ExactGP gp{Matern52{.lengthscale = fixed(reach), .variance = fixed(variance)}, ZeroMean{}, Gaussian{}};
  gp.fit(data.x, data.y - network.predict(data.x));
  return {"GP on the residuals", [network, gp](const Matrix& x) {
            Prediction prediction = gp.predict(x);
            prediction.mean += network.predict(x);
            return prediction;
          }};
}

Route inside_the_kernel(const Matrices& data) {
  const Index width = std::max<Index>(16, data.x.cols());
  const RBF on_features{.lengthscale = std::sqrt(static_cast<double>(data.x.cols()))};
  DeepGP gp{
      Warp{Network{.widths = {width, width}}, on_features}, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 50}};
  gp.fit(data.x, data.y, {.steps = 1000});
  return {"Network inside the kernel", [gp](const Matrix& x) { return gp.predict(x); }};
}

void print_scores(const Route& route, const Matrices& test, const Matrix& distant) {
  const Prediction p = route.predict(test.x);
  const Eigen::ArrayXd squares = (p.mean - test.y).array().square();
  const Eigen::ArrayXd limits = 1.96 * 1.96 * p.variance;
  const auto root = [](double variance) { return tools::rounded(std::sqrt(variance), 3); };
  std::cout << route.name << ": rmse " << root(squares.mean()) << ", 95% coverage "
            << tools::rounded((squares < limits).cast<double>().mean(), 2) << "\n  deviations: aleatoric "
            << root(p.aleatoric.mean()) << ", epistemic " << root(p.epistemic.mean()) << ", epistemic far away "
            << root(route.predict(distant).epistemic.mean()) << '\n';
}

void draw_curve(Panel& panel, const Route& route, const Matrices& data, bool simulated) {
  const double reach = (data.x.maxCoeff() - data.x.minCoeff()) / 2;
  const Vector grid = Vector::LinSpaced(120, data.x.minCoeff() - reach, data.x.maxCoeff() + reach);
  const Prediction p = route.predict(grid);
  const auto band = [&](const Matrix& variance, const Style& style) {
    const Vector half = 1.96 * variance.cwiseSqrt();
    panel.band(grid, Vector(p.mean - half), Vector(p.mean + half), style);
  };
  band(p.variance, {"95% of y", orange});
  band(p.epistemic, {"epistemic part", sky, 1, 0.6});
  if (simulated)
    panel.line(grid, Vector(grid.unaryExpr(&truth)), {.label = "truth", .colour = ink, .size = 0.6, .dashed = true});
  panel.scatter(data.x, data.y, {"", ink, 0.6}).line(grid, p.mean, {"", blue}).x_axis({"input"}).y_axis({"target"});
}

void draw_against_truth(Panel& panel, const Route& route, const Matrices& test) {
  const Prediction p = route.predict(test.x);
  const Vector half = 1.96 * p.variance.cwiseSqrt();
  panel.error_bars(test.y, Vector(p.mean - half), Vector(p.mean + half), {"95% of y", sky});
  panel.scatter(test.y, p.mean, {"", blue, 0.6}).diagonal().x_axis({"held-out target"}).y_axis({"prediction"});
}

}  // namespace

int main(int argc, char** argv) try {
  std::string table;
  std::string plot = "network_uncertainty.svg";
  for (const std::string& argument : std::vector<std::string>(argv + 1, argv + argc)) {
    (argument.ends_with(".svg") ? plot : table) = argument;
  }
  const auto [train, test] = split(table.empty() ? wave(100) : read_matrices(table));
  const Trained network(train);
  const Matrix distant = test.x.rowwise() + 10 * Scales::of(train.x).spread.transpose();

  Figure figure({.columns = 3, .panel_width = 400, .panel_height = 340});
  std::size_t next = 0;
  for (const Route& route : {on_hidden_layer(network, train), on_residuals(network, train), inside_the_kernel(train)}) {
    print_scores(route, test, distant);
    Panel& panel = figure.panel(next++).title(route.name);
    if (train.x.cols() == 1) {
      draw_curve(panel, route, train, table.empty());
    } else {
      draw_against_truth(panel, route, test);
    }
  }
  figure.save(plot);
  std::cout << "Wrote " << plot << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
