#include <filesystem>

#include "io/support.hpp"

namespace gpstack::test::files {

/// Equal files mean equal values, rules, options and data.
template <IsModel A, IsModel B>
void check_same(const A& original, const B& copy, const Matrix& x) {
  const Prediction before = original.predict(x);
  const Prediction after = copy.predict(x);
  CHECK(same_bits(before.mean, after.mean));
  CHECK(same_bits(before.variance, after.variance));
  CHECK((saved(original) == saved(copy)));
}

TEST_CASE("every kernel comes back to the same bits, in an exact and a deep model") {
  const std::string expression = GENERATE(
      "rbf", "matern12 + white", "constant * rational_quadratic", "on([0], periodic) * matern32 + on([1], linear)",
      "polynomial(degree=2)", "arc_cosine(order=1)", "spectral_mixture(components=2)",
      "warp(network(widths=[3, 2]), matern52)", "on([0], rbf) * on([2], coregion(rank=1))");
  CAPTURE(expression);
  Sample data = simulate(20, 3);
  data.x.col(2) = data.labels(3);
  const ExactGP blank{parse_kernel(expression), LinearMean{}, Gaussian{}};
  auto exact = blank;
  exact.fit(data.x, data.y, {.steps = 3});
  check_same(exact, loaded(blank, saved(exact)), data.x);

  const DeepGP unfitted{parse_kernel(expression), LinearMean{}, Gaussian{}, {.inducing = 5}};
  auto deep = unfitted;
  deep.fit(data.x, data.y, {.steps = 3, .batch = 10});
  check_same(deep, loaded(unfitted, saved(deep)), data.x);
}

TEST_CASE("an exact GP comes back to the same bits") {
  const Sample data = simulate(110, 2, 2);
  const Matrix y = data.y.col(0);
  const ExactGP blank{Matern52{}, ConstantMean{}, Gaussian{}};
  auto gp = blank;
  SECTION("with several targets") { gp.fit(data.x, data.y, {.steps = 3}); }
  SECTION("with known noise") { gp.fit(data.x, Observed{y, Matrix(0.01 * y.cwiseAbs())}, {.steps = 3}); }
  SECTION("with no rows") { gp.condition(Matrix(0, 2), Matrix(0, 1)); }
  SECTION("with jitter, also after an update") {
    gp.set("likelihood.variance", fixed(0.0));
    gp.condition(Matrix(data.x.replicate(2, 1)), Matrix(y.replicate(2, 1)));
    REQUIRE(gp.jitter() > 0);
    check_same(gp, loaded(blank, saved(gp)), data.x);
    gp.remove(1);
  }
  SECTION("after its window has moved, and from then on") {
    gp.fit(data.x.topRows(100), y.topRows(100), {.steps = 3});
    for (Index i = 100; i < 109; ++i) {
      gp.add(data.x.row(i), y.row(i));
      gp.remove(0);
    }
    auto copy = loaded(blank, saved(gp));
    for (auto* model : {&gp, &copy}) model->add(data.x.row(109), y.row(109));
    check_same(gp, copy, data.x);
  }
  const auto copy = loaded(blank, saved(gp));
  check_same(gp, copy, data.x);
  CHECK(copy.jitter() == gp.jitter());
  CHECK(copy.log_marginal_likelihood() == gp.log_marginal_likelihood());
}

TEST_CASE("a Laplace approximation comes back to the same bits") {
  const Sample data = simulate(30);
  const ExactGP blank{RBF{}, ConstantMean{}, Poisson{}};
  auto gp = blank;
  gp.fit(data.x, data.labels(5), {.steps = 3});
  gp.remove(4);
  check_same(gp, loaded(blank, saved(gp)), data.x);
}

TEST_CASE("the file's rules and starts replace the receiving model's, so later fits agree") {
  const Sample data = simulate(25);
  const Sample other = simulate(30, 3, 2, 1);
  ExactGP gp{RBF{.lengthscale = bounded({1.0, 2.0}, 0.5, 3), .variance = with_prior({}, prior::Gamma{2, 3})} *
                 Matern32{.lengthscale = with_prior(4.0, prior::LogNormal{1, 2})},
             ConstantMean{with_prior(positive(2.0), prior::Normal{2, 0.1})}, Gaussian{.variance = fixed(0.02)}};
  gp.fit(data.x, data.y, {.steps = 3});
  ExactGP copy{RBF{.variance = fixed(7.0)} * Matern32{}, ConstantMean{fixed(1.0)}, Gaussian{.variance = 0.5}};
  copy.fit(other.x, other.y, until(1, {.steps = 3}));
  copy = loaded(copy, saved(gp));
  for (auto* model : {&gp, &copy}) model->fit(data.x, 2 * data.y, {.steps = 6, .restarts = 1});
  check_same(gp, copy, data.x);
  CHECK(copy.get("likelihood.variance")(0) == 0.02);
}

TEST_CASE("a deep model takes its layers from the file, whatever it was fitted on") {
  const Sample data = simulate(30, 3);
  const Sample other = simulate(20, 2, 1, 1);
  const Skip skip = GENERATE(Skip::fixed, Skip::learned, Skip::none);
  DeepGP deep{RBF{}, ConstantMean{}, Softmax{}, {.depth = 3, .width = 2, .inducing = 6, .skip = skip, .jitter = 1e-4}};
  deep.fit(data.x, data.labels(3), {.steps = 3, .batch = 10});
  deep.set_draws(10);
  DeepGP copy{RBF{}, ConstantMean{}, Softmax{}, {.depth = 1, .inducing = 4}};
  copy.fit(other.x, other.labels(5), until(1, {.steps = 3, .batch = 10}));
  copy = loaded(copy, saved(deep));
  CHECK(copy.depth() == 3);
  CHECK(copy.draws() == 10);
  CHECK(copy.outputs() == 3);
  check_same(deep, copy, data.x);
  for (auto* model : {&deep, &copy}) model->fit(data.x, data.labels(3), {.steps = 4, .batch = 10, .restarts = 1});
  check_same(deep, copy, data.x);
}

TEST_CASE("a list of layers with their own kernels comes back") {
  const Sample data = simulate(20, 2, 2);
  const std::vector<Layer<AnyKernel>> layers{{Matern32{}, {.width = 3, .inducing = 4}}, {RBF{}, {.inducing = 6}}};
  const DeepGP blank{layers, ConstantMean{}, Heteroscedastic{}};
  auto deep = blank;
  deep.fit(data.x, data.y, {.steps = 3, .batch = 10});
  check_same(deep, loaded(blank, saved(deep)), data.x);
}

TEST_CASE("a latent model comes back with its embedding") {
  const Sample data = simulate(15, 2, 4);
  LatentGP latent{RBF{}, ConstantMean{}, Gaussian{}, {.latent = 3, .inducing = 5}};
  latent.fit(data.y, {.steps = 3, .batch = 15});
  const auto copy = loaded(LatentGP{RBF{}, ConstantMean{}, Gaussian{}}, saved(latent));
  check_same(latent, copy, latent.embedding().mean);
  CHECK(same_bits(copy.embedding().variance, latent.embedding().variance));
}

TEST_CASE("a latent model's common unit comes from the file, so later fits agree") {
  const Sample data = simulate(15, 2, 4);
  const bool common = GENERATE(true, false);
  LatentGP latent{RBF{}, ConstantMean{}, Gaussian{}, {.inducing = 5, .common_unit = common}};
  latent.fit(data.y, {.steps = 3});
  auto copy = loaded(LatentGP{RBF{}, ConstantMean{}, Gaussian{}, {.common_unit = !common}}, saved(latent));
  for (auto* model : {&latent, &copy}) model->fit(Matrix(100 * data.y), {.steps = 3});
  check_same(latent, copy, latent.embedding().mean);
}

TEST_CASE("a file loads in the other precision, and back") {
  const Sample data = simulate(30);
  const auto there_and_back = [&](const auto& narrow, auto wide) {
    check_same(narrow, loaded(narrow, saved(narrow)), data.x);
    wide = loaded(wide, saved(narrow));
    for (const std::string& name : narrow.parameter_names()) CHECK(same_bits(wide.get(name), narrow.get(name)));
    CHECK(largest_gap(wide.predict(data.x).mean, narrow.predict(data.x).mean) < 1e-3);
    return loaded(narrow, saved(wide));
  };
  ExactGP<RBF, ConstantMean, Gaussian, float> exact;
  exact.fit(data.x, data.y, {.steps = 3});
  check_same(exact, there_and_back(exact, ExactGP<RBF, ConstantMean, Gaussian>()), data.x);
  exact.remove(0);
  CHECK(there_and_back(exact, ExactGP<RBF, ConstantMean, Gaussian>()).rows() == 29);
  DeepGP<RBF, ConstantMean, Gaussian, float> deep{{}, {}, {}, {.inducing = 5}};
  deep.fit(data.x, data.y, {.steps = 3, .batch = 10});
  check_same(deep, there_and_back(deep, DeepGP<RBF, ConstantMean, Gaussian>()), data.x);
}

/// Its unit comes from the rows, which a loaded model does not have.
struct RowScaled : RBF {
  void initialize(const KernelStart& start) {
    RBF::initialize(start);
    lengthscale.measure_in(0.37 * static_cast<double>(start.inputs.rows() + 1));
  }
};

TEST_CASE("a deep fit that is stopped, saved, loaded and resumed gives the bits of one that ran through") {
  const Sample data = simulate(30);
  const Sample held_out = simulate(10, 2, 1, 1);
  FitOptions options{.steps = 20, .batch = 8, .seed = 3};
  Index stop = 13;
  SECTION("in a plain run") {}
  SECTION("with Adam alone") { options.natural_rate = 0; }
  SECTION("in a later restart") { options.restarts = 2; }
  SECTION("at the end of a restart") {
    options.restarts = 1;
    stop = 10;
  }
  SECTION("after a validation") {
    options.steps = detail::defaults::validation_interval + 20;
    options.validation = Validation{held_out.x, held_out.y};
    stop = detail::defaults::validation_interval + 10;
  }
  const auto kernel = RowScaled{} * Periodic{} + Warp{Network{.widths = {2}}, RBF{}};
  DeepGP through{kernel, LinearMean{}, Gaussian{}, {.inducing = 4, .skip = Skip::learned}};
  auto stopped = through;
  const FitReport whole = through.fit(data.x, data.y, options);
  REQUIRE(stopped.fit(data.x, data.y, until(stop, options)).stop == Stop::callback);
  auto resumed = loaded(DeepGP{kernel, LinearMean{}, Gaussian{}}, saved(stopped));
  check_same(stopped, resumed, data.x);
  const FitReport rest = resumed.fit(data.x, data.y, options);
  check_same(through, resumed, data.x);
  CHECK(rest.history == whole.history);
  CHECK(rest.evaluations == whole.evaluations);
}

TEST_CASE("a checkpoint holds every field of the schedule") {
  const detail::Schedule schedule;
  std::size_t bytes = 0;
  std::size_t end = 0;
  detail::for_each_field(schedule, [&](std::string_view name, const auto& field) {
    const auto offset =
        static_cast<std::size_t>(reinterpret_cast<const char*>(&field) - reinterpret_cast<const char*>(&schedule));
    CAPTURE(name);
    CHECK(offset - end < sizeof field);  // no more than padding lies before it
    end = offset + sizeof field;
    bytes += sizeof field;
  });
  CHECK(bytes <= end);
  CHECK(sizeof schedule - end < alignof(detail::Schedule));
}

TEST_CASE("a file describes itself, and loads into run-time and static types alike") {
  const Sample data = simulate(20);
  DeepGP deep{parse_kernel("on([0], rbf) + linear"), ZeroMean{}, Gaussian{}, {.inducing = 4}};
  deep.fit(data.x, data.y, until(2, {.steps = 4, .batch = 10}));
  const auto path = std::filesystem::temp_directory_path() / detail::text("gpstack-", detail::os::process_id(), ".npz");
  save(deep, path, {{"columns", "größe\nmass"}});
  const FileInfo info = describe_file(path);
  DeepGP typed{on({0}, RBF{}) + Linear{}, ZeroMean{}, Gaussian{}};
  load(typed, path);
  std::filesystem::remove(path);

  check_same(deep, typed, data.x);
  CHECK(info.version == 1);
  CHECK(info.model == "deep");
  CHECK(info.depth == 2);
  CHECK(info.kernels == std::vector<std::string>{"on([0], rbf) + linear", "rbf + linear"});
  CHECK(info.mean == "zero");
  CHECK(info.likelihood == "gaussian");
  CHECK(info.precision == "double");
  CHECK(info.checkpoint);
  CHECK(info.metadata == Metadata{{"columns", "größe\nmass"}});
  CHECK_THROWS_AS(load(typed, path), FileError);
  CHECK_THROWS_WITH(saved(deep, {{"../name", ""}}), mentions("metadata name"));
  CHECK_THROWS_WITH(saved(DeepGP{RBF{}, ZeroMean{}, Gaussian{}}), mentions("save: the model has no data"));
}

TEST_CASE("a file with only the structure and the visible parameters loads, and can be fitted further") {
  const Sample data = simulate(20);
  const auto minimal = [](const auto& model) {
    Archive archive;
    archive.put("format_version", 1);
    for (const auto& [part, description] : detail::Access::inference(model).spec().structure())
      archive.put(part, description);
    for (const std::string& name : model.parameter_names()) archive.put(name, model.get(name));
    return archive;
  };
  const auto check = [&](const auto& model, auto copy, const Archive& archive) {
    detail::load_archive(copy, archive);
    CHECK(largest_gap(copy.predict(data.x).mean, model.predict(data.x).mean) < 1e-9);
    CHECK(largest_gap(copy.predict(data.x).variance, model.predict(data.x).variance) < 1e-9);
    CHECK(std::isfinite(copy.fit(data.x, data.y, {.steps = 4, .batch = 10, .restarts = 1}).objective));
  };
  ExactGP exact{RBF{}, LinearMean{}, Gaussian{}};
  exact.fit(data.x, data.y, {.steps = 3});
  Archive archive = minimal(exact);
  archive.put("data.x", data.x);
  archive.put("data.y", data.y);
  check(exact, ExactGP{RBF{}, LinearMean{}, Gaussian{}}, archive);

  DeepGP deep{RBF{}, LinearMean{}, Gaussian{}, {.inducing = 5}};
  deep.set("layers.0.skip", Matrix::Identity(2, 2));
  deep.fit(data.x, data.y, {.steps = 3, .batch = 10});
  check(deep, DeepGP{RBF{}, LinearMean{}, Gaussian{}}, minimal(deep));
}

TEST_CASE("starts that only a checkpoint's best values call given do not bind later fits") {
  const Matrix y = simulate(15, 2, 4).y;
  const FitOptions options{.steps = 41, .restarts = 1};
  LatentGP gp{RBF{}, ConstantMean{}, Gaussian{}, {.inducing = 5}};
  gp.fit(y, until(22, options));
  Archive archive = detail::archive_of(gp, {});
  Matrix rules = archive.matrix("checkpoint.best.rules.latent.mean");
  rules(2) = 1;
  archive.put("checkpoint.best.rules.latent.mean", rules);
  archive.put("checkpoint.best.given.latent.mean", Matrix(y.leftCols(2)));
  archive.put("checkpoint.best_score", detail::one_by_one(1e9));
  detail::load_archive(gp, archive);
  REQUIRE(gp.fit(y, options).objective == 1e9);
  gp.fit(y.topRows(9), {.steps = 2});
  CHECK(gp.embedding().mean.rows() == 9);
}

}  // namespace gpstack::test::files
