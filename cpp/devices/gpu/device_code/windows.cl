// A thread computes one element of a sliding window's result, by the function that ELEMENT names.
// Pixels and places are counted over all the planes, and -1 stands for none.
#include "devices/gpu/device_code/arguments.h"

#define TAPS (w.down.taps * w.across.taps)
#define PLACES (w.down.places * w.across.places)
#define PIXELS (w.down.size * w.across.size)
typedef GLOBAL const X* Array;

FUNCTION int64 source(const WindowAxis a, int64 place, int64 tap) {
  const int64 at = place * a.stride + tap * a.dilation - a.padding;
  return at < a.size ? at : -1;
}

FUNCTION int64 pixel_under(const Windows w, int64 place, int64 tap) {
  const int64 row = source(w.down, place / w.across.places % w.down.places, tap / w.across.taps);
  const int64 column = source(w.across, place % w.across.places, tap % w.across.taps);
  return row < 0 || column < 0 ? -1 : place / PLACES * PIXELS + row * w.across.size + column;
}

FUNCTION int64 reaching(const WindowAxis a, int64 at, int64 tap) {
  const int64 reach = at + a.padding - tap * a.dilation;
  return reach % a.stride == 0 && reach / a.stride < a.places ? reach / a.stride : -1;
}

FUNCTION int64 place_over(const Windows w, int64 pixel, int64 tap) {
  const int64 row = reaching(w.down, pixel / w.across.size % w.down.size, tap / w.across.taps);
  const int64 column = reaching(w.across, pixel % w.across.size, tap % w.across.taps);
  return row < 0 || column < 0 ? -1 : pixel / PIXELS * PLACES + row * w.across.places + column;
}

// Patches are (planes, taps, places).
FUNCTION T unfold(const Windows w, int64 i, Array image) {
  const int64 pixel = pixel_under(w, i / PLACES / TAPS * PLACES + i % PLACES, i / PLACES % TAPS);
  return pixel < 0 ? 0 : load_X(image[pixel]);
}

FUNCTION T fold(const Windows w, int64 pixel, Array patches) {
  T total = 0;
  for (int64 tap = 0; tap < TAPS; ++tap) {
    const int64 place = place_over(w, pixel, tap);
    if (place >= 0)
      total += load_X(patches[(place / PLACES * TAPS + tap) * PLACES + place % PLACES]);
  }
  return total;
}

FUNCTION T pool_max(const Windows w, int64 place, Array image) {
  T largest = LOWEST;
  for (int64 tap = 0; tap < TAPS; ++tap) {
    const int64 pixel = pixel_under(w, place, tap);
    if (pixel >= 0) largest = maximum(largest, load_X(image[pixel]));
  }
  return largest;
}

FUNCTION bool is_tied(X pixel, X best) {
  return load_X(pixel) == load_X(best) || load_X(pixel) != load_X(pixel);
}

FUNCTION T count_ties(const Windows w, int64 place, Array image, Array best) {
  T ties = 0;
  for (int64 tap = 0; tap < TAPS; ++tap) {
    const int64 pixel = pixel_under(w, place, tap);
    ties += pixel >= 0 && is_tied(image[pixel], best[place]);
  }
  return ties;
}

FUNCTION T pool_spread(const Windows w, int64 pixel, Array flow, Array image, Array best) {
  T total = 0;
  for (int64 tap = 0; tap < TAPS; ++tap) {
    const int64 place = place_over(w, pixel, tap);
    if (place < 0 || !is_tied(image[pixel], best[place])) continue;
    total += load_X(flow[place]) / count_ties(w, place, image, best);
  }
  return total;
}

FUNCTION T pool_pick(const Windows w, int64 place, Array flow, Array image, Array best) {
  const T ties = count_ties(w, place, image, best);
  T total = 0;
  for (int64 tap = 0; tap < TAPS; ++tap) {
    const int64 pixel = pixel_under(w, place, tap);
    if (pixel >= 0 && is_tied(image[pixel], best[place])) total += load_X(flow[pixel]) / ties;
  }
  return total;
}

KERNEL run(GLOBAL X* out, int64 out_at, GLOBAL const X* a, int64 a_at, GLOBAL const X* b,
           int64 b_at, GLOBAL const X* c, int64 c_at, int64 count, const Windows w) {
  if (ITEM >= count) return;
#if ARITY == 1
  out[ITEM] = store_X(ELEMENT(w, ITEM, a + a_at));
#else
  out[ITEM] = store_X(ELEMENT(w, ITEM, a + a_at, b + b_at, c + c_at));
#endif
}
