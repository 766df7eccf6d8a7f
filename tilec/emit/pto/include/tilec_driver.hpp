// What the host driver needs: seeded or raw-file inputs, raw-file outputs, and the comparison.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tilec_scalar.hpp"

namespace tilec::driver {

// Outputs start filled with this byte, so an element that either side skips or adds shows.
constexpr int kUnwritten = 0xA5;

inline unsigned char* allocate(size_t bytes) {
    void* memory = malloc(bytes);
    if (!memory) {
        fprintf(stderr, "error: cannot allocate %zu bytes\n", bytes);
        exit(1);
    }
    return static_cast<unsigned char*>(memory);
}

// A tensor at `place`, or else in memory of its own.
template <class T>
T* unwritten(size_t count, unsigned char* place = nullptr) {
    return static_cast<T*>(memset(place ? place : allocate(count * sizeof(T)), kUnwritten, count * sizeof(T)));
}

// The contents of the file, or with none, seeded values: floats in [-1, 1), integers in [-8, 8).
template <class T>
T* input(size_t count, const char* path, unsigned char* place = nullptr) {
    static uint32_t state = 1;
    T* values = unwritten<T>(count, place);
    if (path) {
        FILE* file = fopen(path, "rb");
        if (!file || fread(values, sizeof(T), count, file) != count || fgetc(file) != EOF) {
            fprintf(stderr, "error: %s must hold exactly %zu bytes\n", path, count * sizeof(T));
            exit(1);
        }
        fclose(file);
        return values;
    }
    for (size_t i = 0; i < count; ++i) {
        state = state * 1664525u + 1013904223u;
        if constexpr (std::is_integral_v<T>) {
            values[i] = T(int(state >> 28) - 8);
        } else {
            values[i] = T(float(state >> 8) / float(1 << 23) - 1);
        }
    }
    return values;
}

template <class T>
void save(const T* values, size_t count, const char* path) {
    if (!path) return;
    FILE* file = fopen(path, "wb");
    if (!file || fwrite(values, sizeof(T), count, file) != count || fclose(file) != 0) {
        fprintf(stderr, "error: cannot write %s\n", path);
        exit(1);
    }
}

template <class T>
bool is_written(const T& value) {
    unsigned char fresh[sizeof(T)];
    return memcmp(&value, memset(fresh, kUnwritten, sizeof(T)), sizeof(T)) != 0;
}

// Integers must be equal. Floats may differ by a share of the largest finite expected value.
template <class T>
bool check(int output, const T* actual, const T* expected, size_t count) {
    const auto number = [](T value) { return double(scalar::Ordered<T>(value)); };
    double largest = 0;
    for (size_t i = 0; i < count; ++i) {
        const double size = __builtin_fabs(number(expected[i]));
        if (is_written(expected[i]) && __builtin_isfinite(size) && size > largest) largest = size;
    }
    const double tolerance = largest * (sizeof(T) == 2 ? 1.0 / 128 : 1e-4);
    size_t written = 0, wrong = 0;
    for (size_t i = 0; i < count; ++i) {
        const double got = number(actual[i]), want = number(expected[i]);
        bool right = memcmp(&actual[i], &expected[i], sizeof(T)) == 0;
        if (!std::is_integral_v<T> && is_written(actual[i]) && is_written(expected[i]))
            right = right || __builtin_fabs(got - want) <= tolerance || (got != got && want != want);
        written += is_written(expected[i]);
        if (!right && wrong++ == 0) printf("output %d[%zu] is %g, not %g\n", output, i, got, want);
    }
    printf("output %d: %zu of %zu elements checked, %zu wrong\n", output, PTO_QEMU_SMOKE ? written : count,
           count, wrong);
    return wrong == 0;
}

}  // namespace tilec::driver
