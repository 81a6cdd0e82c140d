pushpop_plugin(print_ranges print_ranges.cpp)
