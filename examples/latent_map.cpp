// A map of rows that have no inputs: where each lies, how many dimensions that takes, and what belongs in the gaps.
//
//   latent_map [DATA.csv [LABEL]] [PLOT.svg]      The column named LABEL only colours the map.
#include <algorithm>
#include <cmath>
#include <exception>
#include <iostream>
#include <limits>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/tools.hpp"
#include "support/column.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

struct Rows {
  /// NaN where a value is missing.
  Matrix y{};
  /// For each row, an index into `names`.
  Vector group{};
  std::vector<std::string> names{};
};

/// Ten noisy sensors, each of which sees a wave across the same two causes. The causes form three clusters.
Rows sensors(Index count) {
  tools::Random random(0);
  Rows rows{Matrix(count, 10), Vector(count), {"cluster 1", "cluster 2", "cluster 3"}};
  for (Index i = 0; i < count; ++i) {
    rows.group(i) = static_cast<double>(i % 3);
    const double a = std::cos(2 * std::numbers::pi * rows.group(i) / 3) + 0.35 * random.normal();
    const double b = std::sin(2 * std::numbers::pi * rows.group(i) / 3) + 0.35 * random.normal();
    for (Index j = 0; j < rows.y.cols(); ++j) {
      const auto t = static_cast<double>(j);
      rows.y(i, j) = std::sin(a * std::cos(t) + b * std::sin(t) + 2 * t) + 0.05 * random.normal();
    }
  }
  return rows;
}

/// Every column of numbers, other than the label.
Rows read_rows(const std::string& path, const std::string& label_name) {
  const Table table = Table::read(path);
  const std::size_t label = table.find(label_name).value_or(table.columns());
  const bool labelled = label < table.columns();
  if (!labelled && !label_name.empty()) tools::fail(path, " has no column named \"", label_name, '"');
  ColumnReader reader(table, {}, {});
  std::vector<double> values;
  Index columns = 0;
  for (std::size_t column = 0; column < table.columns(); ++column) {
    if (column == label) continue;
    if (column_kind(table, column) != Kind::number) {
      std::cout << "Left out \"" << table.names()[column] << "\", which is not numbers\n";
      continue;
    }
    for (const double value : reader.read(column, Kind::number)) values.push_back(value);
    ++columns;
  }
  if (columns < 2) tools::fail(path, " has ", columns, " column(s) of numbers; a map needs at least two");

  const auto count = static_cast<Index>(table.rows());
  Rows rows{Eigen::Map<const Matrix>(values.data(), count, columns), Vector(count)};
  for (Index i = 0; i < count; ++i) {
    const std::string name(labelled ? table.cell(static_cast<std::size_t>(i), label) : "");
    const Index known = std::ranges::find(rows.names, name) - rows.names.begin();
    if (known == std::ssize(rows.names)) rows.names.push_back(name);
    rows.group(i) = static_cast<double>(known);
  }
  return rows;
}

/// Hides a tenth of the values, so that the filling can be checked.
Matrix with_hidden(Matrix y) {
  for (Index i = 0; i < y.size() / 10; ++i)
    y(tools::permuted(i, y.size(), 0)) = std::numeric_limits<double>::quiet_NaN();
  return y;
}

void show_map(Figure& figure, const Rows& rows, const Matrix& places, const Vector& relevance) {
  std::vector<Index> order(static_cast<std::size_t>(relevance.size()));
  std::iota(order.begin(), order.end(), Index{0});
  std::ranges::sort(order, [&](Index a, Index b) { return relevance(a) > relevance(b); });
  std::cout << "Dimensions in use: " << (relevance.array() > 0.1).count() << " of " << relevance.size() << '\n';

  Panel& map = figure.panel(0).title("The two most relevant dimensions");
  map.x_axis({tools::text("dimension ", order[0])}).y_axis({tools::text("dimension ", order[1])});
  map.scatter_classes(places.col(order[0]), places.col(order[1]), rows.group, rows.names);
  const Vector dimensions = Vector::LinSpaced(relevance.size(), 0, static_cast<double>(relevance.size() - 1));
  Panel& bars = figure.panel(1).title("Relevance").x_axis({"dimension"}).y_axis({"information about a row (nats)"});
  bars.error_bars(dimensions, Vector::Zero(relevance.size()), relevance, {"", blue});
  bars.scatter(dimensions, relevance, {"", blue, 1.5});
}

/// In spreads of each column about its mean, so that the columns can share a plot.
void show_filling(Panel& panel, const Matrix& all, const Matrix& seen, const Matrix& filled) {
  const Scales scales = Scales::of(seen);
  std::vector<double> truths;
  std::vector<double> guesses;
  double squares = 0;
  double squares_of_means = 0;
  for (Index i = 0; i < all.size(); ++i) {
    if (std::isnan(all(i)) || !std::isnan(seen(i))) continue;
    const Index column = i / all.rows();
    truths.push_back((all(i) - scales.centre(column)) / scales.spread(column));
    guesses.push_back((filled(i) - scales.centre(column)) / scales.spread(column));
    squares += std::pow(guesses.back() - truths.back(), 2);
    squares_of_means += std::pow(truths.back(), 2);
  }
  if (squares_of_means > 0) {
    std::cout << "Error on " << truths.size() << " hidden values, as a share of that of column means: "
              << tools::rounded(std::sqrt(squares / squares_of_means), 2) << '\n';
  }
  panel.title("Hidden values, standardised").x_axis({"true"}).y_axis({"filled in"});
  panel.diagonal().scatter(truths, guesses, {"", blue, 0.7});
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> words;
  std::string plot = "latent_map.svg";
  for (const std::string& argument : std::vector<std::string>(argv + 1, argv + argc)) {
    (argument.ends_with(".svg") ? plot : words.emplace_back()) = argument;
  }
  const Rows rows = words.empty() ? sensors(150) : read_rows(words[0], words.size() > 1 ? words[1] : "");
  const Matrix seen = with_hidden(rows.y);

  LatentGP map{RBF{}, ConstantMean{}, Gaussian{}, {.latent = 6, .inducing = 30}};
  std::cout << map.fit(seen, {.steps = 1500});

  Figure figure({.columns = 3, .panel_width = 400, .panel_height = 360});
  show_map(figure, rows, map.embedding().mean, map.relevance());
  // The training rows have their places already. For other rows, use map.impute(Y).
  show_filling(figure.panel(2), rows.y, seen, map.predict(map.embedding()).mean);
  figure.save(plot);
  std::cout << "Wrote " << plot << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
