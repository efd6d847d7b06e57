#include "support/linalg.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace fewfit {
namespace {

template <class Dense>
std::vector<double> plain(const Dense& values) {
  return {values.data(), values.data() + values.size()};
}

}  // namespace

std::vector<double> least_squares(MatrixView<double> a, const double* b, double tolerance) {
  if (a.rows == 0 || a.cols == 0) return std::vector<double>(a.cols, 0.0);
  Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd> factors;
  factors.setThreshold(tolerance);
  factors.compute(Eigen::MatrixXd::NullaryExpr(a.rows, a.cols, a));
  const Eigen::VectorXd x = factors.solve(Eigen::Map<const Eigen::VectorXd>(b, a.rows));
  return plain(x);
}

Eigenpairs symmetric_eigen(const double* matrix, Index size) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::Map<const Eigen::MatrixXd>(matrix, size, size));
  return {plain(solver.eigenvalues()), plain(solver.eigenvectors())};
}

}  // namespace fewfit
