// What the stand-in driver and its kernels share.
#pragma once

struct Launch {
  virtual ~Launch() = default;
  virtual void run_thread() = 0;
};

struct Coordinate {
  unsigned x;
};

extern Coordinate threadIdx, blockIdx;
void __syncthreads();
