// `trainer MS [die]`: three steps in which rank 2 takes MS to load. With `die`, it is killed in its
// last load.
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int step = 0; step < 3; ++step) {
    nvtxRangePushA("step");
    nvtxRangePushA("load_batch");
    usleep(1000 * (rank == 2 ? atoi(argv[1]) : 10));
    if (rank == 2 && step == 2 && argc > 2) raise(SIGKILL);
    nvtxRangePop();

    nvtxRangePushA("all_reduce");
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    nvtxRangePop();
    nvtxRangePop();
  }
  return MPI_Finalize();
}
