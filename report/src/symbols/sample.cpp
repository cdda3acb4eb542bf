// Code to look up: methods, templates and lambdas, inlined several deep.
#include <algorithm>
#include <map>

namespace sample {
struct Tally {
    std::map<int, int> counts;
    int add(int key);
};

int Tally::add(int key) { return ++counts[key]; }

int most_common(const int *keys, int count) {
    Tally tally;
    std::for_each(keys, keys + count, [&](int key) { tally.add(key); });
    auto rarer = [](const auto &a, const auto &b) { return a.second < b.second; };
    return std::max_element(tally.counts.begin(), tally.counts.end(), rarer)->first;
}
}
