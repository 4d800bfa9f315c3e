// Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
//
// The seed is Philox's key. Its counter is the number of the draw and of a block within the draw,
// and block b yields one 64-bit word each for elements 2b and 2b + 1.

typedef struct {
  uint64 first, second;
} Words;

FUNCTION Words philox(uint64 seed, uint64 draw, uint64 block) {
  uint32 c0 = block, c1 = block >> 32, c2 = draw, c3 = draw >> 32, k0 = seed, k1 = seed >> 32;
  for (int turn = 0; turn < 10; ++turn, k0 += 0x9E3779B9u, k1 += 0xBB67AE85u) {
    const uint64 p = (uint64)0xD2511F53u * c0, q = (uint64)0xCD9E8D57u * c2;
    c0 = (uint32)(q >> 32) ^ c1 ^ k0, c1 = q, c2 = (uint32)(p >> 32) ^ c3 ^ k1, c3 = p;
  }
  const Words words = {(uint64)c0 << 32 | c1, (uint64)c2 << 32 | c3};
  return words;
}

// In [0, 1), from only as many bits as the result's dtype holds, so that rounding cannot give 1.
#define UNIFORM(Real, word, bits) ((Real)((word) >> (64 - (bits))) / (Real)((uint64)1 << (bits)))

// The bias, at most range / 2^64, is the price of never redrawing.
FUNCTION uint64 in_range(uint64 word, uint64 low, uint64 range) {
  return low + high_half(word, range);
}

#ifndef NO_DOUBLE
FUNCTION void box_muller(Words words, double normals[2]) {
  const double radius = sqrt(-2 * log(1 - UNIFORM(double, words.first, 53)));
  const double angle = 6.283185307179586 * UNIFORM(double, words.second, 53);
  normals[0] = radius * cos(angle), normals[1] = radius * sin(angle);
}
#endif
