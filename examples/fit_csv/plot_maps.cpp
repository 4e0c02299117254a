// Predictions over the plane of two numeric inputs.
#include <algorithm>

#include "fit_csv/plots.hpp"

namespace gpstack::examples {

void draw_maps(Figure& figure, const Scene& scene, Index target) {
  const TableModel& model = scene.model;
  const Variable& variable = model.target(target);
  const std::vector<Variable>& inputs = model.encoding.inputs();
  if (inputs.size() != 2 || std::ranges::count(inputs, Kind::text, &Variable::kind) > 0) return;
  // A coregion kernel has no values between its categories.
  const bool is_map = model.recipe.uses_neighbours() && model.recipe.kernel.find("coregion") == std::string::npos;
  if (model.classifies() ? model.gp.outputs() != model.gp.targets() : !is_map) return;

  const Index side = !is_map ? 48 : (model.gp.targets() > 4 ? 64 : 160);
  const Rows all = scene.all_rows();
  const double beyond = model.classifies() ? 0.05 : 0;
  const Vector across = grid_over(all.x.col(0), side, beyond);
  const Vector up = grid_over(all.x.col(1), side, beyond);
  Matrix cells(side * side, 2);
  for (Index i = 0; i < cells.rows(); ++i) cells.row(i) << across(i % side), up(i / side);
  const Prediction p = model.gp.predict(cells);
  const auto add_map = [&](const char* title, const Vector& values, Axis colours) -> Panel& {
    Panel& panel = figure.add(0.5, 420).title(title).x_axis(axis_of(inputs[0])).y_axis(axis_of(inputs[1]));
    return panel.heat_map(across, up, values, std::move(colours));
  };

  figure.end_row();
  if (!model.classifies()) {
    add_map("Mean", p.mean.col(target), axis_of(variable));
    add_map("Standard deviation", p.variance.col(target).cwiseSqrt(), {"deviation of " + variable.name});
    return;
  }
  const Rows rows = all.at_most(1000);
  add_map("Predicted probability", p.mean.col(target),
          {.label = variable.name + " = " + variable.categories[1], .min = 0, .max = 1})
      .scatter_classes(rows.x.col(0), rows.x.col(1), rows.y.col(target), variable.categories);
  add_map("Its epistemic deviation", p.epistemic.col(target).cwiseSqrt(), {"deviation of the probability"});
}

}  // namespace gpstack::examples
