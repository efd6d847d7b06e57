// The choice of kernels at run time.
//
// A family of kernels is a struct of function pointers with the static members `baseline`, `avx2`
// and `avx512`. Its one source in kernels/ defines the member named by FEWFIT_ISA.
#pragma once

namespace fewfit {

enum class Isa { baseline, avx2, avx512 };

Isa active_isa();

template <class Kernels>
const Kernels& active() {
#ifdef FEWFIT_X86
  if (active_isa() == Isa::avx512) return Kernels::avx512;
  if (active_isa() == Isa::avx2) return Kernels::avx2;
#endif
  return Kernels::baseline;
}

}  // namespace fewfit
