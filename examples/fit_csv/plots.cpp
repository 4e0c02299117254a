#include "fit_csv/plots.hpp"

#include <algorithm>

namespace gpstack::examples {

Figure plot_fit(const Scene& scene) {
  constexpr Index most_targets = 20;
  Figure figure = Figure::page(1140);
  const Diagnostics diagnostics(scene);
  for (Index t = 0; t < std::min(scene.scored.y.cols(), most_targets); ++t) {
    const bool is_series = draw_series(figure, scene, t);
    draw_maps(figure, scene, t);
    if (!is_series || scene.model.encoding.inputs().size() > 1) draw_effects(figure, scene, t);
    diagnostics.draw(figure, t);
  }
  return figure;
}

}  // namespace gpstack::examples
