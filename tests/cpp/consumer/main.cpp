// Reads a table of rows × columns from standard input, the last column being the target, and prints
// what each method makes of it: a name and its numbers on each line.
#include <Eigen/Dense>
#include <fewfit/cluster.hpp>
#include <fewfit/gmdh.hpp>
#include <fewfit/mdl.hpp>
#include <fewfit/pwa.hpp>
#include <iostream>
#include <vector>

template <class Values>
void print(const char* name, const Values& values) {
  std::cout << name;
  for (const auto value : values) std::cout << ' ' << value;
  std::cout << '\n';
}

int main() {
  Eigen::Index rows = 0, columns = 0;
  std::cin >> rows >> columns;
  Eigen::MatrixXd table(rows, columns);
  for (double& value : table.reshaped<Eigen::RowMajor>()) std::cin >> value;
  const auto x = fewfit::column_major(table.data(), rows, columns - 1);
  const fewfit::Span<double> y(table.col(columns - 1).data(), rows);
  std::cout.precision(17);

  // The library uses this decomposition too, so the two copies of Eigen meet at link time.
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> own(table.transpose() * table);
  print("eigenvalues", own.eigenvalues());

  print("gmdh", fewfit::gmdh::predict(fewfit::gmdh::fit(x, y).network(), x));
  print("pwa", fewfit::pwa::predict(fewfit::pwa::fit(x, y, {}), x));
  print("pddp", fewfit::cluster::pddp(x, {}, {}).labels);
  std::vector<std::int64_t> positive;
  for (const double value : y) positive.push_back(value > 0);
  print("mdl", fewfit::mdl::scores({x, {}}, {positive}));
}
