// Models that are made of several, or whose outputs are stacked, answer the verbs as the others do.
#include "every_model/models.hpp"
#include "io/support.hpp"
#include "support/calibration_jobs.hpp"

namespace gpstack::test::every_model {

/// Each has been fitted to two related columns, with gaps where it takes them.
void for_each_blend(const std::function<void(AnyModel&, const calibration::Job&, const FitOptions&)>& check) {
  for (const char* likelihood : {"gaussian", "warped_gaussian", "student_t", "poisson"}) {
    for (const Outputs outputs : {Outputs::shared, Outputs::separate, Outputs::correlated}) {
      const bool gaussian = std::string_view(likelihood) == "gaussian";
      calibration::Job job = calibration::related_job(14, outputs == Outputs::shared ? 14 : 9, 0);
      job.y =
          mapped(job.y, [&](double v) { return gaussian ? v : std::round(std::abs(v > 100 ? v / 5 - 190 : 9 * v)); });
      if (outputs == Outputs::shared && !gaussian) job.y = column_of(job.y, 0);
      const FitOptions options{.steps = 6, .samples = gaussian || outputs == Outputs::shared ? 2 : 0};
      CAPTURE(likelihood, static_cast<int>(outputs));
      AnyModel gp = make_model({.likelihood = likelihood, .exact = {outputs, Approximation::ep}});
      gp.fit(job.x, job.y, options);
      check(gp, job, options);
    }
  }
}

TEST_CASE("a blend has slopes, quantiles and draws that agree with its predictions, and comes back from its file") {
  for_each_blend([](AnyModel& gp, const calibration::Job& job, const FitOptions& options) {
    gp.remove(2);
    const Matrix x = table({{0.4, 0.6}, {0.4 + 1e-4, 0.6}, {0.4 - 1e-4, 0.6}});
    const Prediction p = gp.predict(x);
    Prediction point;
    Slopes slopes;
    Predictor{gp}.gradient(x.row(0), point, slopes);
    CHECK(relative_gap(point.variance, rows_from(p.variance, 0, 1)) < 1e-8);
    CHECK(relative_gap(column_of(slopes.mean, 0), transposed(p.mean.row(1) - p.mean.row(2)) / 2e-4) < 1e-3);
    CHECK(relative_gap(column_of(slopes.variance, 0), transposed(p.variance.row(1) - p.variance.row(2)) / 2e-4) < 1e-2);

    const Matrix quantile = gp.quantile(x, 0.9);
    CHECK(gp.cdf(x, quantile).minCoeff() > 0.9 - 1e-8);
    CHECK(gp.cdf(x, affine(quantile, 1, -1e-3)).maxCoeff() < 0.9);
    CHECK(std::isfinite(evaluate(gp, job.x, job.y).crps));

    const Marginals f = gp.predict_f(x);
    Matrix mean = affine(f.mean, 0);
    for (const Matrix& draw : gp.sample_f(x, {.count = 400})) mean += draw / 400;
    CHECK((mean - f.mean).cwiseAbs2().cwiseQuotient(f.variance).maxCoeff() < 16.0 / 400);

    // The file's options replace those of the model that receives it.
    std::istringstream in(files::saved(gp));
    AnyModel copy = load_model(in);
    CHECK(gap(copy.predict(x).variance, p.variance) == 0);
    for (AnyModel* model : {&gp, &copy}) model->fit(job.x, job.y, options);
    CHECK((files::saved(copy) == files::saved(gp)));
  });
}

}  // namespace gpstack::test::every_model
