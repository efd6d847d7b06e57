// Passes over chosen rows of a row-major matrix, and the search for each row's nearest centre.
#pragma once

#include <cstdint>

#include "fewfit/common.hpp"

namespace fewfit::kernels {

// Row i of the list starts at data + ids[i] · stride.
template <class T>
struct RowList {
  const T* data;
  Index stride;
  Index cols;
  const std::int32_t* ids;
  Index count;
};

// A tile is kTileRows rows in single precision, column after column, then their squared lengths.
constexpr Index kTileRows = 64;
constexpr Index kCenterGroup = 4;
constexpr Index kSparseCenterGroup = 8;

// Centres in the tiles' coordinates. Their count is a multiple of kCenterGroup, and the padding has
// infinite squared lengths.
struct TileCenters {
  const float* doubled;  // −2 times each group of centres, column after column
  const float* squares;
  Index count;
  Index cols;
  float rounding;  // the relative error of one inner product
};

// Arithmetic is in double precision, on differences from an origin.
template <class T>
struct RowPasses {
  // out[i] = direction · (x_i − origin).
  void (*project)(RowList<T> rows, const double* origin, const double* direction, double* out);
  // sum += Σ factors[i] · (x_i − origin).
  void (*combine)(RowList<T> rows, const double* origin, const double* factors, double* sum);
  // out[i] = ‖x_i − origin‖².
  void (*distances)(RowList<T> rows, const double* origin, double* out);
  // With g = labels[i] and δ = x_i − origins[g]: sums[g] += weights[i] · δ, and out[i] = ‖δ‖².
  void (*tally)(RowList<T> rows, const std::int32_t* labels, const double* weights,
                const double* origins, double* sums, double* out);
  // out[i + j · stride] = (x_i − origin)_j. It may write up to the next multiple of four rows.
  void (*transpose)(RowList<T> rows, const double* origin, double* out, Index stride);
  // Writes up to kTileRows rows, as scale · (x − origin), to one tile.
  void (*pack)(RowList<T> rows, const double* origin, double scale, float* tile);
};

struct RowKernels {
  RowPasses<float> f32;
  RowPasses<double> f64;
  // For each row of a tile: its nearest centre, or −1 if rounding leaves that in doubt; and, unless
  // `leads` is null, the squared distance to the second nearest over that to the nearest (0 if in
  // doubt).
  void (*nearest)(const float* tile, TileCenters centers, std::int32_t* labels, float* leads);
  // out[c] = Σ values[e] · centers[columns[e] · count + c], for a count that is a multiple of
  // kSparseCenterGroup.
  void (*sparse_products)(const double* values, const std::int32_t* columns, Index entries,
                          const double* centers, Index count, double* out);

  static const RowKernels baseline, avx2, avx512;
};

}  // namespace fewfit::kernels
