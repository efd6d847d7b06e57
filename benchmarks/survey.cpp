// Times each method of the C++ library on a file of doubles. It holds, each by rows: x; y; a
// plant's output and two inputs; and two states with their times.
#include <chrono>
#include <cstdio>
#include <fewfit/bayes.hpp>
#include <fewfit/cluster.hpp>
#include <fewfit/equation.hpp>
#include <fewfit/forecast.hpp>
#include <fewfit/gmdh.hpp>
#include <fewfit/identify.hpp>
#include <fewfit/mdl.hpp>
#include <fewfit/ode.hpp>
#include <fewfit/pwa.hpp>
#include <fewfit/rules.hpp>
#include <fewfit/sensitivity.hpp>
#include <fstream>
#include <string>
#include <vector>

template <class Call>
void report(const char* name, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("%s %g\n", name, taken.count());
}

int main(int count, char** arguments) {
  if (count != 4) return 2;
  const fewfit::Index rows = std::stol(arguments[2]), columns = std::stol(arguments[3]);
  std::vector<double> values(rows * columns), y(rows), plant(3 * rows), run(3 * rows);
  std::ifstream file(arguments[1], std::ios::binary);
  for (auto* part : {&values, &y, &plant, &run}) {
    file.read(reinterpret_cast<char*>(part->data()), part->size() * sizeof(double));
  }
  const auto x = fewfit::row_major(values.data(), rows, columns);
  std::vector<std::int64_t> classes(rows);
  for (fewfit::Index row = 0; row < rows; ++row) classes[row] = y[row] > 0;

  using namespace fewfit;
  report("GMDHRegressor", [&] { gmdh::fit(x, y); });
  gmdh::Options logistic;
  logistic.loss = gmdh::Loss::logistic;
  const std::vector<double> flags(classes.begin(), classes.end());
  report("GMDHClassifier", [&] { gmdh::fit(x, flags, {}, logistic); });
  report("EquationRegressor", [&] { equation::fit(x, y); });
  equation::Options log_odds;
  log_odds.loss = Loss::logistic;
  report("EquationClassifier", [&] { equation::fit(x, flags, {}, log_odds); });
  report("PWARegressor", [&] { pwa::fit(x, y, {}); });
  report("PDDP", [&] { cluster::pddp(x, {}, {}); });
  report("mdl_scores", [&] { mdl::scores({x, {}}, {classes}); });
  report("HammingClassifier", [&] { rules::fit({x, {}}, {classes}); });
  report("AdaptiveBayesClassifier", [&] { bayes::fit({x, {}}, {classes}); });
  report("cluster_inputs", [&] { sensitivity::cluster_inputs(x, 1, {}, {}); });
  if (columns > rows) return 0;

  report("NARX,linear", [&] { dynamics::identify(row_major(plant.data(), rows, 3), 1); });
  std::vector<double> output(rows), times(rows);
  for (Index row = 0; row < rows; ++row) {
    output[row] = plant[3 * row];
    times[row] = run[3 * row + 2];
  }
  report("ODEModel", [&] { ode::identify({{times, {run.data(), rows, 2, 3, 1}, {}}}); });
  const std::vector<forecast::Series> whole{{output, {}, {}}};
  report("Forecaster", [&] { forecast::fit(whole); });
  constexpr Index kSeriesLength = 500;
  std::vector<forecast::Series> many;
  for (Index start = 0; start + kSeriesLength <= rows; start += kSeriesLength) {
    many.push_back({{&output[start], kSeriesLength}, {}, {}});
  }
  report("GroupForecaster", [&] { forecast::fit(many); });
}
