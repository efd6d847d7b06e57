#include "convert.hpp"
#include "fewfit/forecast.hpp"

namespace fewfit::bindings::for_forecast {
namespace {

using namespace fewfit::forecast;

// Python's `Smoothing` has the fields of `Model`. These two copy a field each way.
struct Reader {
  py::handle source;

  template <class T>
  void operator()(const char* name, T& value) const {
    value = source.attr(name).cast<T>();
  }
  void operator()(const char* name, std::vector<double>& values) const {
    const auto array = source.attr(name).cast<Contiguous<double>>();
    require(array.ndim() == 1, "expected a list of numbers for ", name);
    values.assign(array.data(), array.data() + array.size());
  }
};

struct Writer {
  py::dict target;

  template <class T>
  void operator()(const char* name, T& value) const {
    target[name] = value;
  }
  void operator()(const char* name, std::vector<double>& values) const {
    target[name] = to_array(std::move(values));
  }
};

template <class Copy>
void copy_fields(const Copy& copy, Model& model) {
  copy("power", model.power);
  copy("level", model.level);
  copy("alpha", model.alpha);
  copy("drift", model.drift);
  copy("momentum", model.momentum);
  copy("beta", model.beta);
  copy("damping", model.damping);
  copy("wave_period", model.waves.period);
  copy("wave_time", model.waves.time);
  copy("cosines", model.waves.cosines);
  copy("sines", model.waves.sines);
  copy("slopes", model.slopes);
  copy("lags", model.lags);
  copy("weights", model.weights);
  copy("history", model.history);
  copy("errors", model.uncertainty.errors);
  copy("drift_error", model.uncertainty.drift_error);
  copy("horizons", model.uncertainty.horizons);
  copy("ratios", model.uncertainty.ratios);
}

template <class Copy>
void copy_fields(const Copy& copy, Season& season) {
  copy("gamma", season.gamma);
  copy("values", season.values);
}

Model to_model(const py::handle& smoothing) {
  Model model;
  copy_fields(Reader{smoothing}, model);
  for (const py::handle season : smoothing.attr("seasons")) {
    copy_fields(Reader{season}, model.seasons.emplace_back());
  }
  return model;
}

py::dict to_fields(Model& model) {
  const Writer writer;
  copy_fields(writer, model);
  py::list seasons;
  for (Season& season : model.seasons) {
    const Writer own;
    copy_fields(own, season);
    seasons.append(own.target);
  }
  writer.target["seasons"] = seasons;
  return writer.target;
}

Options to_options(const py::handle& source) {
  Options options;
  const Reader read = {source};
  read("periods", options.periods);
  read("wave_period", options.wave_period);
  read("fixed_cycles", options.fixed_cycles);
  read("power", options.power);
  read("trend", options.trend);
  read("lags", options.lags);
  read("adaptive", options.adaptive);
  read("naive_fallback", options.naive_fallback);
  return options;
}

void define(py::module_& module) {
  module.attr("LEAST_VALUES") = kLeastValues;
  module.attr("LARGEST_VALUE") = kLargestValue;
  module.def("fit", [](const std::vector<Contiguous<double>>& ys,
                       const std::vector<Array<double>>& xs, const py::list& options,
                       const Execution& execution) {
    require(xs.size() == ys.size() && options.size() == ys.size(), "expected lists of one length");
    std::vector<Series> series(ys.size());
    for (std::size_t i = 0; i < ys.size(); ++i) {
      series[i] = {span(ys[i]), view(xs[i]), to_options(options[i])};
    }
    py::list results;
    for (Fit& each : without_gil([&] { return fit(series, execution); })) {
      results.append(py::make_tuple(to_fields(each.model), to_array(std::move(each.rest)),
                                    each.is_naive, each.backtest_error, each.naive_error));
    }
    return results;
  });
  module.def("check", [](const py::handle& model) { check(to_model(model)); });
  module.def("simulate",
             [](const py::handle& model, const Array<double>& errors, const Array<double>& x) {
               std::vector<double> z = simulate(to_model(model), view(errors), view(x));
               return to_array(std::move(z), {errors.shape(0), errors.shape(1)});
             });
  module.def(
      "predict_interval", [](const py::handle& model, const Array<double>& x, double coverage) {
        Interval bounds = predict_interval(to_model(model), view(x).rows, coverage, view(x));
        return py::make_tuple(to_array(std::move(bounds.lower)), to_array(std::move(bounds.upper)));
      });
  module.def("update",
             [](const py::handle& smoothing, const Contiguous<double>& y, const Array<double>& x) {
               Model model = to_model(smoothing);
               std::vector<double> rest = update(model, span(y), view(x));
               return py::make_tuple(to_fields(model), to_array(std::move(rest)));
             });
  module.def("transform", py::vectorize(transform));
  module.def("restore", py::vectorize(restore));
  module.def("exponential_mean", [](const Contiguous<double>& x, double carry, double start) {
    return to_array(exponential_mean(span(x), carry, start));
  });
}

const Submodule registration("forecast", define);

}  // namespace
}  // namespace fewfit::bindings::for_forecast
