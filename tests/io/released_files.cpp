// Every release must open the stored files, whole, and predict what they did. Each holds, as metadata, the predictions
// of the model that was saved. Never replace a file that has been released.
//
// version_1 has a plain file of each model. version_1_full has each model again, with the arrays that the format makes
// optional: several outputs, draws, slopes, warps, single precision and a stopped fit.
//
// With GPSTACK_WRITE_FILES set, the test first writes those that are missing, from simulated data.
#include <cstdlib>
#include <filesystem>
#include <locale>

#include "gpstack/automatic.hpp"
#include "io/support.hpp"

namespace gpstack::test::files {

std::filesystem::path released(const std::string& name, const std::string& folder = "version_1") {
  return std::filesystem::path(__FILE__).parent_path() / folder / (name + ".npz");
}

/// Exact in binary, so that the checkpoint knows its data on every machine.
Sample lattice(Index rows) {
  Sample sample{Matrix(rows, 2), Matrix(rows, 1)};
  for (Index i = 0; i < rows; ++i) {
    sample.x(i, 0) = static_cast<double>(i * 7 % 16) / 4;
    sample.x(i, 1) = static_cast<double>(i * 5 % 13) / 2 - 3;
    sample.y(i) = sample.x(i, 0) * (4 - sample.x(i, 0)) + sample.x(i, 1) / 2 + static_cast<double>(i % 3) / 8;
  }
  return sample;
}

/// Means above variances.
template <IsModel M>
Matrix outlook(const M& model) {
  const Prediction y = model.predict(Matrix{{0.3, -1.1}, {1.7, 0.4}, {2.9, 2.2}, {-1, 5}});
  Matrix both(2 * y.mean.rows(), y.mean.cols());
  both << y.mean, y.variance;
  return both;
}

const FitOptions checkpoint_options{.steps = 20, .batch = 8, .restarts = 1, .seed = 1};

/// Calls use(name, the model before its fit, the fit).
template <class Use>
void for_each_released(const Use& use) {
  const Sample data = lattice(16);
  const Periodic periodic{.period = bounded(4.0, 2, 8)};
  const RBF rbf{.lengthscale = with_prior({}, prior::LogNormal{1, 1})};
  use("exact", ExactGP{on({0}, periodic) * rbf + Linear{}, LinearMean{}, Gaussian{.variance = fixed(0.05)}},
      [&](auto& gp) { gp.fit(data.x, data.y, {.steps = 10}); });
  use("exact_updated", ExactGP{Matern52{}, ConstantMean{}, Gaussian{}}, [&](auto& gp) {
    gp.fit(data.x.topRows(15), data.y.topRows(15), {.steps = 5});
    gp.add(data.x.bottomRows(1), data.y.bottomRows(1));
    gp.remove(0);
  });
  use("laplace", ExactGP{RBF{}, ConstantMean{}, Bernoulli{}},
      [&](auto& gp) { gp.fit(data.x, (data.y.array() > 3).cast<double>(), {.steps = 5}); });
  // With few neighbours, this holds the rule by which they are chosen.
  use("neighbours", NeighbourGP{Sheared{Matern32{} + Matern12{}}, LinearMean{}, Gaussian{}, {.neighbours = 4}},
      [&](auto& gp) {
        const Sample field = simulate(40, 2, 1);
        gp.fit(field.x, field.y, {.steps = 5});
      });
  use("series", SeriesGP{Matern72{} + Oscillator{} + Periodic{.period = fixed(4.0)}, LinearMean{}, Gaussian{}},
      [&](auto& gp) { gp.fit(data.x, data.y, {.steps = 5}); });
  use("automatic", AutoGP{{.categorical = {1}, .effort = 0.01}}, [&](auto& gp) {
    Sample table = lattice(30);
    for (Index i = 0; i < 30; ++i) table.x(i, 1) = static_cast<double>(i % 2) / 2.5;
    for (Index i = 0; i < 30; i += 3) table.x(i, 0) = NAN;
    gp.fit(table.x, table.y);
  });
  use("deep", DeepGP{Warp{Network{.widths = {2}}, RBF{}}, ConstantMean{}, Softmax{}, {.inducing = 4}},
      [&](auto& deep) { deep.fit(data.x, data.labels(3), {.steps = 50, .batch = 8}); });
  use("checkpoint", DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.inducing = 4}},
      [&](auto& deep) { deep.fit(data.x, data.y, until(15, checkpoint_options)); });
  use("latent", LatentGP{RBF{}, ConstantMean{}, Gaussian{}, {.latent = 2, .inducing = 4}},
      [&](auto& latent) { latent.fit(simulate(12, 2, 3).y, {.steps = 30, .batch = 12}); });
}

/// Calls use(name, the model before its fit, the fit). These are all of type `AnyModel`.
template <class Use>
void for_each_in_full(const Use& use) {
  const Sample data = simulate(24, 2, 2, 5);
  const Matrix y = data.y.col(0);
  Matrix gappy = data.y;
  for (Index i = 0; i < 24; i += 5) gappy(i, i % 2) = NAN;
  const auto fits = [&](const std::string& name, const AnyModel& model, const auto& targets,
                        const FitOptions& options) {
    use(name, model, [&](AnyModel& gp) { gp.fit(data.x, targets, options); });
  };
  fits("exact_draws", make_model({.kernel = "matern52"}), Observed{y, Vector::Constant(24, 1e-3)}, {.samples = 3});
  fits("exact_correlated", make_model({.exact = {Outputs::correlated}}), gappy, {.steps = 5});
  fits("exact_slopes", make_model({}), WithGradients{y, Matrix(data.x.array().cos())}, {.steps = 5});
  fits("exact_ep", make_model({.likelihood = "bernoulli", .exact = {.approximation = Approximation::ep}}),
       Matrix((y.array() > 3.5).cast<double>()), {.steps = 5});
  fits("exact_student_t", make_model({.likelihood = "student_t"}), y, {.steps = 5});
  fits("series_separate",
       make_model({.model = "series", .kernel = "matern32 + oscillator", .series = {Outputs::separate}}), gappy,
       {.steps = 5});
  fits("neighbours_warped",
       make_model({.model = "neighbours", .likelihood = "warped_gaussian", .neighbours = {.neighbours = 5}}),
       Matrix(y.array().exp()), {.steps = 5});
  const DeepOptions layers{.inducing = 4, .skip = Skip::learned, .missing_targets = true};
  fits("deep_stopped", make_model({.model = "deep", .likelihood = "heteroscedastic", .layers = layers}), gappy,
       until(15, checkpoint_options));
  fits("deep_float", make_model<float>({.model = "deep", .likelihood = "poisson", .layers = layers}), data.labels(5),
       {.steps = 20});
  use("latent_deep", make_model({.model = "latent", .latent = {.depth = 2, .inducing = 4}}),
      [&](AnyModel& latent) { latent.fit(gappy, {.steps = 20}); });
  fits("automatic_classes", AutoGP{{.task = Task::classification, .effort = 0.01}}, data.labels(3), {});
}

/// Loads the file into `model`. `tolerance` allows for the rounding of another processor.
template <IsModel M, class Fit>
void check_released(const std::filesystem::path& path, M model, const Fit& fit, double tolerance = 1e-8) {
  CAPTURE(path);
  if (std::getenv("GPSTACK_WRITE_FILES") != nullptr && !exists(path)) {
    M fitted = model;
    fit(fitted);
    const Matrix predictions = outlook(fitted);
    std::string numbers;
    for (Index i = 0; i < predictions.size(); ++i) numbers += detail::text(predictions(i), ' ');
    save(fitted, path, {{"predictions", numbers}});
  }
  load(model, path);
  const FileInfo info = describe_file(path);
  CHECK(info.version == 1);
  const Matrix now = outlook(model);
  std::istringstream numbers(info.metadata.at("predictions"));
  numbers.imbue(std::locale::classic());
  Matrix then = Matrix::Zero(now.rows(), now.cols());
  for (Index i = 0; i < then.size(); ++i) REQUIRE(static_cast<bool>(numbers >> then(i)));
  CHECK(largest_gap(now, then) < tolerance);
  CHECK(largest_gap(outlook(load_model(path)), then) < tolerance);

  // Nothing is lost on the way: values, rules, data and the checkpoint are all saved again.
  const Archive old_file = Archive::read(path);
  const Archive new_file = detail::archive_of(model, info.metadata);
  for (const std::string& array : old_file.names()) {
    CAPTURE(array);
    if (array == "format_version" || message_of([&] { old_file.string(array); }).empty()) continue;
    // Targets that were not measured are NaN, so the arrays are compared by their bits.
    CHECK(detail::fingerprint(new_file.matrix(array)) == detail::fingerprint(old_file.matrix(array)));
  }
}

TEST_CASE("the files of version 1 open, and predict what they did") {
  for_each_released(
      [](const std::string& name, const auto& model, const auto& fit) { check_released(released(name), model, fit); });
  for_each_in_full([](const std::string& name, const AnyModel& model, const auto& fit) {
    check_released(released(name, "version_1_full"), model, fit, name.ends_with("float") ? 1e-3 : 1e-8);
  });
}

TEST_CASE("the checkpoint of version 1 resumes") {
  DeepGP deep{RBF{}, ConstantMean{}, Gaussian{}};
  load(deep, released("checkpoint"));
  const Sample data = lattice(16);
  FitOptions options = checkpoint_options;
  std::vector<Index> steps;
  options.progress = [&](const Progress& now) {
    steps.push_back(now.step);
    return true;
  };
  CHECK(std::isfinite(deep.fit(data.x, data.y, options).objective));
  CHECK(steps == std::vector<Index>{16, 17, 18, 19, 20});
}

}  // namespace gpstack::test::files
