pushpop_benchmark(diff_gate_steps steps.cpp)
