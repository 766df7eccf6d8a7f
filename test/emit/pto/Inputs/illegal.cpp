// Each line of `main` breaks one rule that the stand-in for the Linx API must catch.
#include <common/pto_tileop.hpp>

using namespace pto;

template <class Acc, class Left, class Right>
void multiply() {
    Acc acc;
    TMATMUL(acc, Left(), Right());
}

int main() {
    Tile<Location::Vec, int, 32, 33> too_large;
    multiply<TileAcc<int, 16, 16>, TileLeft<int, 16, 16>, TileRight<int, 16, 16>>();
    multiply<TileAcc<int, 8, 8>, TileLeft<int, 8, 8, 8, 4>, TileRight<int, 8, 8, 4, 8>>();
    multiply<TileAcc<int, 8, 8>, TileRight<int, 8, 8>, TileRight<int, 8, 8>>();
}
