#include "fit_csv/forecast.hpp"

#include <cmath>

#include "fit_csv/results.hpp"
#include "support/matrices.hpp"

namespace gpstack::examples {

Vector plan_forecast(const TableModel& model, const Options& options, Console& console) {
  using tools::fail;
  using tools::text;
  if (!model.time && options.data.empty()) {
    fail("--horizon: ", options.load, " does not say where its times end; give its table as DATA.csv");
  }
  if (!model.time)
    fail("--horizon needs an input that is time, but ", options.data, " has none that plainly is; name it with --time");
  const Timeline& line = model.time->line;
  std::vector<std::string> unknown;
  for (const Index j : model.time->unknown_inputs()) unknown.push_back(model.input(j).name);
  if (!unknown.empty() && !model.encoding.keeps_gaps()) {
    fail("--horizon: the future of ", cited_list(unknown), " is not known; give it in a table for --predict, leave it ",
         "out of --inputs, or give --model auto");
  }
  const std::vector<double> times = line.future(*options.horizon);
  if (std::ssize(times) * model.time->series.rows() > 10'000'000) {
    fail("--horizon has ", times.size(), " steps for each of ", model.time->series.rows(),
         " series; give a shorter one");
  }
  if (!unknown.empty()) {
    console.note(text("the forecast takes the future of ", cited_list(unknown),
                      " as unknown, which widens its error bars; ",
                      "if it is known, give it in a table for --predict"));
  }
  const std::vector<std::string> cells = line.write(times);
  console.say("Forecasting ", counted(times.size(), "step"), " of ", line.step_in_words(), ", from ", cells.front(),
              " to ", cells.back(),
              model.time->series.rows() > 1 ? text(", for each of ", model.time->series.rows(), " series") : "");
  console.json()["horizon"] = times.size();
  return Eigen::Map<const Vector>(times.data(), std::ssize(times));
}

std::string forecast_csv(const TableModel& model, const Vector& times, double level) {
  const TimeInput& time = *model.time;
  const Index steps = times.size();
  Matrix values(steps * time.series.rows(), time.series.cols());
  for (Index s = 0; s < time.series.rows(); ++s) values.middleRows(s * steps, steps) = time.at(s, times);
  const std::vector<OutputColumn> predicted = prediction_columns(model, by_feature(model.encoding, values), level);

  const Vector places = Vector::LinSpaced(steps, 0, static_cast<double>(steps - 1)).array().round();
  std::vector<OutputColumn> columns{{name_beside(model.input(time.input).name, predicted),
                                     Vector(places.replicate(time.series.rows(), 1)),
                                     time.line.write({times.begin(), times.end()})}};
  for (Index j = 0; j < values.cols(); ++j) {
    if (std::isnan(time.series(0, j))) continue;
    columns.push_back({name_beside(model.input(j).name, predicted), Vector(values.col(j)), model.input(j).categories});
  }
  columns.insert(columns.end(), predicted.begin(), predicted.end());
  return columns_csv(columns);
}

}  // namespace gpstack::examples
