// Finds three groups of points, the variable that tells them apart, and the group of a new point.
#include "fewfit/cluster.hpp"

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
  namespace cluster = fewfit::cluster;
  const fewfit::Index rows = 300;
  std::vector<double> values;
  for (fewfit::Index i = 0; i < rows; ++i) {
    const auto t = static_cast<double>(i);
    values.insert(values.end(), {std::sin(t), 10.0 * static_cast<double>(i % 3) + std::cos(7 * t)});
  }
  const auto x = fewfit::row_major(values.data(), rows, 2);

  cluster::Options options;
  options.clusters = 3;
  const cluster::Result fit = cluster::pddp(x, {}, options);
  const cluster::Pruning pruning =
      cluster::prune(x, {}, fewfit::row_major(fit.centers.data(), fit.clusters, 2));

  const double point[] = {0.0, 19.0};
  const cluster::Label label = cluster::predict(fit, fewfit::row_major(point, 1, 2))[0];
  std::printf("sum of squares %.1f; variable %td decides; the new point is in cluster %d\n",
              fit.inertia, pruning.order[0], label);
  return label == fit.labels[2] && pruning.order == std::vector<fewfit::Index>{1} ? 0 : 1;
}
