// One function for each form of C++'s new, and one that uses each form of delete.
#include "foo.h"
#include <new>

constexpr std::align_val_t line{64};

API(new) { lose(operator new(24)); }
API(new_array) { lose(operator new[](40)); }
API(new_nothrow) { lose(operator new(56, std::nothrow)); }
API(new_array_nothrow) { lose(operator new[](72, std::nothrow)); }
API(new_aligned) { lose(operator new(128, line)); }
API(new_array_aligned) { lose(operator new[](192, line)); }
API(new_aligned_nothrow) { lose(operator new(256, line, std::nothrow)); }
API(new_array_aligned_nothrow) { lose(operator new[](320, line, std::nothrow)); }

API(deletes) {
    operator delete(operator new(8));
    operator delete[](operator new[](8));
    operator delete(operator new(8), 8);
    operator delete[](operator new[](8), 8);
    operator delete(operator new(8, std::nothrow), std::nothrow);
    operator delete(operator new(64, line), line);
    operator delete[](operator new[](64, line), line);
    operator delete(operator new(64, line), 64, line);
    operator delete[](operator new[](64, line), 64, line);
}

API(bad_alloc) {
    volatile size_t too_much = size_t{1} << 62;
    REQUIRE(!operator new(too_much, std::nothrow));
    try {
        lose(operator new(too_much));
        REQUIRE(false);
    } catch (const std::bad_alloc &) {
    }
}
