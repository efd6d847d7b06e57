// A GMDH network on a block of rows: its values and its Jacobian. A row's `residual` is the
// negative gradient of its loss, as Objective gives it.
//
// Row counts are multiples of kMaxLanes. Slot s of a block is the column at values + s · stride.
#pragma once

#include "fewfit/gmdh.hpp"

namespace fewfit::kernels {

struct Graph {
  const gmdh::Input* inputs;
  Index input_count;
  const gmdh::Node* nodes;
  Index node_count;
  double bias;
};

template <class T>
struct NetworkMath {
  void (*convert)(const double* from, T* to, Index rows);
  // Fills the nodes' slots from the inputs' slots, and the output. `slopes`, if not null, gets the
  // derivative of each node's bound.
  void (*forward)(const Graph& graph, T* values, T* slopes, Index stride, Index rows, T* output);

  // Writes √curvature times the output's derivative by each of the `count` ascending coefficients
  // in `free`, and then the residual on the same scale. `adjoints` is room for a column a node.
  void (*jacobian)(const Graph& graph, const Index* free, Index count, const T* values,
                   const T* slopes, const T* curvature, const T* residual, Index stride, Index rows,
                   T* adjoints, T* out);
  // Adds Σ residual times the output's derivative to out[1 + number], for every coefficient's
  // number.
  void (*add_descent)(const Graph& graph, const T* values, const T* slopes, const T* residual,
                      Index stride, Index rows, T* adjoints, double* out);
};

struct NetworkKernels {
  NetworkMath<float> f32;
  NetworkMath<double> f64;
  // Turns a raw column into the input's value, and adds its trend term to `beyond` if not null.
  void (*scale_input)(const gmdh::Input& input, double* column, Index rows, double* beyond);
  // Widens range[0] … range[1] to hold the column. Weights have a mean of 1, and rows that weigh
  // next to nothing are left out: the fit does not hold their values in check.
  void (*widen_range)(const double* column, const double* weights, Index rows, double* range);

  static const NetworkKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
