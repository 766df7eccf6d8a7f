// Each of these breaks a rule of an A2 or A3 chip.
#include <pto/pto-inst.hpp>

using namespace pto;

template <class T, int R, int C>
using Mat = Tile<TileType::Mat, T, R, C, BLayout::ColMajor, R, C, SLayout::RowMajor>;

// An f32 matmul whose K is padded to 8, as tilec 0.1 wrote it.
void narrow_k(TileRight<float, 8, 32, 1, 32>& right, Mat<float, 16, 32>& staged) { TEXTRACT(right, staged, 0, 0); }

void integers(Tile<TileType::Vec, int32_t, 1, 32>& words, Tile<TileType::Vec, int8_t, 1, 32>& bytes) {
    TABS(words, words);
    TCVT(bytes, words, RoundMode::CAST_TRUNC);
}

void wide(Mat<half, 16, 16>& staged, GlobalTensor<half, Shape<1, 1, 1, 16, 16>, Stride<1, 1, 1, 65536, 1>>& rows) {
    TLOAD(staged, rows);
}
